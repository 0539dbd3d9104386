package backend

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/write"
)

// KeepGrant extends to the canary's Services what the user's ReferenceGrants allow for their own.
// The grant stays between releases, so that gateways know it before any route needs it.
func KeepGrant(s *state.State, t *v1alpha1.Traffic) (writes []write.Request) {
	name := names.Join(s.Rollout.Name, "-sluice-canary", validation.DNS1123SubdomainMaxLength)
	own := list.Named(s.Grants, name)
	if own != nil && own.Labels[v1alpha1.LabelRolloutUID] == "" {
		return nil
	}
	spec := grantFor(s, t, list.Filter(s.Grants, func(grant *gatewayv1.ReferenceGrant) bool { return grant != own }))
	owner, labels := write.Rollout.Controller(s.Rollout), map[string]string{v1alpha1.LabelRolloutUID: string(s.Rollout.UID)}
	switch {
	case len(spec.From) == 0 && own != nil:
		writes = append(writes, write.Delete(write.ReferenceGrant, own, "delete the canary's ReferenceGrant"))
	case len(spec.From) == 0:
	case own == nil:
		meta := metav1.ObjectMeta{Namespace: s.Rollout.Namespace, Name: name, Labels: labels, OwnerReferences: owner}
		writes = append(writes, write.Create(write.ReferenceGrant, meta, write.Fields{"spec": spec}, "let the routes lead to the canary"))
	case !metav1.IsControlledBy(own, s.Rollout) || !equality.Semantic.DeepEqual(own.Spec, spec):
		writes = append(writes, write.Patch(write.ReferenceGrant, own, write.Fields{"labels": labels, "ownerReferences": owner},
			write.Fields{"from": spec.From, "to": spec.To}, "let the routes lead to the canary"))
	}
	return writes
}

func grantFor(s *state.State, t *v1alpha1.Traffic, users []*gatewayv1.ReferenceGrant) (spec gatewayv1.ReferenceGrantSpec) {
	if t == nil {
		return spec
	}
	canaries := []string{traffic.CanaryService(t), Witness(t)}
	if release := s.Status.Release; release.Active() && release.Traffic != nil && release.Moves > 0 {
		canaries = append(canaries, MoveWitness(release))
	}
	for _, ref := range t.Routes {
		from := gatewayv1.ReferenceGrantFrom{Group: gatewayv1.GroupName, Kind: gatewayv1.Kind(ref.Kind), Namespace: gatewayv1.Namespace(ref.Namespace)}
		lacks := func(service string) bool { return !gatewayapi.Granted(users, from, s.Rollout.Namespace, service) }
		if !lacks(string(t.Service)) && slices.ContainsFunc(canaries, lacks) && !slices.Contains(spec.From, from) {
			spec.From = append(spec.From, from)
		}
	}
	for _, service := range canaries {
		spec.To = append(spec.To, gatewayv1.ReferenceGrantTo{Kind: "Service", Name: new(gatewayv1.ObjectName(service))})
	}
	return spec
}
