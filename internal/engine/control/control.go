// Package control carries out what a person asks of a Rollout or a Fleet. It reads from the API server, asks the rules in
// internal/plan/control, and makes their writes with the rights of whoever owns the client.
//
// An error that is a control.Refusal is the rules' answer. After any other it is safe to call again.
package control

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// Controller acts on the Rollouts, Components and Fleets of one namespace.
type Controller struct {
	Client    *kube.Client
	Namespace string
	// Reason says why the requests are made, and InTemporal that they come from the cancellation of a workflow.
	Reason     string
	InTemporal bool
}

// requester asks the API server for the user's name. If it does not say, the request is made all
// the same, as that of an unknown user, because nothing may keep a person from aborting a release.
func (c Controller) requester(ctx context.Context) control.Requester {
	user, _ := c.Client.User(ctx)
	return control.Requester{User: user.Username, Reason: c.Reason, At: time.Now(), InTemporal: c.InTemporal}
}

// Result is what has come of a request.
type Result struct {
	// Rollout is the Rollout afterwards. It is nil after an undo of a Component that has none.
	Rollout *v1alpha1.Rollout
	// Message says what has been done.
	Message string
}

// Rollout returns a Rollout, or a refusal if there is none of that name.
func (c Controller) Rollout(ctx context.Context, name string) (*v1alpha1.Rollout, error) {
	rollout, err := c.Client.Live.Rollouts.Get(ctx, c.Namespace, name)
	if err == nil && rollout == nil {
		return nil, control.Refusal(fmt.Sprintf("there is no Rollout %s in namespace %s; `sluice list -A` shows them all, and a Fleet is named as fleet/NAME", name, c.Namespace))
	}
	return rollout, err
}

// Ask stores a request about the release with an ID or, with none, about the release of the Rollout as it was seen.
// After a conflict it decides again, but never for another release.
func (c Controller) Ask(ctx context.Context, seen *v1alpha1.Rollout, releaseID string, request control.Request) (Result, error) {
	return c.store(ctx, seen, func(current *v1alpha1.Rollout, requester control.Requester) (control.Decision, error) {
		return control.Decide(control.RequestSnapshot{Rollout: current, Seen: seen, ReleaseID: releaseID, Requester: requester}, request)
	})
}

// Override lets the release that a ReleasePolicy holds back start now.
func (c Controller) Override(ctx context.Context, seen *v1alpha1.Rollout) (Result, error) {
	return c.store(ctx, seen, control.Override)
}

func (c Controller) store(ctx context.Context, seen *v1alpha1.Rollout, decide func(*v1alpha1.Rollout, control.Requester) (control.Decision, error)) (Result, error) {
	result, requester := Result{Rollout: seen}, c.requester(ctx)
	err := kube.RetryOnError(kube.ConflictBackoff, apierrors.IsConflict, func() error {
		decision, err := decide(result.Rollout, requester)
		result.Message = decision.Message
		if decision.Write == nil {
			return err
		}
		return c.writeAndRead(ctx, *decision.Write, func() (err error) {
			result.Rollout, err = c.Rollout(ctx, seen.Name)
			return err
		})
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// writeAndRead makes a write, and reads its object again if it has succeeded or met a conflict.
func (c Controller) writeAndRead(ctx context.Context, request write.Request, read func() error) error {
	err := c.Client.Do(ctx, request)
	if err != nil && !apierrors.IsConflict(err) {
		return err
	}
	return cmp.Or(read(), err)
}

// TemplateDigest returns the digest of the Deployment's template or, for someone who may not
// read it, of the one that the worker last saw. It returns nothing after any other error.
func (c Controller) TemplateDigest(ctx context.Context, rollout *v1alpha1.Rollout) string {
	d, err := c.Client.Live.Workload(ctx, c.Namespace, state.WorkloadIn(rollout.Spec))
	switch {
	case d != nil:
		return d.Template.Digest()
	case apierrors.IsForbidden(err):
		return rollout.Status.ObservedTemplate
	default:
		return ""
	}
}
