// Package route is what all kinds of route have in common: the edits that Sluice
// asks of them, the record of those edits, and the interface of their providers.
//
// No snapshot is kept. An undo is computed from the route as it is now, which lets
// the user's changes in the meantime stand. Rules stay unstructured, so fields
// newer than this program survive.
package route

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/write"
)

// Provider is the content of one route, in the terms of its kind. It does no I/O.
type Provider interface {
	// Services returns the Services that the route sends traffic to.
	Services(r *Route) []types.NamespacedName
	// Parents returns whatever serves the route.
	Parents(r *Route) []Parent
	// Render undoes the edits in the record was, and then adds the splits and the probes of the record next. It stores in next
	// what it will need to undo them.
	Render(r *Route, was EditRecord, splits []Split, next *EditRecord) (Changes, error)
	// Probe returns an edit's probe, and whether the route carries it.
	Probe(r *Route, edit Edit) (Probe, bool)
}

// Changes is what a provider wants changed.
type Changes struct {
	// Spec holds the fields of the route's spec that differ.
	Spec write.Fields
	// Weights are the user's own, from Weights.Describe.
	Weights string
	// Companions are writes of objects that Sluice keeps beside the route.
	Companions []write.Request
}

// Route is a route of any kind.
type Route struct {
	metav1.ObjectMeta
	Kind write.Kind
	Provider
	// Mirrors are the Services that get copies of its requests.
	Mirrors []types.NamespacedName

	// Home is the namespace of the Rollout or TrafficRouting that names the route, if that is known.
	Home string
	// Classes are the implementations that serve it, as far as they are known.
	Classes []Class
	// Siblings are the objects of its kind and namespace, for a provider that keeps companions.
	Siblings []*Route
	// Rivals, if set, lists the other routes of its kind that serve one of its hosts at one of its parents.
	Rivals func() []*Route

	// asStored makes Render use the scales in the record instead of choosing new ones.
	asStored bool
	// guards, if set, replace the stored ones at the next write.
	guards *[]Guard
}

// New returns a route with an unstructured object's metadata.
func New(kind write.Kind, object map[string]any, provider Provider) (*Route, error) {
	r := &Route{Kind: kind, Provider: provider}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(Map(object, "metadata"), &r.ObjectMeta); err != nil {
		return nil, fmt.Errorf("decode the metadata: %w", err)
	}
	delete(r.Annotations, corev1.LastAppliedConfigAnnotation)
	return r, nil
}

// Ref returns the reference that names the route.
func (r *Route) Ref() v1alpha1.RouteRef {
	ref := v1alpha1.RouteRef{Kind: v1alpha1.RouteKind(r.Kind.Name), Name: v1alpha1.ObjectName(r.Name)}
	if r.foreign() {
		ref.Namespace = r.Namespace
	}
	return ref
}

// SeenFrom returns a copy of the route for use from a namespace.
func (r Route) SeenFrom(namespace string) *Route {
	r.Home = namespace
	return &r
}

// Find returns the route that a reference names, or nil.
func Find(routes []*Route, ref v1alpha1.RouteRef) *Route {
	if at := slices.IndexFunc(routes, func(r *Route) bool { return r.Ref() == ref }); at >= 0 {
		return routes[at]
	}
	return nil
}

// LeadsTo reports whether the route sends traffic to a Service.
func (r *Route) LeadsTo(namespace, service string) bool {
	return slices.Contains(r.Services(r), types.NamespacedName{Namespace: namespace, Name: service})
}

// Mentions reports whether the route sends traffic, or copies of it, to a Service.
func (r *Route) Mentions(namespace, service string) bool {
	return r.LeadsTo(namespace, service) || slices.Contains(r.Mirrors, types.NamespacedName{Namespace: namespace, Name: service})
}

// IsCompanion reports whether Sluice keeps the object beside one of the user's routes.
func (r *Route) IsCompanion() bool {
	_, stamped := r.Annotations[v1alpha1.AnnotationIntent]
	return stamped
}

// Companions returns the siblings that Sluice keeps for the route. After a restore they have no owner, and are known by their names.
func (r *Route) Companions() []*Route {
	return slices.DeleteFunc(slices.Clone(r.Siblings), func(sibling *Route) bool {
		restored := metav1.GetControllerOfNoCopy(sibling) == nil &&
			slices.ContainsFunc(sibling.Services(sibling), func(canary types.NamespacedName) bool { return sibling.Name == r.CompanionName(canary.Name) })
		return !sibling.IsCompanion() || (!metav1.IsControlledBy(sibling, r) && !restored)
	})
}

// CompanionName is the name of the route's companion for a canary Service.
func (r *Route) CompanionName(canary string) string {
	return names.Join(r.Name, "-"+canary, validation.DNS1123SubdomainMaxLength)
}

// Competes reports whether another route serves one of this one's hosts at one of its parents.
func (r *Route) Competes(other *Route) bool {
	return other.UID != r.UID && slices.ContainsFunc(r.Parents(r), func(a Parent) bool {
		return slices.ContainsFunc(other.Parents(other), func(b Parent) bool {
			sections := a.Ref.SectionName == nil || b.Ref.SectionName == nil || *a.Ref.SectionName == *b.Ref.SectionName
			hosts := len(a.Hostnames)+len(b.Hostnames) == 0 || slices.ContainsFunc(a.Hostnames, func(h gatewayv1.Hostname) bool { return slices.Contains(b.Hostnames, h) })
			return a.ParentKey == b.ParentKey && a.Namespace != "" && sections && hosts
		})
	})
}

// Competitors returns the Rivals, as far as they are known.
func (r *Route) Competitors() []*Route {
	if r.Rivals == nil {
		return nil
	}
	return r.Rivals()
}

// Observed returns the version of the route that a tally would be about.
func (r *Route) Observed() v1alpha1.ObservedRoute {
	observed := v1alpha1.ObservedRoute{Kind: r.Kind.Name, Name: r.Name, UID: r.UID, Generation: r.EarliestEquivalent()}
	for _, companion := range r.Companions() {
		// A companion's weight is in an annotation, and a change of that does not raise the generation.
		observed.Companions = names.Digest(12, observed.Companions, companion.ResourceVersion)
	}
	return observed
}

// Parent is something that serves a route.
type Parent struct {
	ParentKey
	// Ref narrows a Gateway down to some of its listeners.
	Ref       gatewayv1.ParentReference
	Hostnames []gatewayv1.Hostname
	// Acknowledges is true for a parent that writes Accepted conditions. Accepted is its condition for the route's present
	// generation or an equivalent one, or nil.
	Acknowledges bool
	Accepted     *metav1.Condition
	// Controller is the name under which the parent has written the route's status, or empty.
	Controller string
	// Faults are what it says is wrong with parts of the route's present generation.
	Faults []Fault
	// Unaskable says why the parent's proxies can never be probed. It is empty if they can.
	Unaskable string
}

// ParentKey names a parent.
type ParentKey struct {
	Kind write.Kind
	types.NamespacedName
}

// Reasons that more than one package gives.
const (
	ReasonUnsupported = "RouteCannotExpress"
	ReasonConflict    = "RouteConflict"
)

// Problemf returns a problem whose message starts with the route's name.
func (r *Route) Problemf(reason, format string, args ...any) *stall.Problem {
	return stall.Problemf(reason, "%s: %s", r.Ref(), fmt.Sprintf(format, args...))
}

// Unsupported returns the problem of a split that the route cannot express.
func (r *Route) Unsupported(format string, args ...any) *stall.Problem {
	return r.Problemf(ReasonUnsupported, format, args...)
}
