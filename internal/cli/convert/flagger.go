package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
)

// flagger converts one Canary.
type flagger struct {
	*draft
	analysis *field
	provider string
	interval time.Duration
	// checks are what Flagger runs at each interval, and the rest its other webhooks.
	checks, before, increase, promotion checkSet
}

// checkSet is the checks of one moment in a release.
type checkSet struct {
	checks []v1alpha1.Check
	// lost are those that could not be converted.
	lost []*field
}

func fromFlagger(d *draft) *draft {
	spec := d.get("spec")
	f := &flagger{draft: d, analysis: spec.get("analysis")}
	if !f.analysis.present() {
		f.analysis = spec.get("canaryAnalysis")
	}
	if !spec.get("targetRef").present() {
		d.mistake = "spec.targetRef is missing; if this is a patch, convert the output of `kustomize build`"
	}
	f.target(spec.get("targetRef"))
	f.routing(spec)
	if suspend := spec.get("suspend"); suspend.flag() {
		suspend.drop("Sluice has no setting that suspends all releases. Use `sluice pause` to pause one, and remove the first step when releases may go on" + stopped)
		f.stop(suspend)
	}
	if spec.get("skipAnalysis").flag() {
		f.analysis.drop("skipAnalysis is set, so the Rollout has no steps and promotes at once. To get the steps, remove skipAnalysis and convert again")
	} else if f.analysis.present() {
		f.release()
	}
	f.trackConfig(spec.get("targetRef"))
	f.plan()
	return d
}

func (f *flagger) routing(spec *field) {
	service, ingress, provider := spec.get("service"), spec.get("ingressRef"), spec.get("provider")
	name := cmp.Or(service.get("name").text(), string(f.spec.WorkloadRef.Name))
	f.split(name)
	if f.provider, _, _ = strings.Cut(provider.text(), ":"); f.provider == "" {
		switch {
		case ingress.present():
			f.provider = "nginx"
		case service.get("gatewayRefs").present():
			f.provider = "gatewayapi"
		default:
			f.provider = "istio"
		}
		spec.differ("the Canary names no provider, so %s is an assumption, for the route and for the built-in metrics. If Flagger runs with another, set spec.provider and convert again", f.provider)
	}
	switch f.provider {
	case "istio":
		f.route(v1alpha1.KindVirtualService, name)
	case "gatewayapi":
		f.route(v1alpha1.KindHTTPRoute, name)
	case "nginx":
		ingress.get("apiVersion").text()
		ingress.get("kind").text()
		f.route(v1alpha1.KindIngress, spec.require("ingressRef", "name"))
	case "traefik", "contour", "linkerd", "apisix":
		provider.drop("Sluice works with %s through the Gateway API, and does not edit the objects that Flagger made for it. Route Service %s with an HTTPRoute or a GRPCRoute", f.provider, name)
		f.needRoute(spec)
	case "kubernetes":
		provider.drop("Sluice needs a route for a blue-green release. Put an HTTPRoute, a GRPCRoute, a VirtualService or an nginx Ingress in front of Service %s", name)
		f.needRoute(spec)
	default:
		provider.drop("Sluice cannot split traffic with %.60s. Put an HTTPRoute, a GRPCRoute, a VirtualService or an nginx Ingress in front of Service %s", f.provider, name)
		f.needRoute(spec)
	}
}

func (f *flagger) release() {
	f.interval = max(cmp.Or(f.analysis.get("interval").duration(), time.Minute), 10*time.Second)
	f.metrics()
	f.webhooks()
	if len(f.before.checks) > 0 {
		f.add(replicas(intstr.FromInt32(1)))
	}
	f.pass("pre-rollout", f.before, 1)
	iterations := f.analysis.get("iterations").count()
	if f.provider == "kubernetes" {
		iterations = cmp.Or(iterations, 10)
	}
	if iterations > 0 {
		f.iterate(iterations)
	} else {
		f.shift()
	}
	f.pass("promotion", f.promotion, 1)
}

// pass adds the steps that wait for a set of checks to pass some times.
func (f *flagger) pass(purpose string, set checkSet, times int32) {
	checks := slices.Clone(set.checks)
	for i := range checks {
		checks[i].Count = times
	}
	f.analyse(f.template(purpose, checks))
	for _, lost := range set.lost {
		f.stop(lost)
	}
}

// observe stays at a step for some intervals.
func (f *flagger) observe(intervals int32) {
	if len(f.checks.checks)+len(f.checks.lost) == 0 {
		f.add(pause(spell(f.interval * time.Duration(intervals))))
	}
	f.pass("checks", f.checks, intervals)
}

