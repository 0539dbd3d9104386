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

// argo converts one Argo Rollout.
type argo struct {
	*draft
	// preview is the Service that Argo points at the new pods.
	preview string
	// routers is the strategy's trafficRouting.
	routers *field
	// mirroring is the name of the mirror route that is in force, if one is.
	mirroring *string
	// headerRoutes are those in force at the step being converted.
	headerRoutes map[string][]v1alpha1.Match
}

func fromArgo(d *draft) *draft {
	a := &argo{draft: d, headerRoutes: map[string][]v1alpha1.Match{}}
	spec := d.get("spec")
	a.workload(spec)
	if paused := spec.get("paused"); paused.flag() {
		paused.drop("Sluice has no setting that pauses all releases. Use `sluice pause` to pause one, and remove the first step when releases may go on" + stopped)
		a.stop(paused)
	}
	switch canary, blueGreen := spec.get("strategy", "canary"), spec.get("strategy", "blueGreen"); {
	case canary.present() == blueGreen.present():
		d.mistake = "spec.strategy needs one of canary and blueGreen; if this is a patch, convert the output of `kustomize build`"
	case canary.present():
		a.canary(canary)
	default:
		a.blueGreen(blueGreen)
	}
	a.plan(spec.get("workloadRef").present())
	return d
}

