package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/revisionhook"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Archive is what keeping any history takes.
type Archive struct {
	*Cluster
	// Hook is called before each revision, if it has a URL.
	Hook revisionhook.Hook
	// Limit is the default revisionHistoryLimit.
	Limit int32
}

// Revisions holds the Revision workflow's activity for adopted Deployments.
type Revisions struct {
	Archive
	Waiters Waiters
}

// Record is what an activity did to a history.
type Record struct {
	Created []string `json:"created,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
	Applied string   `json:"applied,omitempty"`
	// Stalled is the reason why it could not finish. The message may quote a
	// manifest, and so is in the object's status alone.
	Stalled string `json:"stalled,omitempty"`
}

// errChanged says that a pass has written something, or lost a race, and that another should follow.
var errChanged = errors.New("the history has changed")

// maxHistoryPasses bounds one activity, which cuts one revision a pass.
const maxHistoryPasses = 500

// keep runs passes over a history until one changes nothing.
func keep(ctx context.Context, waiters *Waiters, key Key, pass func(*Record) error) (Record, error) {
	defer heartbeat(ctx)()
	_, leave := waiters.join(key)
	defer leave(false)
	var record Record
	for range maxHistoryPasses {
		err := pass(&record)
		if problem, stalled := errors.AsType[*revision.Problem](err); stalled {
			record.Stalled, err = problem.Reason, nil
		}
		if !errors.Is(err, errChanged) && !kube.Outdated(err) {
			return record, err
		}
	}
	return record, fmt.Errorf("keep the history of %s: %w", key, errRestless)
}

// KeepTemplates gives each template of an adopted Deployment a revision, and collects garbage.
func (r *Revisions) KeepTemplates(ctx context.Context, key Key) (Record, error) {
	return keep(ctx, &r.Waiters, key, func(record *Record) error {
		s, err := r.snapshot(ctx, r.Client.Live, key)
		if err != nil || s.Deployment == nil {
			return err
		}
		return r.keepTemplates(ctx, s, record)
	})
}

// Due decides on the cache alone whether a Deployment's history needs work. It is not an activity.
func (r *Revisions) Due(ctx context.Context, key Key) (Due, error) {
	s, err := r.snapshot(ctx, r.Cache.View, key)
	return Due{Now: s.Deployment != nil && r.templatesDue(s)}, err
}

// snapshot is empty unless the Deployment has been adopted and keeps its own history.
func (r *Revisions) snapshot(ctx context.Context, view *kube.View, key Key) (s revision.Snapshot, err error) {
	d, err := view.Deployments.Get(ctx, key.Namespace, key.Name)
	if err != nil || d == nil || d.AdoptedBy() == "" || d.Component() != nil {
		return s, err
	}
	if s.History, err = view.History(ctx, key.Namespace, d.Identity(), d); err != nil {
		return s, err
	}
	// The revisions are the targets, and these say which of them are in use.
	if s.Consumers, err = r.consumers(ctx, view, key); err != nil {
		return s, err
	}
	if s.Deployment, err = view.Deployments.Get(ctx, key.Namespace, key.Name); s.Deployment != nil && s.Deployment.UID != d.UID {
		return revision.Snapshot{}, errChanged
	}
	return s, err
}

// consumers returns the Rollouts that name a Deployment.
func (a *Archive) consumers(ctx context.Context, view *kube.View, deployment Key) ([]*v1alpha1.Rollout, error) {
	var names []string
	for _, rollout := range kube.Find(a.Cache, a.Cache.Rollouts, kube.Naming(write.Deployment, deployment.Namespace, deployment.Name)) {
		names = append(names, rollout.Name)
	}
	return getAll(ctx, view.Rollouts, deployment.Namespace, names)
}

func (a *Archive) templatesDue(s revision.Snapshot) bool {
	return s.NextTemplate() != nil || len(s.Garbage(a.Limit)) > 0
}

// keepTemplates cuts the next revision that the Deployment lacks, and collects garbage when it lacks none.
func (a *Archive) keepTemplates(ctx context.Context, s revision.Snapshot, record *Record) error {
	cut := s.NextTemplate()
	if cut == nil {
		return a.collect(ctx, s, record)
	}
	var err error
	if !cut.Imported {
		// The canary must equal the Deployment's template, so here the hook can refuse but not edit.
		_, err = a.callHook(ctx, s, cut, asComponent(s.Deployment))
	}
	if err == nil {
		err = a.cut(ctx, s, cut, record)
	}
	if problem, stalled := errors.AsType[*revision.Problem](err); stalled {
		return cmp.Or(a.tellAdopter(ctx, s, problem), err)
	}
	return err
}

func asComponent(d *workload.Deployment) *v1alpha1.Component {
	// All of it has been decoded from JSON.
	manifest, _ := json.Marshal(write.Fields{
		"apiVersion": write.Deployment.GroupVersion().String(), "kind": write.Deployment.Name,
		"metadata": write.Fields{"name": d.Name}, "spec": write.Fields{"selector": d.Selector, "template": d.Template.Fields()},
	})
	return &v1alpha1.Component{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: write.Component.Name},
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, UID: d.UID, Labels: d.Labels, Annotations: d.Annotations},
		Spec:       v1alpha1.ComponentSpec{Workload: runtime.RawExtension{Raw: manifest}},
	}
}

// callHook returns the workload that the hook replied with, if any.
func (a *Archive) callHook(ctx context.Context, s revision.Snapshot, cut *revision.Cut, component *v1alpha1.Component) ([]byte, error) {
	if a.Hook.URL == "" {
		return nil, nil
	}
	var related []types.NamespacedName
	for _, rollout := range s.Consumers {
		related = append(related, types.NamespacedName{Namespace: rollout.Namespace, Name: rollout.Name})
	}
	offered := *component
	offered.ManagedFields = nil
	reply, err := a.Hook.Call(ctx, cut.Key(), &offered, related)
	if err != nil && ctx.Err() == nil {
		err = revision.Problemf("HookFailed", "The revision hook failed for change %s, and will be called again: %v", names.Digest(8, cut.Key()), err)
	}
	return reply, err
}

// cut creates a revision, under the next number whose name is not somebody else's.
func (a *Archive) cut(ctx context.Context, s revision.Snapshot, cut *revision.Cut, record *Record) error {
	_, owner := s.Owner()
	for range maxHistoryPasses {
		request := cut.Write()
		outdated, err := a.apply(ctx, []write.Request{request})
		switch {
		case kube.Refused(err):
			return revision.Problemf("RevisionRefused", "%v", err)
		case err != nil:
			return err
		case outdated == nil:
			record.Created = append(record.Created, request.Name)
			return errChanged
		case !apierrors.IsAlreadyExists(outdated):
			return outdated
		}
		holder, err := a.Client.Live.Revisions.Get(ctx, request.Namespace, request.Name)
		if err != nil {
			return err
		}
		if holder == nil || (workload.Owner(holder) == owner.GetUID() && holder.Labels[v1alpha1.LabelWorkloadUID] == string(owner.GetUID())) {
			return errChanged
		}
		cut.Number++
	}
	return revision.Problemf("RevisionRefused", "Every name up to %s is taken by another's ControllerRevision; delete those", revision.Name(owner.GetName(), cut.Number))
}

func (a *Archive) collect(ctx context.Context, s revision.Snapshot, record *Record) error {
	// One at a time and oldest first, so that an interruption leaves no gap.
	for _, garbage := range s.Garbage(a.Limit) {
		if outdated, err := a.apply(ctx, []write.Request{write.Delete(write.Revision, garbage, "collect garbage")}); cmp.Or(err, outdated) != nil {
			return cmp.Or(err, outdated)
		}
		if !slices.Contains(record.Deleted, garbage.Name) {
			record.Deleted = append(record.Deleted, garbage.Name)
		}
	}
	return nil
}

// tellAdopter puts a problem on the Rollout, which reports it for as long as the template has no revision.
func (a *Archive) tellAdopter(ctx context.Context, s revision.Snapshot, problem *revision.Problem) error {
	rollout := s.Adopter().DeepCopy()
	if rollout == nil || problem.Repeats(meta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.ConditionRecorded)) {
		return nil
	}
	meta.SetStatusCondition(&rollout.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionRecorded, Status: metav1.ConditionFalse, Reason: problem.Reason, Message: problem.Message, ObservedGeneration: rollout.Generation,
	})
	_, err := kube.UpdateStatus(ctx, a.Client, write.Rollout, rollout)
	return err
}
