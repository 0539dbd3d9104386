// Package configs is the controller that copies the ConfigMaps and Secrets of a Rollout's spec.config, and stamps its workload with the copies.
package configs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/workload/drivers"
	"sluice.dev/sluice/internal/plan/write"
)

// Controller keeps the configuration of Rollouts.
type Controller struct {
	reconcile.Kube
	// PolicyInstalled reports whether the cluster has the admission policy that points pods at copies.
	PolicyInstalled func() bool
	Waiters         reconcile.Waiters
}

// Result is what Sync has done. It goes into Temporal's history, so it holds no content.
type Result struct {
	// Wrote names the objects that have been created, changed or deleted.
	Wrote []string `json:"wrote,omitempty"`
	// Stalled is the reason why it could not finish.
	Stalled string `json:"stalled,omitempty"`
	// Settling is true if the objects have only just changed, so that Sync must run again after config.SettleTime.
	Settling bool `json:"settling,omitempty"`
}

// Due decides on the cache alone whether a Rollout's configuration needs work.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	s, err := c.snapshot(ctx, c.Cache.View, key)
	if err != nil || s.Rollout == nil {
		return reconcile.Due{}, err
	}
	plan := config.Decide(s, c.Now())
	return reconcile.Due{Now: !plan.Idle(s.Rollout), At: plan.WakeAt}, nil
}

// Sync reads, decides and writes until there is nothing to do.
func (c *Controller) Sync(ctx context.Context, key reconcile.Key) (Result, error) {
	var result Result
	err := c.Retry(ctx, reconcile.MaxPasses, func() error { return c.pass(ctx, key, &result) })
	return result, err
}

// ReconcileDirect is Sync without Temporal. It can make a deleted copy again, and a stamp starts no release by itself.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	_, err := c.Sync(ctx, key)
	return err
}

// Stall warns a Rollout of a panic.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	return c.WarnRolloutOfPanic(ctx, key, "Copying the configuration", cause)
}

func (c *Controller) pass(ctx context.Context, key reconcile.Key, result *Result) error {
	s, err := c.snapshot(ctx, c.Client.Live, key)
	if err != nil || s.Rollout == nil {
		return err
	}
	s.OtherCopies = c.otherCopies(s.Rollout)
	plan := config.Decide(s, c.Now())
	for ; len(plan.Read) > 0; plan = config.Decide(s, c.Now()) {
		if err := c.read(ctx, plan.Read, s.Contents); err != nil {
			return err
		}
	}
	result.Settling = !plan.WakeAt.IsZero()
	if s.Rollout, err = c.store(ctx, s.Rollout, plan, result); err != nil || len(plan.Writes) == 0 {
		return err
	}
	failures := c.ApplyEach(ctx, plan.Writes)
	for i, made := range plan.Writes {
		if failures[i] == nil && !slices.Contains(result.Wrote, made.Target()) {
			result.Wrote = append(result.Wrote, made.Target())
		}
		if refusal := c.refusal(ctx, made, failures[i], s); refusal != nil {
			_, err := c.store(ctx, s.Rollout, config.Refused(plan, refusal), result)
			return err
		}
	}
	outdated, failed := reconcile.SplitConflicts(failures)
	return cmp.Or(failed, outdated, reconcile.ErrAgain)
}

// otherCopies returns other workloads' copies of a Rollout's ConfigMaps. Due does without them, since many workloads may share a ConfigMap.
func (c *Controller) otherCopies(rollout *v1alpha1.Rollout) []*config.Object {
	var keys []kube.IndexKey
	for _, name := range rollout.Spec.Config.ConfigMaps {
		keys = append(keys, kube.Naming(write.ConfigMap, rollout.Namespace, name))
	}
	own := workload.ConfigLabel(state.WorkloadOf(rollout))
	return slices.DeleteFunc(kube.Find(c.Cache, c.Cache.Config[v1alpha1.KindConfigMap], keys...), func(o *config.Object) bool { return o.Labels[v1alpha1.LabelConfig] == own })
}

