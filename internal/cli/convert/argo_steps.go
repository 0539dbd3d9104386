package convert

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
)

func (a *argo) step(step *field, totalWeight int32) {
	if len(step.keys) > 1 {
		step.mistake = "a step takes one action; start the others with a dash of their own"
	}
	switch {
	case step.get("setWeight").present():
		a.weight(step.get("setWeight"), totalWeight)
	case step.get("pause").present():
		a.pause(step.get("pause"))
	case step.get("analysis").present():
		a.analysisStep(step.get("analysis"))
	case step.get("setCanaryScale").present():
		a.scale(step.get("setCanaryScale"))
	case step.get("setHeaderRoute").present():
		a.headerRoute(step.get("setHeaderRoute"))
	case step.get("setMirrorRoute").present():
		a.mirrorRoute(step.get("setMirrorRoute"))
	case step.get("experiment").present():
		step.get("experiment").drop("Sluice runs no experiments; use an analysis with `compare`, which measures the canary against the stable pods" + stopped)
		a.stop(step)
	default:
		// A plugin, or a step newer than this program, may be a gate.
		step.drop("Sluice has no such step; use an analysis with an http or job check" + stopped)
		a.stop(step)
	}
}

func (a *argo) weight(f *field, total int32) {
	parts := int64(f.count())
	if parts > int64(total) {
		f.mistake = fmt.Sprintf("must be at most %d", total)
	}
	percent := int32((parts*100 + int64(total) - 1) / int64(total))
	if parts*100%int64(total) != 0 {
		f.differ("weights are whole percentages, so %d of %d became %d%%", parts, total, percent)
	}
	a.add(v1alpha1.Step{Weight: &percent})
}

func (a *argo) pause(f *field) {
	f.read = true
	if duration := f.get("duration"); duration.present() {
		a.add(pause(spell(duration.duration())))
	} else {
		a.add(pause(""))
	}
}

func (a *argo) scale(f *field) {
	switch {
	case f.get("replicas").present():
		a.add(replicas(intstr.FromInt32(f.get("replicas").count())))
	case f.get("weight").present():
		a.add(replicas(intstr.FromString(fmt.Sprintf("%d%%", f.get("weight").count()))))
	default:
		f.drop("every weight step sizes the canary for its traffic; nothing to do")
		return
	}
	f.differ("a later weight still grows the canary, and it never outgrows the Deployment")
}

// headerRoute writes all routes in force each time, because a match replaces the one before.
func (a *argo) headerRoute(f *field) {
	if a.spec.Traffic == nil {
		f.drop("a match needs a route; add spec.traffic and a match step")
		return
	}
	var matches []v1alpha1.Match
	for _, item := range f.get("match").list() {
		test := valueMatch(item.require("headerName"), item.get("headerValue"))
		// For Istio any one header is enough. The Gateway API plugin asks for all.
		if len(matches) == 0 || a.routesBy(v1alpha1.KindVirtualService) {
			matches = append(matches, v1alpha1.Match{})
		}
		last := &matches[len(matches)-1]
		last.Headers = append(last.Headers, test)
	}
	routes := maps.Clone(a.headerRoutes)
	routes[f.get("name").text()] = matches
	all := []v1alpha1.Match{}
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		all = append(all, routes[name]...)
	}
	if err := vetMatch(all...); err != nil {
		f.drop("%v; write a match step"+stopped, err)
		a.stop(f)
		return
	}
	a.headerRoutes = routes
	a.add(v1alpha1.Step{Match: all})
}

func (a *argo) mirrorRoute(f *field) {
	f.get("name").text()
	matches := f.get("match").list()
	everything := func(match *field) bool { return len(match.keys) == 1 && match.get("path", "prefix").text() == "/" }
	switch {
	case a.spec.Traffic == nil:
		f.drop("a mirror needs a route; add spec.traffic and a mirror step")
	case len(matches) == 0:
		a.add(v1alpha1.Step{Mirror: &v1alpha1.Mirror{}})
	case !slices.ContainsFunc(matches, everything):
		// Widening it could have the canary repeat writes.
		f.drop("Sluice mirrors a share of all requests, not chosen ones; add `mirror: {percent: N}` if the canary may repeat any request")
	default:
		mirror := &v1alpha1.Mirror{Percent: 100}
		if percentage := f.get("percentage"); percentage.present() {
			mirror.Percent = percentage.count()
		}
		f.differ("a mirror ends at the next weight or match step")
		a.add(v1alpha1.Step{Mirror: mirror})
	}
}
