package revisions

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Components keeps the histories of Components, and applies their workloads.
type Components struct {
	Store
	// Kinds are what Components may apply.
	Kinds   []schema.GroupKind
	Waiters reconcile.Waiters

	// drifted holds the Components whose workload, at its last poll, was not as it should be.
	drifted reconcile.Memory[bool]
}

// Sync cuts a revision of a changed manifest, applies the revision that
// should run, records both, and collects garbage. A manifest that cannot be
// recorded holds up none of the rest: a pin is how one gets away from it.
func (c *Components) Sync(ctx context.Context, key reconcile.Key) (Result, error) {
	// A pass that is repeated does not call the hook again.
	attempts := map[string]attempt{}
	synced, err := c.sync(ctx, func(result *Result) error {
		s, err := c.snapshot(ctx, c.Client.Live, key)
		if err != nil || s.Component == nil {
			return err
		}
		if writes, until := s.Restore(c.Now()); len(writes) > 0 {
			_, err := c.Apply(ctx, writes)
			return cmp.Or(err, reconcile.ErrAgain)
		} else if !until.IsZero() {
			return nil
		}
		applied := s.Component.Status.Workload
		var problem error
		for _, step := range []func() error{
			func() error { return c.cutContent(ctx, s, attempts, result) },
			func() error { return c.stampPin(ctx, s) },
			func() (err error) { applied, err = c.applyTarget(ctx, s, result); return err },
			func() error { return c.keepTemplates(ctx, s, result) },
		} {
			err := step()
			if _, stalled := errors.AsType[*stall.Problem](err); err != nil && !stalled {
				return err
			}
			problem = cmp.Or(problem, err)
		}
		return cmp.Or(c.store(ctx, s.Component, s.Status(applied, problem, c.Now())), problem)
	})
	if err == nil {
		// Any drift has been corrected. After a failure the Component stays due, so that the dispatcher backs off.
		c.drifted.Forget(key)
	}
	return synced, err
}

// snapshot reads the revisions before the Component, and is empty when that is gone or going.
func (c *Components) snapshot(ctx context.Context, view *kube.View, key reconcile.Key) (s revision.Snapshot, err error) {
	hint, err := view.Components.Get(ctx, key.Namespace, key.Name)
	if err != nil || hint == nil || hint.DeletionTimestamp != nil {
		return s, err
	}
	identity, name := v1alpha1.AdoptedWorkload{ComponentUID: hint.UID}, revision.DeploymentName(hint)
	if name != "" {
		if s.Workload, err = view.Deployments.Get(ctx, key.Namespace, name); err != nil {
			return s, err
		}
		if s.Workload != nil && workload.Owner(s.Workload) == hint.UID {
			identity.UID = s.Workload.UID
		} else {
			s.Workload, s.DeploymentOrphaned = nil, s.Workload != nil && workload.Owner(s.Workload) == ""
		}
	}
	s.Orphans = c.Cache.Orphans(key.Namespace, key.Name)
	if s.History, err = view.History(ctx, key.Namespace, identity, s.Workload); err != nil {
		return s, err
	}
	if name != "" {
		if s.Consumers, err = c.consumers(ctx, view, key.Namespace, workload.Ref{Kind: write.Deployment, Name: name}); err != nil {
			return s, err
		}
	}
	if s.Component, err = view.Components.Get(ctx, key.Namespace, key.Name); s.Component != nil && s.Component.UID != hint.UID {
		return revision.Snapshot{}, reconcile.ErrAgain
	}
	return s, err
}

type attempt struct {
	reply []byte
	err   error
}

func (c *Components) cutContent(ctx context.Context, s revision.Snapshot, attempts map[string]attempt, result *Result) error {
	cut, err := s.NextContent()
	if cut == nil {
		return err
	}
	hooked, called := attempts[cut.Key()]
	if !called {
		hooked.reply, hooked.err = c.callHook(ctx, s, cut, s.Component)
		attempts[cut.Key()] = hooked
	}
	if hooked.err != nil {
		return hooked.err
	}
	if hooked.reply != nil {
		if cut.Manifest, err = cut.Manifest.Replace(hooked.reply, s.Component); err != nil {
			return stall.Problemf("HookFailed", "The revision hook's reply cannot be used: %v", err)
		}
	}
	if cut.Template, err = c.rehearse(ctx, s, cut.Manifest); err != nil {
		return err
	}
	return c.cut(ctx, s, cut, result)
}

