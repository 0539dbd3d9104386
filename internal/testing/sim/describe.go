package sim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// describe puts what matters of an object on one line of the log.
func (c *Cluster) describe(o *object) string {
	switch view := o.view.(type) {
	case *v1alpha1.Rollout:
		release := ptr.Deref(view.Status.Release, v1alpha1.Release{})
		return fmt.Sprintf("%s %s step %d, asks %d%%, carries %+v, control %+v: %s",
			view.Status.Phase, release.Stage, release.Step, view.Status.RequestedWeight, release.Carried, at(o.fields, "spec", "control"), view.Status.Message)
	case *v1alpha1.TrafficRouting:
		claims := ""
		for _, claim := range view.Spec.Claims {
			claims += fmt.Sprintf("%s at %d%%, ", claim.State, claim.Weight)
		}
		return fmt.Sprintf("%sgeneration %d, observed %d: %s", claims, view.Generation, view.Status.ObservedGeneration, view.Status.Message)
	case *workload.Deployment:
		return fmt.Sprintf("%d of %s, paused %t %s", view.Replicas, imageOf(at(o.fields, "spec", "template")), view.Paused, view.Template.Copies)
	case *config.Object:
		return fmt.Sprint(o.fields["data"])
	case *workload.ReplicaSet:
		return fmt.Sprintf("%d of %d available, owned by %v", view.Available, view.Replicas, view.OwnerReferences[0].Name)
	case *workload.Pod:
		return fmt.Sprintf("ready %t, terminating %t %s", view.Ready, view.DeletionTimestamp != nil, view.Trouble.Message)
	case *corev1.Service:
		return fmt.Sprint("selects ", view.Spec.Selector)
	case *discoveryv1.EndpointSlice:
		return fmt.Sprint(len(view.Endpoints), " endpoints")
	case *route.Route:
		return fmt.Sprint(at(o.fields, "spec")["rules"].([]any)[0].(fields)["backendRefs"])
	default:
		return fmt.Sprint(view.GetAnnotations(), view.GetFinalizers())
	}
}