// iterate converts an A/B test, or a blue-green release.
func (f *flagger) iterate(iterations int32) {
	f.add(replicas(allReplicas))
	if match := f.analysis.get("match"); len(match.list()) > 0 && f.provider != "kubernetes" {
		f.match(match)
	} else if f.provider != "kubernetes" {
		f.mirror()
	}
	f.observe(iterations)
}

func (f *flagger) mirror() bool {
	mirrors := f.analysis.get("mirror").flag()
	if mirrors && f.provider != "istio" && f.provider != "gatewayapi" {
		f.analysis.get("mirror").drop("Flagger mirrors nothing with the provider %.60s, so this had no effect. Add a mirror step if you want one", f.provider)
		return false
	}
	if mirrors {
		f.add(v1alpha1.Step{Mirror: &v1alpha1.Mirror{Percent: cmp.Or(f.analysis.get("mirrorWeight").count(), 100)}})
	}
	return mirrors
}

func (f *flagger) shift() {
	weights := f.weights()
	if len(weights) == 0 {
		f.analysis.differ("it has no stepWeight, stepWeights or iterations, so Flagger would never promote. Add weight steps" + stopped)
		f.add(replicas(intstr.FromInt32(1)))
		f.observe(1)
		f.stop(f.analysis)
		return
	}
	if match := f.analysis.get("match"); len(match.list()) > 0 && slices.Contains(matchingProviders, f.provider) {
		match.drop("without iterations, Flagger sent the canary only requests that match. Sluice's weights apply to all requests, so check that every user may see the canary, " +
			"or replace the weights by a match step" + stopped)
		f.stop(match)
	}
	if f.mirror() {
		f.observe(1)
	}
	// A weight may bring several steps with it. A few more come before and after.
	each := 2 + min(len(f.checks.lost), 1) + min(len(f.increase.checks), 1) + min(len(f.increase.lost), 1)
	room := (v1alpha1.MaxSteps - 10) / each
	stride := (len(weights) + room - 1) / room
	if stride > 1 {
		f.analysis.differ("a Rollout has at most %d steps, so one weight in %d is kept, and it lasts for that many intervals", v1alpha1.MaxSteps, stride)
	}
	for group := range slices.Chunk(weights, stride) {
		if len(f.increase.checks) > 0 && !slices.ContainsFunc(f.spec.Steps, func(s v1alpha1.Step) bool { return s.Pause == nil }) {
			// No check runs while the canary has no pod.
			f.add(replicas(intstr.FromInt32(1)))
		}
		f.pass("increase", f.increase, 1)
		f.add(v1alpha1.Step{Weight: &group[0]})
		f.observe(int32(len(group)))
	}
}

func (f *flagger) weights() (weights []int32) {
	step := f.analysis.get("stepWeight").count()
	if step == 0 {
		for _, weight := range f.analysis.get("stepWeights").list() {
			weights = append(weights, min(weight.count(), 100))
		}
		return weights
	}
	limit := min(cmp.Or(f.analysis.get("maxWeight").count(), 100), 100)
	for weight := int32(0); weight < limit; {
		weight = min(weight+min(step, 100), 100)
		weights = append(weights, weight)
	}
	if last := weights[len(weights)-1]; last > limit {
		f.analysis.get("maxWeight").differ("the last weight is %d, because Flagger too adds stepWeight until it has reached or passed maxWeight. Lower that step if you meant %d", last, limit)
	}
	return weights
}

func (f *flagger) plan() {
	name, service := f.spec.WorkloadRef.Name, f.spec.Traffic.Service
	f.migration = []string{
		fmt.Sprintf("Let Flagger finish its release. Check that Deployment %s has the same pod template as %[1]s-primary, which is not so after a failed analysis.", name),
		fmt.Sprintf("Turn spec.revertOnDeletion off, and run `kubectl delete canary %s --cascade=orphan`. Flagger owns the Services and the route, so a plain delete would delete them too.", f.meta.Name),
		fmt.Sprintf("Flagger has scaled Deployment %s to zero. Scale it to the size of %[1]s-primary, and wait until its pods are ready.", name),
		fmt.Sprintf("Make Service %s select the pods of Deployment %s, and make the route lead only to that Service. Keep both in your manifests from now on.", service, name),
		fmt.Sprintf("Delete Deployment %s-primary and its autoscaler, Services %s-primary and %[2]s-canary, and Flagger's canary Ingress or DestinationRules.", name, service),
	}
}
