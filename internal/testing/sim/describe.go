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
		return fmt.Sprintf("%s %s step %d, asks %d%%, carries %+v, moves %v, control %+v%s: %s",
			view.Status.Phase, release.Stage, release.Step, view.Status.RequestedWeight, release.Carried, describeMove(release.Move), at(o.fields, "spec", "control"), describeOrder(view.Status.Fleet), view.Status.Message)
	case *v1alpha1.Fleet:
		release, clusters := ptr.Deref(view.Status.Release, v1alpha1.FleetRelease{}), ""
		for _, c := range view.Status.Clusters {
			clusters += fmt.Sprintf(" | %s granted %d, epoch %d of %d, silent %t, shows %q", c.Name, c.Granted, c.Acknowledged, c.Epoch, c.Silent, c.Version)
			for _, member := range c.Members {
				clusters += " " + string(member.State)
			}
		}
		return fmt.Sprintf("%s, release %d of %q %s wave %d%s: %s", view.Status.Phase, release.Number, release.Version, release.Stage, release.Wave, clusters, view.Status.Message)
	case *v1alpha1.TrafficRouting:
		claims := ""
		for _, claim := range view.Spec.Claims {
			claims += fmt.Sprintf("%s at %d%%, ", claim.State, claim.Weight)
		}
		return fmt.Sprintf("%sgeneration %d, observed %d: %s", claims, view.Generation, view.Status.ObservedGeneration, view.Status.Message)
	case *workload.Workload:
		return fmt.Sprintf("%d of %s, paused %t %s %s", view.Replicas, imageOf(at(o.fields, "spec", "template")), view.Paused, view.Template.Copies, describeRevisions(view))
	case *config.Object:
		return fmt.Sprint(o.fields["data"])
	case *workload.ReplicaSet:
		return fmt.Sprintf("%d of %d available, owned by %v", view.Available, view.Replicas, view.OwnerReferences[0].Name)
	case *workload.Pod:
		return fmt.Sprintf("ready %t, terminating %t, %s %v %s", view.Ready, view.DeletionTimestamp != nil, imageOf(o.fields), view.Labels, view.Trouble.Message)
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

func describeRevisions(w *workload.Workload) string {
	if w.Stateful == (workload.Stateful{}) {
		return ""
	}
	return fmt.Sprintf("partition %d, current %s, update %s", w.Stateful.Partition, w.Stateful.Current, w.Stateful.Update)
}

func describeMove(move *v1alpha1.Move) string {
	if move == nil {
		return "nothing"
	}
	return fmt.Sprint(move.Pods, " ", move.Phase)
}

func describeOrder(m *v1alpha1.Membership) string {
	if m == nil {
		return ""
	}
	return fmt.Sprintf(", shows %q, order %d %s %q in release %d, result %q", m.Version, m.Order.Epoch, m.Order.Action, m.Order.Version, m.Order.Release, m.Result)
}
