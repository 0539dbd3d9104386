// Package httproute edits a user's HTTPRoute, and undoes its own edits.
//
// Rules stay unstructured, so fields newer than this program survive. No snapshot
// is kept: an undo is computed from the route as it is now, which lets the
// user's changes in the meantime stand.
package httproute

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
)

// Route is an HTTPRoute: typed for reading, with its rules unstructured for editing.
type Route struct {
	gatewayv1.HTTPRoute
	rules []any
}

// Decode makes a Route of an unstructured HTTPRoute.
func Decode(object map[string]any) (*Route, error) {
	var route Route
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &route.HTTPRoute); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	delete(route.Annotations, corev1.LastAppliedConfigAnnotation)
	var err error
	if route.rules, _, err = unstructured.NestedSlice(object, "spec", "rules"); err != nil {
		return nil, fmt.Errorf("read spec.rules: %w", err)
	}
	return &route, nil
}

// Edit is what one TrafficRouting wants of a route.
type Edit struct {
	// Owner is the TrafficRouting's name.
	Owner string `json:"owner"`
	// Intent is the TrafficRouting's UID and generation. It is the fence: a new
	// intent writes the route even when no rule changes.
	Intent string `json:"intent"`
	// Token makes the probe's paths unguessable. Without one, no probe is added.
	Token  string  `json:"token,omitempty"`
	Splits []Split `json:"splits,omitempty"`
	// Generation is the route's generation that this edit last changed. It is part
	// of the probe's answer, so a repair cannot be confirmed by a proxy that has
	// not yet seen the damage.
	Generation int64 `json:"generation"`
}

// Split divides a Service's traffic with its canary.
type Split struct {
	Service string `json:"service"`
	Canary  string `json:"canary"`
	Weight  int32  `json:"weight"`
	// Reach is the Service, with the same ports, that proxies must prove they can reach.
	Reach string `json:"reach"`
}

// record is the annotation that says which edits are in force on a route.
type record struct {
	// Scale is the factor by which the weights of split rules were multiplied.
	Scale int64  `json:"scale,omitempty"`
	Edits []Edit `json:"edits"`
}

func (r *Route) record() (record, error) {
	var rec record
	if text, found := r.Annotations[v1alpha1.AnnotationEdits]; found {
		if err := json.Unmarshal([]byte(text), &rec); err != nil {
			return record{}, &Problem{"RouteRecordDamaged", fmt.Sprintf(
				"HTTPRoute %s: annotation %s is damaged; apply the route's own spec.rules again and remove the annotation",
				r.Name, v1alpha1.AnnotationEdits)}
		}
	}
	return rec, nil
}

// EditBy returns the edit that a TrafficRouting has in force, if any.
func (r *Route) EditBy(owner string) (Edit, bool) {
	rec, err := r.record()
	at := rec.index(owner)
	if err != nil || at < 0 {
		return Edit{}, false
	}
	return rec.Edits[at], true
}

func (rec record) index(owner string) int {
	return slices.IndexFunc(rec.Edits, func(e Edit) bool { return e.Owner == owner })
}

// Problem is something about a route that its owner must change.
type Problem struct{ Reason, Message string }

func (p *Problem) Error() string { return p.Message }

// Apply returns the write that puts an edit in force, or nil when it is.
func (r *Route) Apply(edit Edit) (*change.Write, error) {
	current, found := r.EditBy(edit.Owner)
	if found {
		edit.Generation = current.Generation
		if write, err := r.rewrite(edit.Owner, &edit); write == nil {
			return nil, err
		}
	}
	edit.Generation = r.Generation + 1
	return r.rewrite(edit.Owner, &edit)
}

// Undo returns the next write that removes a TrafficRouting's traces, or nil when there are none.
func (r *Route) Undo(owner string) (*change.Write, error) {
	if _, found := r.EditBy(owner); found {
		return r.rewrite(owner, nil)
	}
	if _, edited := r.Annotations[v1alpha1.AnnotationEdits]; !edited && change.Managed(r) {
		return new(change.Disown(change.HTTPRoute, r)), nil
	}
	return nil, nil
}

// Check says why a Service's traffic cannot be split on this route, if it cannot.
func (r *Route) Check(owner string, split Split) error {
	if !slices.ContainsFunc(r.rules, func(rule any) bool { return r.indexOf(backends(rule), split.Service) >= 0 }) {
		return &Problem{"RouteMissesService", fmt.Sprintf(
			"HTTPRoute %s has no backendRef to Service %s; add one, or correct spec.traffic", r.Name, split.Service)}
	}
	_, err := r.rewrite(owner, &Edit{Owner: owner, Splits: []Split{split}})
	return err
}

// rewrite undoes every edit, replaces the owner's, and makes them all again.
func (r *Route) rewrite(owner string, edit *Edit) (*change.Write, error) {
	rec, err := r.record()
	if err != nil {
		return nil, err
	}
	rules := r.usersRules(rec)
	switch at := rec.index(owner); {
	case at >= 0 && edit == nil:
		rec.Edits = slices.Delete(rec.Edits, at, at+1)
	case at >= 0:
		rec.Edits[at] = *edit
	case edit != nil:
		rec.Edits = append(rec.Edits, *edit)
	}
	if rec.Scale, err = r.split(rules, rec.Edits); err != nil {
		return nil, err
	}
	rules = r.withProbes(rules, rec.Edits)

	var annotation any
	if len(rec.Edits) > 0 {
		encoded, err := json.Marshal(rec)
		if err != nil {
			return nil, fmt.Errorf("encode the edits of HTTPRoute %s: %w", r.Name, err)
		}
		annotation = string(encoded)
		if annotation == r.Annotations[v1alpha1.AnnotationEdits] && reflect.DeepEqual(rules, r.rules) {
			return nil, nil
		}
	}
	metadata := change.Fields{"annotations": change.Fields{v1alpha1.AnnotationEdits: annotation}}
	return new(change.Patch(change.HTTPRoute, r, metadata, change.Fields{"rules": rules}, "route traffic")), nil
}

// usersRules returns a copy of the rules with all of Sluice's edits undone.
func (r *Route) usersRules(rec record) []any {
	rules := make([]any, 0, len(r.rules))
	for _, rule := range r.rules {
		if !isProbe(rule) {
			rule = runtime.DeepCopyJSONValue(rule)
			r.merge(rule, rec)
			rules = append(rules, rule)
		}
	}
	return rules
}
