package activities

import (
	"context"
	"errors"

	engine "sluice.dev/sluice/internal/engine/control"
	"sluice.dev/sluice/internal/engine/fleets"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
)

// Hub holds the activities that the Fleet workflow runs in its own cluster. There is one for each stage.
// Each stores the clusters' reports, and returns the orders that follow. What to do comes from the Fleet's status, so each may also turn the release back.
type Hub struct{ *fleets.Hub }

// Observed is a Fleet's key, and what its workflow has learnt from the clusters.
type Observed struct {
	Key
	fleet.Observation
}

// AwaitVersion begins a release once every member of the first wave shows a new version.
func (h *Hub) AwaitVersion(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// CheckMembers has every cluster keep the version, and goes on if all members exist and have agreed.
func (h *Hub) CheckMembers(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// AwaitApproval goes on once a person has approved the wave.
func (h *Hub) AwaitApproval(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// ConfirmWaves goes on once every cluster of the earlier waves has said again that the version serves.
func (h *Hub) ConfirmWaves(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// ReleaseWave grants each cluster of the wave its next group, until all have every group.
func (h *Hub) ReleaseWave(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// Bake goes on once the wave's time is up, and its analyses after promotion have passed.
func (h *Hub) Bake(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// Halt ends the release once every canary has been aborted.
func (h *Hub) Halt(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

// RevertWave goes to the wave before once this one is back, and ends the release after the first.
func (h *Hub) RevertWave(ctx context.Context, in Observed) (fleet.Directive, error) {
	return h.advance(ctx, in)
}

func (h *Hub) advance(ctx context.Context, in Observed) (fleet.Directive, error) {
	defer heartbeat(ctx)()
	return h.Advance(ctx, in.Key, in.Observation)
}

// RequestFleetAbort asks for an abort on behalf of whoever has cancelled the Fleet's workflow, by the rules of `sluice abort`. It says what has come of that.
func (h *Hub) RequestFleetAbort(ctx context.Context, key Key) (message string, err error) {
	requests := engine.Controller{Client: h.Client, Namespace: key.Namespace, InTemporal: true}
	seen, err := requests.Fleet(ctx, key.Name)
	if err == nil {
		_, message, err = requests.AskFleet(ctx, seen, "", fleet.Abort{})
	}
	if refusal, refused := errors.AsType[control.Refusal](err); refused {
		return "it had no effect, because " + string(refusal), nil
	}
	return message, err
}

// Members holds the activity that a Fleet workflow, of any hub, runs on this cluster's task queue.
type Members struct{ *fleets.Members }

// VisitCluster stores the hub's order on its members, and reports how they stand.
func (m *Members) VisitCluster(ctx context.Context, request fleet.Request) (fleet.Report, error) {
	defer heartbeat(ctx)()
	return m.Visit(ctx, request)
}
