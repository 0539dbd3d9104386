package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
)

func (d *Doctor) scope() kube.Scope {
	if d.worker == nil {
		return kube.Scope{}
	}
	return kube.Scope{Namespaces: d.worker.Namespaces, Reporters: d.worker.ReportNamespaces}
}

// listVisible lists the objects of all namespaces, or those of one if the user may not see more.
func listVisible[T metav1.Object](ctx context.Context, reader kube.Reader[T], namespace string) ([]T, error) {
	objects, err := reader.List(ctx, metav1.NamespaceAll, nil)
	if apierrors.IsForbidden(err) {
		return reader.List(ctx, namespace, nil)
	}
	return objects, err
}

func (d *Doctor) gateways(ctx context.Context) error {
	proxies, err := listVisible(ctx, d.Client.Live.GatewayProxies, d.Namespace)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if len(proxies) == 0 {
		d.find(OK, "There is no GatewayProxy, and most gateways need none; `sluice doctor --gateway NAME` tries a Gateway")
	}
	for _, proxy := range proxies {
		d.proxy(proxy)
	}
	return nil
}

func (d *Doctor) proxy(proxy *v1alpha1.GatewayProxy) {
	name := "GatewayProxy " + proxy.Namespace + "/" + proxy.Name
	switch available := meta.FindStatusCondition(proxy.Status.Conditions, v1alpha1.ConditionDataPlaneAvailable); {
	case available == nil:
		d.find(Warning, "%s has not been reconciled yet; check that the worker manages its namespace", name)
	case available.Status == metav1.ConditionTrue:
		d.find(OK, "%s: %s", name, available.Message)
	default:
		d.find(Failed, "%s: %s; see `kubectl -n %s describe gatewayproxy %s`", name, available.Message, proxy.Namespace, proxy.Name)
	}
}

func (d *Doctor) rollout(ctx context.Context, name string) (*v1alpha1.Rollout, error) {
	rollout, err := d.Client.Live.Rollouts.Get(ctx, d.Namespace, name)
	if rollout == nil {
		return nil, cmp.Or(err, fmt.Errorf("there is no Rollout %s in namespace %s; `sluice list -A` shows them all, and `sluice init %[1]s` prints a new one", name, d.Namespace))
	}
	switch status := rollout.Status; status.Phase {
	case "":
		d.find(Failed, "No worker has reconciled Rollout %s; check that a worker is running and manages namespace %s", name, d.Namespace)
	case v1alpha1.PhaseStalled:
		d.find(Failed, "Stalled: %s", status.Message)
	case v1alpha1.PhaseAborted:
		d.find(Warning, "%s", status.Message)
	default:
		d.find(OK, "%s: %s", status.Phase, status.Message)
	}
	for _, warning := range rollout.Status.Warnings {
		d.find(Warning, "%s", warning)
	}
	return rollout, nil
}

// traffic checks each Service that a release of the Rollout would split, with its routes.
func (d *Doctor) traffic(ctx context.Context, rollout *v1alpha1.Rollout) {
	var routing *v1alpha1.TrafficRouting
	d.run(ctx, "Evidence", func(ctx context.Context) (err error) {
		if routing, err = d.routing(ctx, rollout); routing == nil || err != nil {
			return err
		}
		return d.addProbedGateways(ctx, routing)
	})
	if routing == nil {
		if rollout.Spec.TrafficRoutingRef == "" {
			d.run(ctx, "Judge", func(ctx context.Context) error { return d.judge(ctx, rollout, nil) })
		}
		return
	}
	for _, t := range routing.Spec.Traffic {
		d.run(ctx, "Evidence", func(ctx context.Context) error { return d.evidence(ctx, routing, t, rollout.Spec.Confirm.Settle) })
		d.run(ctx, "Gateways", func(ctx context.Context) error { return d.parents(ctx, t) })
		d.run(ctx, "Judge", func(ctx context.Context) error { return d.judge(ctx, rollout, &t) })
		d.run(ctx, "Writers", func(ctx context.Context) error { return d.writers(ctx, t) })
	}
}

