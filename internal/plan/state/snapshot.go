// Package state holds what a decision about one Rollout rests on, and answers the questions
// about it that several planners share. Nothing here plans a write or changes the status.
package state

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// Snapshot is the objects as they have been read. Those that do not exist are nil or left out. None may be modified.
type Snapshot struct {
	Rollout *v1alpha1.Rollout
	// Driver has the workload that WorkloadOf names.
	Driver workload.Driver
	// Rival is the name of another Rollout that has adopted the workload.
	Rival string
	revision.History
	// Component is the one that applies the workload, if one does.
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
	// Config holds those of the objects in spec.config that exist.
	Config []*config.Object
	// Policies is a digest of the hold's policy bindings.
	Policies string
	// Hold is the result of a dry-run write, when the planner has asked for one.
	Hold *v1alpha1.Hold

	// The rest always comes from the cache.

	// Pods are those of the workload, and any others that the Services may select.
	Pods []*workload.Pod
	// LiveCanaryPods have come from the API server together with Slices, if those have. They say whose an endpoint is while Pods lacks its pod.
	LiveCanaryPods []*workload.Pod
	// LiveShrunkenPods have come from the API server, if a plan has asked for them with RoomFrom.
	LiveShrunkenPods []*workload.Pod
	// Slices belong to the Services.
	Slices []*discoveryv1.EndpointSlice
	// Consumers are the routes of any kind and namespace that lead to one of the Services.
	Consumers []*route.Route
	// DirectConfig holds, after an abort, the ConfigMaps that the stable pods use and have no copy of.
	DirectConfig []*config.Object
	// ReleasePolicies are those that cover the Rollout, in the order of their names.
	ReleasePolicies []*v1alpha1.ReleasePolicy
	// Templates are those of the namespace, and JobsAllowed says whether they may run Jobs.
	Templates   []*analysis.Template
	JobsAllowed bool
	// XDSServices names those of the Services that xDS clients subscribe to.
	XDSServices []string
	// OtherRoutings are all the TrafficRoutings that name one of the Services.
	OtherRoutings []*v1alpha1.TrafficRouting
	// Monitors are the ServiceMonitors that look in the namespace.
	Monitors    []*policy.Monitor
	Autoscalers []*autoscalingv2.HorizontalPodAutoscaler
	Budgets     []*policyv1.PodDisruptionBudget
}

// WorkloadOf names the workload that a Rollout is about: the adopted one until that has been handed back, and then the one in its spec.
func WorkloadOf(rollout *v1alpha1.Rollout) workload.Ref {
	if adopted := rollout.Status.Workload; adopted != nil {
		return workload.RefTo(adopted.Kind, adopted.Name)
	}
	return WorkloadIn(rollout.Spec)
}

// WorkloadIn names the workload in a Rollout's spec.
func WorkloadIn(spec v1alpha1.RolloutSpec) workload.Ref {
	return workload.RefTo(spec.WorkloadRef.Kind, spec.WorkloadRef.Name)
}

// Identity is that workload's identity, even after it has been deleted. The workload with its name may be nil.
func Identity(rollout *v1alpha1.Rollout, named *workload.Workload) v1alpha1.AdoptedWorkload {
	switch {
	case rollout.Status.Workload != nil:
		return *rollout.Status.Workload
	case named != nil:
		return named.Identity()
	default:
		return v1alpha1.AdoptedWorkload{}
	}
}
