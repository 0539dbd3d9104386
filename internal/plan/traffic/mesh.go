package traffic

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// A route of kind Mesh names a mesh and has no object of its own. The xDS server reads the claims directly.

// ReasonNotServed means that a claim has no xDS client, and that no xDS server could serve it to a new one.
const ReasonNotServed = "NotServed"

// Meshes returns the meshes among some routes.
func Meshes(refs []v1alpha1.RouteRef) []string {
	var meshes []string
	for _, ref := range refs {
		if ref.Kind == v1alpha1.KindMesh {
			meshes = append(meshes, string(ref.Name))
		}
	}
	return meshes
}

// Audiences returns each Service and mesh that a TrafficRouting names, in its traffic or its claims.
func Audiences(routing *v1alpha1.TrafficRouting) []ack.Audience {
	all := slices.Clone(routing.Spec.Traffic)
	for _, claim := range routing.Spec.Claims {
		all = append(all, claim.Traffic)
	}
	var audiences []ack.Audience
	for _, t := range all {
		for _, mesh := range Meshes(t.Routes) {
			if !slices.ContainsFunc(audiences, func(a ack.Audience) bool { return a.Service == string(t.Service) && a.Mesh == mesh }) {
				audiences = append(audiences, ack.Audience{Service: string(t.Service), Mesh: mesh})
			}
		}
	}
	return audiences
}

// MeshConditions returns a split's matches in the form that gRPC clients support. Any other match is an error, because a
// client would acknowledge it and then ignore it.
func MeshConditions(mesh string, split route.Split) ([]route.Condition, error) {
	r := &route.Route{ObjectMeta: metav1.ObjectMeta{Name: mesh}, Kind: write.Kind{Name: string(v1alpha1.KindMesh)}}
	if split.Mirror > 0 || !split.RequestHeaderModifier.IsZero() {
		return nil, r.Unsupported("gRPC clients can neither mirror calls nor change their headers; leave that out")
	}
	conditions, err := r.Conditions(split)
	for _, c := range conditions {
		if len(c.Query) > 0 || slices.ContainsFunc(c.Headers, func(t route.Test) bool { return strings.HasSuffix(t.Name, "-bin") }) {
			return nil, r.Unsupported("gRPC clients cannot match on a query or on binary metadata; match on a header or a path")
		}
	}
	return conditions, err
}

// addMesh adds the answers of a mesh's xDS clients.
func (v probePlanner) addMesh(claim v1alpha1.Claim, mesh string) {
	if _, err := MeshConditions(mesh, SplitOf(claim)); err != nil {
		v.addFinding(v1alpha1.ResultRejected, route.ReasonUnsupported, "%v", err)
		return
	}
	if v.routing.Spec.Evidence == v1alpha1.PreferSettle {
		v.addFinding(v1alpha1.ResultUnverifiable, ReasonProbeDisabled, "confirm.evidence is Settle")
		return
	}
	audience := ack.Audience{Service: v.service, Mesh: mesh, Subscribers: v.Subscribers[v.service]}
	if claim.State == v1alpha1.ClaimWithdrawn {
		// A canary pod that has crashed must not hold up its own removal.
		audience.Subscribers = slices.DeleteFunc(slices.Clone(audience.Subscribers), func(d *v1alpha1.Dataplane) bool {
			return d.Namespace == v.routing.Namespace && slices.ContainsFunc(d.Spec.Networking.Inbound, func(in v1alpha1.Inbound) bool {
				return in.Tags[v1alpha1.TagServiceName] == string(claim.CanaryService) && in.State == v1alpha1.InboundNotReady
			})
		})
	}
	// A client acknowledges whatever endpoints it is served, so the server's endpoints must be checked too.
	if reach := MeshReach(claim); reach != "" {
		audience.Endpoints = map[string]string{reach: ack.EndpointsDigest(v.Backends[reach].servingPods())}
	}
	answers := v.Reports.Clients(v.routing, audience)
	if resource := ack.ResourceOf(v.routing); v.Reports.Counts(resource) {
		answers = append(answers, v.Reports.Reported(resource)...)
	}
	if v.addAnswers(answers) {
		return
	}
	// With no client there is nobody to wait for. But one may connect at any moment, and must then find a server that has the change.
	if why := v.Reports.Unserved(v.routing, audience); why != "" && claim.State == v1alpha1.ClaimSplitting {
		v.addFinding(v1alpha1.ResultPending, ReasonNotServed, "%s", why)
		return
	}
	v.addFinding(v1alpha1.ResultUnverifiable, ReasonNoClients, "no xDS client in mesh %s has an open channel to Service %s", mesh, v.service)
}

// MeshReach returns the Service whose endpoints the xDS server must have for a claim, if any.
func MeshReach(claim v1alpha1.Claim) string {
	switch {
	case len(Meshes(claim.Routes)) == 0 || claim.State == v1alpha1.ClaimWithdrawn:
		return ""
	case claim.State == v1alpha1.ClaimReturning:
		return string(claim.Service)
	default:
		return string(claim.CanaryService)
	}
}

// servingPods names the pods that are ready and have not been deleted.
func (e Endpoints) servingPods() []string {
	var pods []string
	for _, slice := range e.Slices {
		for _, endpoint := range slice.Endpoints {
			c := endpoint.Conditions
			if endpoint.TargetRef != nil && ptr.Deref(c.Serving, ptr.Deref(c.Ready, true)) && !ptr.Deref(c.Terminating, false) {
				pods = append(pods, endpoint.TargetRef.Name)
			}
		}
	}
	return pods
}
