package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// componentWait is how long to wait for the worker to apply a pinned revision.
const componentWait = time.Minute

// undoBackoff allows for an undo's own steps, and for conflicts with the controllers that they set to work.
var undoBackoff = wait.Backoff{Steps: 60, Duration: 5 * time.Millisecond, Jitter: 2}

// errMoreSteps follows each step of an undo but the last. A caller sees it only when the attempts have run out.
var errMoreSteps = errors.New("another writer keeps changing what the undo has written")

// UndoResult is what has come of an undo.
type UndoResult struct {
	Result
	// Revision names the revision that it goes back to.
	Revision string
}

// Undo sends a workload, named as for Subject, back to a revision. With none given it finishes an undo that has been
// interrupted, or else goes to the revision before the present one. It returns before the release has ended.
func (c Controller) Undo(ctx context.Context, name, to string) (UndoResult, error) {
	subject, err := c.Subject(ctx, name)
	if err != nil {
		return UndoResult{}, err
	}
	if waited, err := c.awaitConfig(ctx, subject.Rollout); err != nil {
		return UndoResult{}, err
	} else if waited {
		return c.Undo(ctx, name, to)
	}
	target, err := subject.UndoTarget(to)
	if err != nil {
		return UndoResult{}, err
	}
	run := &undoRun{Controller: c, seen: subject.Objects, target: target, undo: control.Undo{To: target.Name, Requester: c.requester(ctx)}}
	if err := run.prepare(ctx); err != nil {
		return UndoResult{}, err
	}
	again := func(err error) bool { return errors.Is(err, errMoreSteps) || apierrors.IsConflict(err) }
	err = kube.RetryOnError(undoBackoff, again, func() error { return run.step(ctx) })
	_, refused := errors.AsType[control.Refusal](err)
	if err != nil && run.begun && !refused {
		err = fmt.Errorf("%w; the undo is unfinished, and `sluice undo %s` finishes it", err, name)
	}
	if err != nil {
		return UndoResult{}, err
	}
	result := UndoResult{Result{Message: subject.DescribeUndo(target)}, target.Name}
	if subject.Rollout != nil {
		result.Rollout, err = c.Rollout(ctx, subject.Rollout.Name)
	}
	return result, err
}

// undoRun is one attempt at an undo.
type undoRun struct {
	Controller
	// seen are the objects from which the target was chosen.
	seen   control.Objects
	target *revision.Revision
	undo   control.Undo
	// begun is true once this attempt has made a step.
	begun bool
}

// prepare tries the template in a dry run. That shows how the API server would
// store it, and an undo whose template is refused then leaves nothing behind.
func (r *undoRun) prepare(ctx context.Context) error {
	if r.seen.Rollout == nil {
		return nil
	}
	_, d, err := r.awaitAdoption(ctx, r.seen.Rollout.Name)
	if err != nil || r.target.Template.Empty() {
		return err
	}
	// Nothing is stored, so the dry run needs no fence.
	return r.replaceTemplate(ctx, d.Ref(), "", metav1.DryRunAll)
}

func (r *undoRun) step(ctx context.Context) error {
	objects, err := r.read(ctx)
	if err != nil {
		return err
	}
	step, err := r.undo.Next(objects)
	if err != nil {
		return err
	}
	switch step.Action {
	case control.ActionFinish:
		return r.Client.Do(ctx, step.Write)
	case control.ActionWrite:
		err = r.Client.Do(ctx, step.Write)
	case control.ActionReplaceTemplate:
		err = r.replaceTemplate(ctx, objects.Workload.Ref(), objects.Workload.ResourceVersion)
	case control.ActionAwaitComponent:
		err = r.awaitComponent(ctx)
	}
	if err != nil {
		return err
	}
	r.begun = true
	return errMoreSteps
}

// read returns the objects as they are now. It reads the Rollout last, because that holds the intent.
func (r *undoRun) read(ctx context.Context) (now control.Objects, err error) {
	live := r.Client.Live
	if r.seen.Rollout != nil && r.seen.Workload != nil {
		now.Workload, err = readAgain(ctx, live.Workloads(r.seen.Workload.Kind), r.seen.Workload.Kind, r.seen.Workload)
	}
	if err == nil && r.seen.Component != nil {
		now.Component, err = readAgain(ctx, live.Components, write.Component, r.seen.Component)
	}
	if err == nil && r.seen.Rollout != nil {
		now.Rollout, err = readAgain(ctx, live.Rollouts, write.Rollout, r.seen.Rollout)
	}
	return now, err
}

// storedObject is a pointer to an object, which is nil if the object does not exist.
type storedObject interface {
	comparable
	metav1.Object
}

// readAgain returns the very object that was seen, and never a later one of the same name.
func readAgain[T storedObject](ctx context.Context, reader kube.Reader[T], kind write.Kind, seen T) (T, error) {
	var missing T
	now, err := reader.Get(ctx, seen.GetNamespace(), seen.GetName())
	if err == nil && (now == missing || now.GetUID() != seen.GetUID()) {
		return missing, control.Refusal(fmt.Sprintf("%s %s has been deleted meanwhile", kind.Name, seen.GetName()))
	}
	return now, err
}

// replaceTemplate gives a workload the target's template, whole, and notes how the API server has stored that.
func (r *undoRun) replaceTemplate(ctx context.Context, ref workload.Ref, resourceVersion string, dryRun ...string) error {
	operations := []write.Fields{{"op": "add", "path": "/spec/template", "value": r.target.Template.Fields()}}
	if resourceVersion != "" {
		operations = append(operations, write.Fields{"op": "replace", "path": "/metadata/resourceVersion", "value": resourceVersion})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return fmt.Errorf("encode the template of %s: %w", r.target.Name, err)
	}
	stored, err := r.patchWorkload(ctx, ref, types.JSONPatchType, patch, dryRun...)
	if err != nil {
		return fmt.Errorf("change %s: %w", ref, err)
	}
	r.undo.Template = stored.Template
	return nil
}

func (r *undoRun) awaitComponent(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, componentWait, true, func(ctx context.Context) (bool, error) {
		d, err := r.Client.Live.Deployments.Get(ctx, r.Namespace, r.seen.Workload.Name)
		return d != nil && d.Annotations[v1alpha1.AnnotationApplied] == r.target.Name, err
	})
	if err != nil {
		return fmt.Errorf("wait for %s to be applied; see `kubectl describe component %s`: %w", r.target.Name, r.seen.Component.Name, err)
	}
	return nil
}
