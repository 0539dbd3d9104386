package route

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
)

// A TrafficRouting may split a route in another namespace. The route's record then names that TrafficRouting and its
// Services as NAMESPACE/NAME, and so do the splits that providers get. All other code uses plain names, which are in the
// namespace Route.Home.

// ReasonNotShared is the problem of a route whose owner has not let another namespace split it.
const ReasonNotShared = "RouteNotShared"

func (r *Route) foreign() bool { return r.Home != "" && r.Home != r.Namespace }

// qualify returns the record's name for an object of the home namespace.
func (r *Route) qualify(name string) string {
	if !r.foreign() || name == "" {
		return name
	}
	return r.Home + "/" + name
}

func (r *Route) unqualify(name string) string { return strings.TrimPrefix(name, r.Home+"/") }

// Resolve returns the object that the record means by a name.
func (r *Route) Resolve(name string) types.NamespacedName {
	if namespace, plain, qualified := strings.Cut(name, "/"); qualified {
		return types.NamespacedName{Namespace: namespace, Name: plain}
	}
	return types.NamespacedName{Namespace: r.Namespace, Name: name}
}

func (s Split) renamed(rename func(string) string) Split {
	s.Service, s.Canary, s.Reach = rename(s.Service), rename(s.Canary), rename(s.Reach)
	return s
}

func (e Edit) renamed(rename func(string) string) Edit {
	e.Owner, e.Splits, e.Withdrawn = rename(e.Owner), slices.Clone(e.Splits), slices.Clone(e.Withdrawn)
	for i, split := range e.Splits {
		e.Splits[i] = split.renamed(rename)
	}
	for i, service := range e.Withdrawn {
		e.Withdrawn[i] = rename(service)
	}
	return e
}

// CheckShared says why the home namespace may not split the route, if it may not.
func (r *Route) CheckShared() error {
	allowed := r.listedIn(v1alpha1.AnnotationAllowedNamespaces)
	if !r.foreign() || slices.Contains(allowed, r.Home) {
		return nil
	}
	return stall.Problemf(ReasonNotShared, "%s is in another namespace, so its owner must agree to the split: `kubectl -n %s annotate --overwrite %s %s %s=%s`",
		r.Ref(), r.Namespace, strings.ToLower(r.Kind.Name), r.Name, v1alpha1.AnnotationAllowedNamespaces, strings.Join(append(allowed, r.Home), ","))
}

// listedIn returns the items of an annotation that lists them with commas.
func (r *Route) listedIn(annotation string) []string {
	return strings.Fields(strings.ReplaceAll(r.Annotations[annotation], ",", " "))
}