// rehearse applies a manifest in a dry run. That keeps an invalid one out of the
// history, and gives a Deployment's pod template with all its defaults. A manifest
// that may not be applied is recorded unchecked.
func (c *Components) rehearse(ctx context.Context, s revision.Snapshot, manifest revision.Manifest) (workload.Template, error) {
	kind, live, err := c.locate(ctx, s, manifest.Object())
	if _, forbidden := errors.AsType[*stall.Problem](err); forbidden {
		return workload.Template{}, nil
	}
	if err != nil {
		return workload.Template{}, err
	}
	desired := s.Desired(manifest, "dry-run", live)
	if live != nil {
		// Nothing is stored, so a busy object need not be caught at rest.
		desired.SetResourceVersion("")
	}
	result, err := c.Client.Apply(ctx, kind, desired, true)
	if kube.Refused(err) {
		err = stall.Problemf(revision.ReasonInvalid, "The API server refuses spec.workload: %v", err)
	}
	if err != nil || kind != write.Deployment {
		return workload.Template{}, err
	}
	return workload.TemplateOf(result.Object)
}

// locate returns where a manifest goes and what is there, or why the Component may not write there.
func (c *Components) locate(ctx context.Context, s revision.Snapshot, object *unstructured.Unstructured) (write.Kind, *unstructured.Unstructured, error) {
	if err := revision.Allowed(object, c.Kinds); err != nil {
		return write.Kind{}, nil, err
	}
	kind, served, err := c.Client.Resolve(ctx, object.GroupVersionKind())
	if err == nil && !served {
		err = stall.Problemf("KindNotServed", "The cluster has no namespaced kind %s in %s; install it, or correct spec.workload", object.GetKind(), object.GetAPIVersion())
	}
	if err != nil {
		return kind, nil, err
	}
	live, err := c.Client.GetAny(ctx, kind, s.Component.Namespace, object.GetName())
	if kube.Refused(err) {
		err = stall.Problemf("WriteRefused", "%v", err)
	}
	if live != nil {
		err = s.Owns(live, kind.Name)
	}
	return kind, live, err
}

func (c *Components) stampPin(ctx context.Context, s revision.Snapshot) error {
	writes := s.PinStamp()
	if len(writes) == 0 {
		return nil
	}
	_, err := c.Apply(ctx, writes)
	return cmp.Or(err, reconcile.ErrAgain)
}

// applyTarget sees that the workload is that of the pinned or latest revision, and returns what is applied now.
func (c *Components) applyTarget(ctx context.Context, s revision.Snapshot, result *Result) (*v1alpha1.AppliedWorkload, error) {
	was := s.Component.Status.Workload
	target, err := s.Target()
	if target == nil {
		return was, err
	}
	// Others may be able to write ControllerRevisions.
	manifest, err := target.Manifest.Check(s.Component)
	if err != nil {
		return was, err
	}
	object := manifest.Object()
	if err := c.checkReplaced(ctx, s, object); err != nil {
		return was, err
	}
	kind, live, err := c.locate(ctx, s, object)
	if err != nil {
		return was, err
	}
	if live == nil || !s.Runs(live, target) {
		result.Applied = target.Name
		return was, c.write(ctx, s, kind, s.Desired(manifest, target.Name, live), target)
	}
	return &v1alpha1.AppliedWorkload{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Name: object.GetName(), Revision: target.Name}, nil
}

// write applies a workload. Its resourceVersion was read before this last look at the intent.
func (c *Components) write(ctx context.Context, s revision.Snapshot, kind write.Kind, desired *unstructured.Unstructured, target *revision.Revision) error {
	fresh, err := c.snapshot(ctx, c.Client.Live, reconcile.Key{Namespace: s.Component.Namespace, Name: s.Component.Name})
	if err != nil || fresh.Component == nil {
		return cmp.Or(err, reconcile.ErrAgain)
	}
	if still, _ := fresh.Target(); still == nil || still.UID != target.UID {
		return reconcile.ErrAgain
	}
	if _, err = c.Client.Apply(ctx, kind, desired, false); kube.Refused(err) {
		return stall.Problemf("WriteRefused", "%s cannot be applied: %v", target.Name, err)
	}
	if err == nil {
		c.Events.Record(write.Normal(write.Component, s.Component, "Applied", "Applied %s to %s %s", target.Name, kind.Name, desired.GetName()))
	}
	return cmp.Or(err, reconcile.ErrAgain)
}

