package workflows

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/text"
)

// SignalChanged tells a Fleet's workflow that members have news. Its payload is the names of their clusters, so that only those are asked.
const SignalChanged = "changed"

// hub and members stand in for the activities' receivers, of which only method names are used.
var (
	hub     *activities.Hub
	members *activities.Members
)

// FleetInput is a Fleet's key. Only a run that continues as new gives more.
type FleetInput struct {
	activities.Key
	Carried fleet.Carried `json:"carried,omitzero"`
}

// Fleet releases each version of a Fleet over its waves, and takes it back if it fails. It runs on the hub's task queue,
// and reaches each cluster only through an activity on that cluster's queue. A run that begins in the middle of
// a release learns from its first activity where that stands. Cancelling it aborts the release.
func Fleet(ctx workflow.Context, in FleetInput) error {
	r := &fleetRun{
		key: in.Key, exchange: fleet.NewExchange(in.Carried), visits: map[v1alpha1.ClusterName]*visit{},
		at: fleet.Progress{Stage: v1alpha1.FleetFinished, Title: "Find out where the Fleet stands"},
	}
	cancelled := ctx.Done()
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		cancelled.Receive(ctx, nil)
		r.requestAbort(ctx)
	})
	for r.end == nil {
		r.during(ctx, v1alpha1.FleetFinished, hub.AwaitVersion)
		r.release(ctx)
	}
	if errors.Is(r.end, errIdle) {
		return nil
	}
	return r.end
}

// release takes one version through the waves. A stage that the release does not pass through takes no time.
func (r *fleetRun) release(ctx workflow.Context) {
	r.during(ctx, v1alpha1.FleetChecking, hub.CheckMembers)
	for r.end == nil && slices.Contains(waveStages, r.at.Stage) {
		r.during(ctx, v1alpha1.FleetApproving, hub.AwaitApproval)
		r.during(ctx, v1alpha1.FleetConfirming, hub.ConfirmWaves)
		r.during(ctx, v1alpha1.FleetReleasing, hub.ReleaseWave)
		r.during(ctx, v1alpha1.FleetBaking, hub.Bake)
	}
	// Any of the above may have ended with a failure, an abort or a revert in Git.
	r.during(ctx, v1alpha1.FleetHalting, hub.Halt)
	r.during(ctx, v1alpha1.FleetReverting, hub.RevertWave)
}

var waveStages = []v1alpha1.FleetStage{v1alpha1.FleetApproving, v1alpha1.FleetConfirming, v1alpha1.FleetReleasing, v1alpha1.FleetBaking}

// errIdle ends a run that has had nothing to do for a while.
var errIdle = errors.New("no release is under way")

type fleetRun struct {
	key      activities.Key
	at       fleet.Progress
	exchange *fleet.Exchange
	// end is set when the run is to end, or to continue as new.
	end error

	// visits holds the one that is under way to each cluster. stirred is true once one has ended, until that has been acted on.
	visits  map[v1alpha1.ClusterName]*visit
	stirred bool
	// timer fires at timerAt, if there is one, and plannedAt is when the hub last planned.
	timer              workflow.Future
	timerAt, plannedAt time.Time
	// cancelling is true from a request to cancel until the abort is stored, and cancelled from then on.
	cancelling, cancelled bool
}

// during runs a stage until the release has left it: it visits the clusters, has the hub plan on their reports, and does so again with the new orders.
func (r *fleetRun) during(ctx workflow.Context, stage v1alpha1.FleetStage, activity func(context.Context, activities.Observed) (fleet.Directive, error)) {
	for r.end == nil && r.at.Stage == stage {
		if r.end = r.awaitReports(ctx); r.end != nil {
			return
		}
		var directive fleet.Directive
		observed := activities.Observed{Key: r.key, Observation: r.exchange.Observe(workflow.Now(ctx))}
		// Only a panic makes it fail. The next run begins by asking every cluster again.
		if r.end = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, untilAnswered(r.at.Title, "")), activity, observed).Get(ctx, &directive); r.end != nil {
			return
		}
		r.receiveSignals(ctx)
		r.exchange.Follow(directive, workflow.Now(ctx))
		r.at, r.plannedAt = directive.Progress, workflow.Now(ctx)
		workflow.SetCurrentDetails(ctx, fleetPage(r.at))
	}
}

// requestAbort stores a request to abort in the Fleet, as `sluice abort` does.
func (r *fleetRun) requestAbort(ctx workflow.Context) {
	r.cancelling = true
	options := untilItSucceeds("Request an abort, because the workflow was cancelled")
	if err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), hub.RequestFleetAbort, r.key).Get(ctx, nil); err != nil {
		workflow.SetCurrentDetails(ctx, "The abort could not be requested: "+text.Markdown(err.Error()))
	}
	r.cancelling, r.cancelled, r.stirred = false, true, true
}
