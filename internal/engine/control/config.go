package control

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

// ConfigState is how far the worker has got with the configuration as it is now.
type ConfigState struct {
	// Settling is true while the pod template may yet be stamped, and Blocked if a problem prevents that.
	Settling, Blocked bool
	// Template is the workload's. It is empty for someone who may not read that.
	Template workload.Template
}

// Config compares a Rollout's status with its workload and its listed objects. For what the caller may not read, it trusts the status.
func (c Controller) Config(ctx context.Context, rollout *v1alpha1.Rollout) (ConfigState, error) {
	status := rollout.Status.Config
	d, err := c.Client.Live.Workload(ctx, c.Namespace, state.WorkloadOf(rollout))
	if err != nil && !apierrors.IsForbidden(err) {
		return ConfigState{}, err
	}
	if d == nil {
		return ConfigState{Settling: status != nil && !status.Settled && status.Reason == "", Blocked: status != nil && status.Reason != ""}, nil
	}
	var originals []*config.Object
	for _, ref := range rollout.Spec.Config.Refs() {
		original, err := c.Client.Live.Config[ref.Kind].Get(ctx, c.Namespace, ref.Name)
		if version := config.ObservedResourceVersion(rollout, ref); apierrors.IsForbidden(err) && version != "" {
			original = &config.Object{ObjectMeta: metav1.ObjectMeta{Name: ref.Name, ResourceVersion: version}, Kind: ref.Kind}
		} else if err != nil && !apierrors.IsForbidden(err) {
			return ConfigState{}, err
		}
		if original != nil {
			originals = append(originals, original)
		}
	}
	settling, problem := config.Check(rollout, d, originals)
	return ConfigState{Settling: settling, Blocked: problem != nil, Template: d.Template}, nil
}

// awaitConfig lets an edit that has only just been made reach the pod template. An undo would otherwise go back from
// the revision before that edit, and the edit would then be released on top of it. It reports whether it had to wait.
func (c Controller) awaitConfig(ctx context.Context, rollout *v1alpha1.Rollout) (waited bool, _ error) {
	if rollout == nil || !config.Concerns(rollout) || rollout.Status.Stable == nil {
		return false, nil
	}
	name := rollout.Name
	// The reads outlast the poll's deadline, so that its end gives the refusal and not a timeout.
	err := wait.PollUntilContextTimeout(ctx, pollInterval, adoptionWait, true, func(context.Context) (bool, error) {
		current, err := c.Rollout(ctx, name)
		if err != nil {
			return false, err
		}
		now, err := c.Config(ctx, current)
		waited = waited || now.Settling
		return !now.Settling, err
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = control.Refusal(fmt.Sprintf("nothing was changed, because the worker has yet to act on the last change of %s or of its configuration; see `sluice doctor %[1]s`", name))
	}
	return waited, err
}