// routing returns the TrafficRouting that a release would use, with no Service but the Rollout's. There is none without a route.
func (d *Doctor) routing(ctx context.Context, rollout *v1alpha1.Rollout) (*v1alpha1.TrafficRouting, error) {
	switch spec := rollout.Spec; {
	case spec.Traffic != nil:
		return &v1alpha1.TrafficRouting{
			ObjectMeta: metav1.ObjectMeta{Namespace: rollout.Namespace, Name: rollout.Name},
			Spec:       v1alpha1.TrafficRoutingSpec{Traffic: []v1alpha1.Traffic{*spec.Traffic}, Evidence: spec.Confirm.Evidence},
		}, nil
	case spec.TrafficRoutingRef == "":
		d.find(Warning, "PodCount: the Rollout has no route, so the canary's share of requests follows the number of pods, and no proxy confirms it; add spec.traffic for exact weights")
		return nil, nil
	}
	routing, routingErr := d.Client.Live.Routings.Get(ctx, d.Namespace, string(rollout.Spec.TrafficRoutingRef))
	w, err := d.Client.Live.Workload(ctx, d.Namespace, state.WorkloadOf(rollout))
	if routing == nil || w == nil {
		// The Rollout has stalled on that.
		return nil, cmp.Or(routingErr, err)
	}
	routing.Spec.Traffic = slices.DeleteFunc(routing.Spec.Traffic, func(t v1alpha1.Traffic) bool {
		service, serviceErr := d.Client.Live.Services.Get(ctx, d.Namespace, string(t.Service))
		err = cmp.Or(err, serviceErr)
		return service == nil || !backend.Concerns(service, "", w)
	})
	return routing, err
}

// addProbedGateways adds the Gateways that have answered any TrafficRouting's probe, since a release would wait for those.
func (d *Doctor) addProbedGateways(ctx context.Context, routing *v1alpha1.TrafficRouting) error {
	others, err := listVisible(ctx, d.Client.Live.Routings, d.Namespace)
	for _, other := range others {
		if d.scope().Covers(other.Namespace) {
			routing.Status.ProbedGateways = append(routing.Status.ProbedGateways, traffic.ProbedGateways(other)...)
		}
	}
	return err
}

func (d *Doctor) evidence(ctx context.Context, routing *v1alpha1.TrafficRouting, t v1alpha1.Traffic, settle v1alpha1.Duration) error {
	if meshes := traffic.Meshes(t.Routes); len(meshes) > 0 && routing.Spec.Evidence != v1alpha1.PreferSettle {
		d.find(OK, "xDS: each client in mesh %s that calls Service %s would confirm each step", text.List(meshes), t.Service)
		if t.Routes = slices.DeleteFunc(slices.Clone(t.Routes), func(ref v1alpha1.RouteRef) bool { return ref.Kind == v1alpha1.KindMesh }); len(t.Routes) == 0 {
			return nil
		}
	}
	scope := d.scope()
	if !slices.ContainsFunc(t.Routes, func(ref v1alpha1.RouteRef) bool { return ref.Kind == v1alpha1.KindVirtualService }) {
		// Few people may read reports, and no other route has any.
		scope.Reporters = nil
	}
	switch tally, err := d.routesController(scope).Forecast(ctx, routing, t); {
	case err != nil:
		return err
	case tally.Result == v1alpha1.ResultConfirmed:
		d.find(OK, "%s: %s would confirm each step", tally.Evidence, map[bool]string{true: "1 proxy", false: fmt.Sprint(tally.Expected, " proxies")}[tally.Expected == 1])
	case tally.Result == v1alpha1.ResultUnverifiable:
		d.find(Warning, "Settle: each step would wait %s and verify nothing, because %s", settle, d.cause(tally))
	default:
		d.find(Failed, "A release would not get past its first step: %s", d.cause(tally))
	}
	return nil
}

// cause returns a tally's message without its counts.
func (d *Doctor) cause(tally v1alpha1.Confirmation) string {
	_, why, _ := strings.Cut(tally.Message, "; ")
	if len(d.scope().Namespaces) > 0 && (tally.Reason == traffic.ReasonNoInstances || tally.Reason == ack.ReasonNoProxies) {
		why += "; the chart's value namespaces must include the namespace of the gateway's Service"
	}
	return why
}

// parents checks the Gateways that serve some routes.
func (d *Doctor) parents(ctx context.Context, t v1alpha1.Traffic) error {
	routes, err := kube.Uncached(d.Client, d.scope()).ReadRoutes(ctx, d.Client.Live, d.Namespace, t.Routes)
	seen := map[string]bool{}
	for _, r := range routes {
		for _, parent := range r.Parents(r) {
			if parent.Namespace == "" || seen[parent.String()] {
				continue
			}
			if seen[parent.String()] = true; !d.scope().Covers(parent.Namespace) {
				d.find(Failed, "The worker cannot see Gateway %s; add %s to the chart's value namespaces", parent.NamespacedName, parent.Namespace)
			}
			proxies, listErr := d.Client.Live.GatewayProxies.List(ctx, parent.Namespace, nil)
			err = cmp.Or(err, listErr)
			for _, proxy := range proxies {
				if string(proxy.Spec.Gateway) == parent.Name {
					d.proxy(proxy)
				}
			}
		}
	}
	return err
}