func (a *argo) workload(spec *field) {
	if limit := spec.get("revisionHistoryLimit"); limit.present() {
		a.spec.RevisionHistoryLimit = new(limit.count())
	}
	if ref := spec.get("workloadRef"); ref.present() {
		a.target(ref)
		return
	}
	if !spec.get("template").present() || !spec.get("selector").present() {
		a.mistake = "spec needs a template and a selector, or a workloadRef; if this is a patch, convert the output of `kustomize build`"
	}
	a.spec.WorkloadRef = v1alpha1.WorkloadRef{Kind: "Deployment", Name: v1alpha1.ObjectName(a.meta.Name)}
	fields := map[string]any{}
	for _, name := range []string{"replicas", "selector", "template", "minReadySeconds", "progressDeadlineSeconds"} {
		if f := spec.get(name); f.present() {
			fields[name] = f.whole()
		}
	}
	a.deployment = map[string]any{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": a.meta, "spec": fields}
}

// target reads a reference to the workload, which both tools write alike.
func (d *draft) target(ref *field) {
	ref.get("apiVersion").text()
	if kind := ref.get("kind"); cmp.Or(kind.text(), "Deployment") != "Deployment" {
		kind.mistake = fmt.Sprintf("Sluice releases only Deployments; move the pod template of the %.60s into a Deployment", kind.text())
	}
	d.spec.WorkloadRef = v1alpha1.WorkloadRef{Kind: "Deployment", Name: v1alpha1.ObjectName(ref.require("name"))}
}

func (a *argo) canary(canary *field) {
	canary.read = true
	total := int32(100)
	a.routers = canary.get("trafficRouting")
	if routing := a.routers; routing.present() {
		a.split(cmp.Or(canary.get("stableService").text(), a.meta.Name))
		if !canary.get("stableService").present() {
			canary.differ("it has no stableService, so Service %s is an assumption. Correct spec.traffic.service if it is wrong", a.meta.Name)
		}
		a.routing(routing)
		a.needRoute(routing)
		total = cmp.Or(routing.get("maxTrafficWeight").count(), total)
		if delay := canary.get("scaleDownDelaySeconds"); delay.present() {
			a.spec.Confirm.Drain = seconds(delay.count())
		}
	}
	a.surge(canary)
	a.maxUnavailable(canary.get("maxUnavailable"))
	a.previewBy(canary.get("canaryService"))
	if steps := canary.get("steps"); len(steps.list()) > v1alpha1.MaxSteps {
		steps.mistake = fmt.Sprintf("a Rollout has at most %d steps; use fewer", v1alpha1.MaxSteps)
		return
	}
	var g gate
	background := canary.get("analysis")
	if background.present() {
		g = a.gate(background)
	}
	for _, step := range canary.get("steps").list() {
		// What has been lost would have watched from the first traffic on, so a person must before there is more.
		if g.partial && step.get("setWeight").present() && slices.ContainsFunc(a.spec.Steps, func(s v1alpha1.Step) bool { return s.Weight != nil }) {
			a.stop(background)
		}
		a.step(step, total)
	}
	if background.present() {
		a.spec.Analysis.Background = a.beside(background, g)
	}
}

func (a *argo) previewBy(service *field) {
	switch a.preview = service.text(); a.canaryService() {
	case "":
		service.drop("without a route, Sluice creates no Service for the canary. Add spec.traffic if you need one")
	case a.preview:
	default:
		service.drop("Sluice does not use this Service. It creates Service %s during a release, so point the clients there, or preview the canary with a match step", a.canaryService())
	}
}

func (a *argo) routing(routing *field) {
	routing.read = true
	istio := routing.get("istio")
	for _, service := range append([]*field{istio.get("virtualService")}, istio.get("virtualServices").list()...) {
		// Argo writes one in another namespace as NAME.NAMESPACE.
		name, rest, _ := strings.Cut(service.get("name").text(), ".")
		if namespace, _, _ := strings.Cut(rest, "."); namespace != "" && namespace != a.meta.Namespace {
			service.get("name").differ("Argo looked for VirtualService %[2]s in namespace %[1]s. If the Rollout is in another, add that namespace to the entry in spec.traffic.routes, and annotate the route with sluice.dev/allowed-namespaces", namespace, name)
		}
		a.route(v1alpha1.KindVirtualService, name)
	}
	nginx := routing.get("nginx")
	for _, name := range append([]*field{nginx.get("stableIngress")}, nginx.get("stableIngresses").list()...) {
		a.route(v1alpha1.KindIngress, name.text())
	}
	plugin := routing.get("plugins", gatewayPlugin)
	a.pluginRoutes(plugin, "httpRoute", v1alpha1.KindHTTPRoute)
	a.pluginRoutes(plugin, "grpcRoute", v1alpha1.KindGRPCRoute)
	if namespace := plugin.get("namespace"); namespace.text() != a.meta.Namespace {
		namespace.drop("Argo looked for the routes in namespace %s. If the Rollout is in another, add that namespace to the entries in spec.traffic.routes, and annotate the routes with sluice.dev/allowed-namespaces", namespace.text())
	}
}

func (a *argo) pluginRoutes(plugin *field, key string, kind v1alpha1.RouteKind) {
	a.route(kind, plugin.get(key).text())
	for _, item := range plugin.get(key + "s").list() {
		a.route(kind, item.require("name"))
	}
}

func (a *argo) blueGreen(strategy *field) {
	a.split(strategy.require("activeService"))
	a.needRoute(strategy.get("activeService"))
	a.previewBy(strategy.get("previewService"))
	size := allReplicas
	if count := strategy.get("previewReplicaCount"); count.present() {
		size = intstr.FromInt32(count.count())
	}
	a.add(replicas(size))
	if before := strategy.get("prePromotionAnalysis"); before.present() {
		a.analysisStep(before)
	}
	if automatic := strategy.get("autoPromotionEnabled"); automatic.present() && !automatic.flag() {
		a.add(pause(""))
	} else if wait := strategy.get("autoPromotionSeconds").count(); wait > 0 {
		a.add(pause(seconds(wait)))
	}
	if delay := strategy.get("scaleDownDelaySeconds"); delay.present() {
		a.spec.Standby = &v1alpha1.Standby{Duration: seconds(delay.count()), Replicas: allReplicas}
	}
	if after := strategy.get("postPromotionAnalysis"); after.present() {
		a.afterPromotion(after)
	}
}

func (a *argo) afterPromotion(analysis *field) {
	ref := a.beside(analysis, a.gate(analysis))
	if a.spec.Analysis.AfterPromotion = ref; ref == nil || a.spec.Standby != nil {
		return
	}
	// Argo keeps the old pods until the analysis has ended. Sluice needs a time.
	longest := time.Duration(0)
	for _, template := range a.templates {
		for _, c := range template.Spec.Checks {
			each := cmp.Or(c.Interval.Value(), time.Minute) + cmp.Or(c.Timeout.Value(), 10*time.Second)
			longest = max(longest, c.Delay.Value()+time.Duration(c.Count+c.FailureLimit)*each)
		}
	}
	a.spec.Standby = &v1alpha1.Standby{Duration: spell(longest.Truncate(time.Minute) + 10*time.Minute), Replicas: allReplicas}
	analysis.differ("this analysis ends when the old pods are deleted, after %s. Raise spec.standby.duration if it needs longer", a.spec.Standby.Duration)
}

func (a *argo) plan(referenced bool) {
	name := a.spec.WorkloadRef.Name
	first := fmt.Sprintf("Apply only Deployment %s, with as many replicas as Argo runs now, and wait until its pods are ready.", name)
	if referenced {
		first = fmt.Sprintf("Set spec.workloadRef.scaleDown to never, scale Deployment %s to as many replicas as Argo runs now, and wait until its pods are ready.", name)
	}
	a.migration = []string{
		"Let Argo finish its release, so that the pod template is the one that serves. Otherwise an aborted template would be rolled out with no steps.",
		first,
		"Set the Argo Rollout's spec.strategy to `canary: {}`, and check that no Service still selects rollouts-pod-template-hash.",
	}
	if t := a.spec.Traffic; t != nil {
		a.migration = append(a.migration, fmt.Sprintf(
			"Make the routes lead only to Service %s, with no canary backend or canary subset. Then delete Argo's canary Ingress, and its canary or preview Service.", t.Service))
	}
	a.migration = append(a.migration, fmt.Sprintf(
		"Point any autoscaler at Deployment %s, run `kubectl delete rollouts.argoproj.io %s`, and wait until its pods have been deleted.", name, a.meta.Name))
}
