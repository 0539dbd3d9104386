package convert

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
)

var (
	// exclusiveActions are those of which Argo allows only one in a step. The others may join any of them.
	exclusiveActions = []string{"setWeight", "pause", "experiment", "analysis"}
	otherActions     = []string{"setCanaryScale", "setHeaderRoute", "setMirrorRoute"}
)

// step converts one of Argo's steps. Argo starts all its actions at once, so a pause or an analysis sees the
// pods and the routes of its own step. Here the pods come first, then the routes, and then whatever waits.
func (a *argo) step(step *field, totalWeight int32) {
	actions := slices.DeleteFunc(step.names(), func(name string) bool { return !step.get(name).present() })
	if exclusive := slices.DeleteFunc(slices.Clone(actions), func(name string) bool { return !slices.Contains(exclusiveActions, name) }); len(exclusive) > 1 {
		step.mistake = fmt.Sprintf("Argo does not allow %s and %s in one step; give each a step of its own", exclusive[0], exclusive[1])
	}
	if len(actions) == 0 && step.mistake == "" {
		step.mistake = "this step has no action; to wait for promotion, write `pause: {}`"
	}
	if scale := step.get("setCanaryScale"); scale.present() {
		a.scale(scale)
	}
	a.reroute(step, totalWeight)
	a.wait(step)
	for _, name := range actions {
		if !slices.Contains(exclusiveActions, name) && !slices.Contains(otherActions, name) {
			// A plugin, or an action that is newer than this program, may be a gate.
			step.get(name).drop("Sluice has no such step. Use an analysis with an http or job check" + stopped)
			a.stop(step.get(name))
		}
	}
}

// reroute converts the actions that change the routes. The mirror is last, because a weight or a match would end it.
func (a *argo) reroute(step *field, totalWeight int32) {
	var change v1alpha1.Step
	var lost bool
	if weight := step.get("setWeight"); weight.present() {
		change.Weight = new(a.weight(weight, totalWeight))
	}
	header := step.get("setHeaderRoute")
	if header.present() {
		change.Match, lost = a.headerRoute(header)
	}
	if change.Weight != nil || change.Match != nil {
		a.add(change)
		a.mirroring = nil
	}
	if mirror := step.get("setMirrorRoute"); mirror.present() {
		a.mirrorRoute(mirror)
	}
	if lost {
		a.stop(header)
	}
}

func (a *argo) wait(step *field) {
	if f := step.get("pause"); f.present() {
		a.pause(f)
	}
	if f := step.get("analysis"); f.present() {
		if step.get("setCanaryScale").present() {
			step.differ("Argo ends a step with setCanaryScale as soon as the pods are ready, and cancels its analysis. Sluice waits until the analysis has passed")
		}
		a.analysisStep(f)
	}
	if f := step.get("experiment"); f.present() {
		f.drop("Sluice runs no experiments. Use an analysis with `compare`, which measures the canary against the stable pods" + stopped)
		a.stop(f)
	}
}

func (a *argo) weight(f *field, total int32) int32 {
	parts := int64(f.count())
	if parts > int64(total) {
		f.mistake = fmt.Sprintf("must be at most %d", total)
	}
	percent := int32((parts*100 + int64(total) - 1) / int64(total))
	if parts*100%int64(total) != 0 {
		f.differ("weights are whole percentages, so %d of %d became %d%%", parts, total, percent)
	}
	return percent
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
	switch byWeight := f.get("matchTrafficWeight").flag(); {
	case !byWeight && f.get("replicas").present():
		a.add(replicas(intstr.FromInt32(f.get("replicas").count())))
	case !byWeight && f.get("weight").present():
		a.add(replicas(intstr.FromString(fmt.Sprintf("%d%%", f.get("weight").count()))))
	case a.spec.Traffic != nil && slices.ContainsFunc(a.spec.Steps, func(s v1alpha1.Step) bool { return s.Replicas != nil }):
		f.whole()
		a.add(replicas(intstr.FromInt32(0)))
		f.differ("this became `replicas: 0`, which ends the earlier replicas step. The canary keeps the pods that its weight needs")
		return
	default:
		f.drop("every weight step already scales the canary for its traffic, so there is nothing to do")
		return
	}
	f.differ("the canary gets more pods than this if its weight needs them. It always has at least one, and never more than the Deployment")
	a.noteSurge(f)
}

func (a *argo) mirrorRoute(f *field) {
	name, matches := f.get("name").text(), f.get("match").list()
	everything := func(match *field) bool { return len(match.keys) == 1 && match.get("path", "prefix").text() == "/" }
	otherPlugin := slices.ContainsFunc(a.routers.get("plugins").names(), func(plugin string) bool { return plugin != gatewayPlugin })
	switch {
	case a.spec.Traffic == nil:
		f.drop("a mirror needs a route. Add spec.traffic and a mirror step")
	case !a.routers.get("istio").present() && !otherPlugin:
		f.drop("Argo mirrors nothing with this router, so this had no effect. Add a mirror step if you want one")
	case len(matches) == 0:
		a.endMirror(name)
	case !slices.ContainsFunc(matches, everything):
		// To mirror more requests could make the canary repeat writes.
		f.drop("Sluice mirrors a share of all requests, not chosen ones. Add `mirror: {percent: N}` if it is safe for the canary to repeat any request")
		a.endMirror(name)
	default:
		mirror := &v1alpha1.Mirror{Percent: 100}
		if percentage := f.get("percentage"); percentage.present() {
			mirror.Percent = percentage.count()
		}
		f.differ("a mirror ends at the next weight, match or mirror step. Repeat it after that step if it should go on")
		a.noteSurge(f)
		a.add(v1alpha1.Step{Mirror: mirror})
		a.mirroring = &name
	}
}

func (a *argo) endMirror(name string) {
	if a.mirroring != nil && *a.mirroring == name {
		a.add(v1alpha1.Step{Mirror: &v1alpha1.Mirror{}})
		a.mirroring = nil
	}
}
