package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// Guard says that a TrafficRouting may split a Service on a route. It stays between releases, so that the admission
// policies and Sluice can recognise an old split that another writer puts back.
type Guard struct{ Owner, Service, Canary string }

func (g Guard) String() string { return fmt.Sprintf("%s:%s=%s", g.Owner, g.Service, g.Canary) }

// storedGuards returns the guards that the route carries.
func (r *Route) storedGuards() (guards []Guard) {
	for entry := range strings.SplitSeq(r.Annotations[v1alpha1.AnnotationCanaries], ",") {
		owner, split, _ := strings.Cut(entry, ":")
		if service, canary, found := strings.Cut(split, "="); found {
			guards = append(guards, Guard{owner, service, canary})
		}
	}
	return guards
}

// Guarded returns the route with the guards that a TrafficRouting wants, as canary Services by Service. Its next write stores them.
func (r *Route) Guarded(owner string, canaries map[string]string) *Route {
	owner = r.qualify(owner)
	guards := slices.DeleteFunc(r.storedGuards(), func(g Guard) bool { return g.Owner == owner })
	for service, canary := range canaries {
		guards = append(guards, Guard{owner, r.qualify(service), r.qualify(canary)})
	}
	slices.SortFunc(guards, func(a, b Guard) int { return cmp.Compare(a.String(), b.String()) })
	guarded := *r
	guarded.guards = &guards
	return &guarded
}

func (r *Route) wantedGuards() []Guard {
	if r.guards == nil {
		return r.storedGuards()
	}
	return *r.guards
}

// Editors returns the TrafficRoutings that have an edit in force, or a guard.
func (r *Route) Editors() (names []types.NamespacedName) {
	rec, _ := r.Record()
	for _, edit := range rec.Edits {
		names = append(names, r.Resolve(edit.Owner))
	}
	for _, guard := range r.storedGuards() {
		names = append(names, r.Resolve(guard.Owner))
	}
	return names
}

// metadata returns the patch that stores some annotations and the guards, or nil when nothing differs.
func (r *Route) metadata(annotations map[string]string) write.Fields {
	var entries []string
	for _, guard := range r.wantedGuards() {
		entries = append(entries, guard.String())
	}
	label := "true"
	annotations[v1alpha1.AnnotationCanaries] = strings.Join(entries, ",")
	if len(entries) == 0 {
		label, annotations[v1alpha1.AnnotationRepairs] = "", ""
	}
	metadata := write.Fields{}
	if patch := write.Difference(r.Annotations, annotations); len(patch) > 0 {
		metadata["annotations"] = patch
	}
	if patch := write.Difference(r.Labels, map[string]string{v1alpha1.LabelGuarded: label}); len(patch) > 0 {
		metadata["labels"] = patch
	}
	if len(metadata) == 0 {
		return nil
	}
	return metadata
}

// Describe returns the weights of some rules, as the admission policy computes them from a manifest.
func (w Weights) Describe(rules []Fields, field string) string {
	var text strings.Builder
	for _, rule := range rules {
		var weights []string
		for _, backend := range List(rule, field) {
			weights = append(weights, fmt.Sprint(w.of(backend)))
		}
		fmt.Fprintf(&text, "[%s]", strings.Join(weights, ","))
	}
	return text.String()
}

// Recover adds to a record the splits that some rules have and it lacks, because another writer has put old rules back.
// It also returns those splits alone.
func (w Weights) Recover(rules []Fields, field string, was EditRecord) (_ EditRecord, recovered []Split) {
	scale := int64(largestScale)
	for _, guard := range slices.Concat(w.storedGuards(), w.wantedGuards()) {
		known := func(s Split) bool { return s.Service == guard.Service }
		if slices.ContainsFunc(was.Splits(), known) || slices.ContainsFunc(recovered, known) {
			continue
		}
		if slices.ContainsFunc(rules, func(rule Fields) bool {
			return w.Find(List(rule, field), guard.Service) != nil && w.Find(List(rule, field), guard.Canary) != nil
		}) {
			recovered = append(recovered, Split{Service: guard.Service, Canary: guard.Canary})
		}
	}
	if len(recovered) == 0 {
		return was, nil
	}
	was.Edits = append(slices.Clone(was.Edits), Edit{Splits: recovered})
	if was.Scale > 0 {
		return was, recovered
	}
	// The scale has been lost with the record. It is the greatest that all merged weights are multiples of.
	for _, rule := range rules {
		rule = Clone(rule)
		if w.Merge(rule, field, was, "") {
			for _, backend := range List(rule, field) {
				for w.of(backend)%scale != 0 {
					scale /= 10
				}
			}
		}
	}
	was.Scale = scale
	return was, recovered
}
