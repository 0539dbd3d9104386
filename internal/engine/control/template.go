package control

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// adoptionWait is how long to wait for a Rollout that has only just been applied.
	adoptionWait = 15 * time.Second
	pollInterval = 100 * time.Millisecond
)

// TemplateEdit returns the change to make to an adopted workload.
type TemplateEdit func(*v1alpha1.Rollout, *workload.Workload) (control.TemplateChange, error)

// ChangeTemplate patches the pod template of a Rollout's workload, and returns the template as it has been stored.
func (c Controller) ChangeTemplate(ctx context.Context, name string, edit TemplateEdit) (_ Result, stored workload.Template, _ error) {
	rollout, d, err := c.awaitAdoption(ctx, name)
	if err != nil {
		return Result{}, stored, err
	}
	change, err := edit(rollout, d)
	if err != nil {
		return Result{}, stored, err
	}
	metadata := write.Fields{"uid": d.UID, "annotations": write.Fields{workload.ChangeCauseAnnotation: change.Cause}}
	patch, err := json.Marshal(write.Fields{"metadata": metadata, "spec": write.Fields{"template": change.Patch}})
	if err != nil {
		return Result{}, stored, fmt.Errorf("encode the change: %w", err)
	}
	changed, err := c.patchWorkload(ctx, d.Ref(), types.StrategicMergePatchType, patch)
	if err != nil {
		return Result{}, stored, fmt.Errorf("change the template of %s: %w", d.Ref(), err)
	}
	// No applier adopts what is new: its next apply would remove a restart's mark, and so restart the pods again.
	err = c.Client.SetOwners(ctx, d.Kind, changed, func(seen metav1.Object) []write.Request {
		return write.HandBack(d.Kind, seen, d.ManagedFields, control.FieldManager, false)
	})
	if err != nil {
		return Result{}, stored, fmt.Errorf("the template has been changed, but your next server-side apply may need --force-conflicts: %w", err)
	}
	message := fmt.Sprintf("Changed the template of %s", d.Ref())
	if changed.Template.Equal(d.Template) {
		message = fmt.Sprintf("%s has this template already: %s", d.Ref(), rollout.Status.Message)
	}
	return Result{Rollout: rollout, Message: message}, changed.Template, nil
}

// patchWorkload writes under control.FieldManager, whatever the client's own manager is, so that the hold applies.
func (c Controller) patchWorkload(ctx context.Context, ref workload.Ref, kind types.PatchType, patch []byte, dryRun ...string) (*workload.Workload, error) {
	stored, err := c.Client.Dynamic.Resource(ref.Kind.GroupVersionResource).Namespace(c.Namespace).
		Patch(ctx, ref.Name, kind, patch, metav1.PatchOptions{FieldManager: control.FieldManager, DryRun: dryRun})
	if err != nil {
		return nil, err
	}
	return workload.Decode(ref.Kind, stored.Object)
}

// awaitAdoption returns a Rollout and its workload once the one has adopted the other. It does not wait for a stalled Rollout.
func (c Controller) awaitAdoption(ctx context.Context, name string) (rollout *v1alpha1.Rollout, d *workload.Workload, _ error) {
	// The reads outlast the poll's deadline, so that its end gives the refusal and not a timeout.
	err := wait.PollUntilContextTimeout(ctx, pollInterval, adoptionWait, true, func(context.Context) (done bool, err error) {
		rollout, err = c.Rollout(ctx, name)
		if err != nil {
			return false, err
		}
		d, err = c.Client.Live.Workload(ctx, c.Namespace, state.WorkloadIn(rollout.Spec))
		stalled := rollout.Status.Phase == v1alpha1.PhaseStalled && rollout.Status.ObservedGeneration >= rollout.Generation
		return stalled || control.CheckAdopted(rollout, d) == nil, err
	})
	if err != nil && (!wait.Interrupted(err) || ctx.Err() != nil || rollout == nil) {
		return nil, nil, err
	}
	return rollout, d, control.CheckAdopted(rollout, d)
}