// checkReplaced refuses a workload of another name or kind while the one applied
// before exists. That one may be serving, and only its user knows when it can go.
func (c *Components) checkReplaced(ctx context.Context, s revision.Snapshot, next *unstructured.Unstructured) error {
	was := s.Component.Status.Workload
	if was == nil {
		return nil
	}
	previous := referenceTo(was)
	if previous.GroupVersionKind().GroupKind() == next.GroupVersionKind().GroupKind() && was.Name == next.GetName() {
		return nil
	}
	_, old, err := c.locate(ctx, s, previous)
	if _, notOurs := errors.AsType[*stall.Problem](err); notOurs {
		return nil
	}
	if old != nil {
		return stall.Problemf("WorkloadReplaced", "spec.workload is now %s %s, but %s %s still exists; delete the old workload to continue, or use a new Component",
			next.GetKind(), next.GetName(), was.Kind, was.Name)
	}
	return err
}

func referenceTo(applied *v1alpha1.AppliedWorkload) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: write.Fields{"apiVersion": applied.APIVersion, "kind": applied.Kind, "metadata": write.Fields{"name": applied.Name}}}
}

func (c *Components) store(ctx context.Context, component *v1alpha1.Component, status v1alpha1.ComponentStatus) error {
	if equality.Semantic.DeepEqual(component.Status, status) {
		return nil
	}
	next := *component
	next.Status = status
	_, err := kube.UpdateStatus(ctx, c.Client, write.Component, &next)
	was, is := meta.FindStatusCondition(component.Status.Conditions, v1alpha1.ConditionStalled), meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	if err == nil && is != nil && (was == nil || was.Reason != is.Reason) {
		c.Events.Record(write.Warning(write.Component, component, is.Reason, "%s", is.Message))
	}
	return err
}

// Stall stalls a Component.
func (c *Components) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	component, err := c.Cache.Components.Get(ctx, key.Namespace, key.Name)
	if component == nil {
		return err
	}
	problem := stall.Problemf(panics.Reason, "This Component has run into %v", cause)
	return c.store(ctx, component, revision.Snapshot{Component: component}.Status(component.Status.Workload, problem, c.Now()))
}

// Due decides whether a Component needs its workflow. It makes no request: for a workload
// of a kind that is not watched, it goes by the last Poll and asks for another.
func (c *Components) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	s, err := c.snapshot(ctx, c.Cache.View, key)
	if err != nil || s.Component == nil {
		c.drifted.Forget(key)
		return reconcile.Due{}, err
	}
	if writes, until := s.Restore(c.Now()); len(writes) > 0 || !until.IsZero() {
		return reconcile.Due{Now: len(writes) > 0, At: until}, nil
	}
	// These problems follow from the objects alone. Any other may pass, so its status differs and it stays due.
	cut, unrecordable := s.NextContent()
	target, unusable := s.Target()
	if target != nil {
		unusable = revision.Allowed(target.Manifest.Object(), c.Kinds)
	}
	applied := s.Component.Status.Workload
	status := s.Status(applied, cmp.Or(unrecordable, unusable), c.Now())
	switch {
	case cut != nil || len(s.PinStamp()) > 0 || c.templatesDue(s) || !equality.Semantic.DeepEqual(status, s.Component.Status):
		return reconcile.Due{Now: true}, nil
	case target == nil || unusable != nil:
		return reconcile.Due{}, nil
	case applied == nil || applied.Revision != target.Name:
		return reconcile.Due{Now: true}, nil
	case revision.DeploymentName(s.Component) != "":
		return reconcile.Due{Now: s.Workload == nil || !s.Runs(s.Workload, target)}, nil
	}
	return reconcile.Due{Now: c.drifted.Get(key), Poll: true, At: c.Now().Add(unwatchedInterval)}, nil
}
