package release

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Snapshot is everything that a decision about one Rollout rests on. Objects that
// do not exist are nil or left out. None of it may be modified.
type Snapshot struct {
	Rollout *v1alpha1.Rollout
	// Deployment is the one that WorkloadName names.
	Deployment *workload.Deployment
	// Rival is the name of another Rollout that has adopted the Deployment.
	Rival string
	// History holds the workload's revisions and ReplicaSets.
	revision.History
	// Orphans may be its own too, after a restore.
	Orphans revision.Orphans
	// Component is the one that applies the Deployment, if one does.
	Component *v1alpha1.Component
	// Services are those that select the workload's pods, or that Sluice has marked or made for it.
	Services []*corev1.Service
	// Routings are the TrafficRoutings that RoutingNames names.
	Routings []*v1alpha1.TrafficRouting
	// Routes are those that RouteRefs names.
	Routes []*route.Route
	// Grants are the namespace's ReferenceGrants.
	Grants []*gatewayv1.ReferenceGrant
	// BackendPolicies name one of the Services, are copies for the workload, or have the name of such a copy.
	BackendPolicies []*policy.Policy
	// Policies is a digest of the hold's policy bindings.
	Policies string
	// Hold is the result of a dry-run write, when NeedsHoldCheck asked for one.
	Hold *v1alpha1.Hold

	Surroundings
}

// Surroundings are the objects that Sluice only looks at.
type Surroundings struct {
	// Pods are those that any of the Services may select.
	Pods []*workload.Pod
	// Slices belong to the Services.
	Slices []*discoveryv1.EndpointSlice
	// Consumers are the routes of any kind and namespace that lead to one of the Services.
	Consumers []*route.Route
	// Templates are those of the namespace, and JobsAllowed is the operator's word on their Jobs.
	Templates   []*analysis.Template
	JobsAllowed bool
	// Dialled names those of the Services that xDS clients subscribe to.
	Dialled []string
	// Neighbours are the TrafficRoutings that name one of the Services.
	Neighbours []*v1alpha1.TrafficRouting
	// Monitors are the ServiceMonitors that look in the namespace.
	Monitors    []*policy.Monitor
	Autoscalers []*autoscalingv2.HorizontalPodAutoscaler
	Budgets     []*policyv1.PodDisruptionBudget
}

// WorkloadName is the Deployment that a Rollout is about: the adopted one until
// that has been handed back, and then the one in its spec.
func WorkloadName(rollout *v1alpha1.Rollout) string {
	if adopted := rollout.Status.Workload; adopted != nil {
		return adopted.Name
	}
	return string(rollout.Spec.WorkloadRef.Name)
}

// Identity is that Deployment's identity, even after it has been deleted.
func (s Snapshot) Identity() v1alpha1.AdoptedWorkload {
	switch {
	case s.Rollout.Status.Workload != nil:
		return *s.Rollout.Status.Workload
	case s.Deployment != nil:
		return s.Deployment.Identity()
	default:
		return v1alpha1.AdoptedWorkload{}
	}
}

// WorkloadUID is that Deployment's UID.
func (s Snapshot) WorkloadUID() types.UID { return s.Identity().UID }

// NeedsHoldCheck reports whether a decision must wait for a dry-run write: after
// adoption, when the policies have changed, and before the hold is let go.
func (s Snapshot) NeedsHoldCheck() bool {
	status, d := s.Rollout.Status, s.Deployment
	if s.workloadGone() || s.leaving() || d.AdoptedBy() != s.Rollout.UID || d.Lifted() || status.Release.Active() {
		return false
	}
	return status.Hold == nil || status.Hold.Policies != s.Policies ||
		(status.Hold.Mode == v1alpha1.HoldOnChange && d.Paused && status.Stable != nil && s.recognises(*status.Stable))
}

// recognises reports whether the Deployment controller, once unpaused, would keep a revision's pods.
func (s Snapshot) recognises(ref v1alpha1.RevisionRef) bool {
	rs := s.replicaSet(ref)
	if rs == nil {
		// With replicas, Sluice is about to make the ReplicaSet, and the controller would make a second.
		return s.runs(ref) && s.Deployment.Replicas == 0
	}
	return s.isOwned(rs) && rs.Template.Equal(s.Deployment.Template)
}

func (s Snapshot) workloadGone() bool {
	return s.Deployment == nil || s.Deployment.DeletionTimestamp != nil || s.Deployment.UID != s.WorkloadUID()
}

// leaving reports whether the user has asked for the adopted Deployment back.
func (s Snapshot) leaving() bool {
	return s.Rollout.DeletionTimestamp != nil || WorkloadName(s.Rollout) != string(s.Rollout.Spec.WorkloadRef.Name)
}

// runs reports whether the Deployment's template is that of a revision.
func (s Snapshot) runs(ref v1alpha1.RevisionRef) bool {
	if rs := s.replicaSet(ref); rs != nil && rs.Template.Equal(s.Deployment.Template) {
		return true
	}
	rev := s.Named(ref.Revision)
	return rev != nil && rev.Template.Equal(s.Deployment.Template)
}

func (s Snapshot) replicaSet(ref v1alpha1.RevisionRef) *workload.ReplicaSet {
	return find(s.ReplicaSets, func(rs *workload.ReplicaSet) bool { return rs.Hash == ref.PodTemplateHash })
}

// revisionOf returns the revision that a ReplicaSet was made from.
func (s Snapshot) revisionOf(rs *workload.ReplicaSet) *revision.Revision {
	if owner := find(s.Revisions, func(r *revision.Revision) bool { return r.UID == workload.Owner(rs) }); owner != nil {
		return owner
	}
	return s.Of(rs.Template)
}

// owned returns the ReplicaSets that the Deployment owns, and parked those that a
// revision does. One that the user has orphaned is neither, and is left alone.
func (s Snapshot) owned() []*workload.ReplicaSet  { return filter(s.ReplicaSets, s.isOwned) }
func (s Snapshot) parked() []*workload.ReplicaSet { return filter(s.ReplicaSets, s.isParked) }

func (s Snapshot) isOwned(rs *workload.ReplicaSet) bool { return workload.Owner(rs) == s.WorkloadUID() }

func (s Snapshot) isParked(rs *workload.ReplicaSet) bool {
	owner := metav1.GetControllerOfNoCopy(rs)
	return owner != nil && owner.Kind == write.Revision.Name
}

func find[T any](items []*T, match func(*T) bool) *T {
	if at := slices.IndexFunc(items, match); at >= 0 {
		return items[at]
	}
	return nil
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func named[T metav1.Object](items []T, name string) (found T) {
	if at := slices.IndexFunc(items, func(item T) bool { return item.GetName() == name }); at >= 0 {
		return items[at]
	}
	return found
}