// read adds the content of some objects, which must still be as the snapshot has them.
func (c *Controller) read(ctx context.Context, objects []*config.Object, contents map[v1alpha1.ConfigRef]config.Content) error {
	for _, object := range objects {
		content, version, err := c.Client.ConfigContent(ctx, object.Namespace, object.Ref())
		if err != nil || version != object.ResourceVersion {
			return cmp.Or(err, reconcile.ErrAgain)
		}
		contents[object.Ref()] = content
	}
	return nil
}

// store writes a plan's status if that is new, on condition that the Rollout is still the one that was read.
func (c *Controller) store(ctx context.Context, read *v1alpha1.Rollout, plan config.Plan, result *Result) (*v1alpha1.Rollout, error) {
	if plan.Status != nil {
		result.Stalled = plan.Status.Reason
	}
	if !plan.ChangesStatus(read) {
		return read, nil
	}
	next := *read
	next.Status.Config = plan.Status
	stored, err := kube.UpdateStatus(ctx, c.Client, write.Rollout, &next)
	if err == nil {
		c.Events.Record(plan.Events...)
	}
	return stored, err
}

// refusal returns the failure of a write if another attempt would not cure it.
func (c *Controller) refusal(ctx context.Context, made write.Request, failure error, s config.Snapshot) error {
	if kube.Refused(failure) {
		return failure
	}
	if !apierrors.IsAlreadyExists(failure) {
		return nil
	}
	// Another worker may have made the copy a moment ago.
	holder, _ := c.Client.Live.Config[v1alpha1.ConfigKind(made.Kind.Name)].Get(ctx, made.Namespace, made.Name)
	if holder == nil || holder.Labels[v1alpha1.LabelConfig] == workload.ConfigLabel(s.Driver.Workload().Ref()) {
		return nil
	}
	return fmt.Errorf("%s has the name that Sluice needs for a copy, but is not one of its copies; delete it", holder.Ref())
}

// snapshot reads the targets of writes first, which are the copies and the workload, and then all that says what they should be.
// It is empty if the Rollout has gone, or has nothing to do with copies.
func (c *Controller) snapshot(ctx context.Context, view *kube.View, key reconcile.Key) (s config.Snapshot, err error) {
	hint, err := view.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err != nil || hint == nil {
		return s, err
	}
	ref, scope := state.WorkloadOf(hint), c.Cache.Scope
	copies, copiesErr := view.ConfigCopies(ctx, scope, key.Namespace, ref)
	w, err := view.Workload(ctx, key.Namespace, ref)
	if err := errors.Join(copiesErr, err); err != nil {
		return s, err
	}
	if hint.Status.Config == nil && (w == nil || (!config.Applies(hint, w) && len(copies) == 0)) {
		return s, nil
	}
	var history revision.History
	if w != nil {
		if history, err = view.History(ctx, key.Namespace, w.Identity(), w); err != nil {
			return s, err
		}
	}
	s = config.Snapshot{
		Driver: drivers.For(hint, drivers.Objects{Workload: w, History: history}),
		Copies: copies, Contents: map[v1alpha1.ConfigRef]config.Content{}, PolicyInstalled: c.PolicyInstalled(), SecretsAllowed: scope.Secrets,
	}
	for _, r := range slices.Backward(slices.SortedFunc(slices.Values(history.Revisions), revision.ByNumber)) {
		s.Revisions = append(s.Revisions, config.Revision{Template: r.Template, Passed: r.Annotations[v1alpha1.AnnotationPassed] != ""})
	}
	if s.Pods, err = c.Cache.Pods.List(ctx, key.Namespace, labels.Set{v1alpha1.LabelConfig: workload.ConfigLabel(ref)}); err != nil {
		return config.Snapshot{}, err
	}
	if s.Rollout, err = view.Rollouts.Get(ctx, key.Namespace, key.Name); err != nil || s.Rollout == nil {
		return config.Snapshot{}, err
	}
	if state.WorkloadOf(s.Rollout) != ref {
		return config.Snapshot{}, reconcile.ErrAgain
	}
	s.Originals, err = view.ConfigObjects(ctx, key.Namespace, scope.ListedConfig(s.Rollout))
	return s, err
}
