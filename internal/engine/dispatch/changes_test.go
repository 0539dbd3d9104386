package dispatch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/cost"
)

// object is a cached object with its kind.
type object struct {
	kind write.Kind
	metav1.Object
}

// parser returns a function that makes objects of one kind from their metadata and other fields, both as the insides of YAML mappings.
func parser[T metav1.Object](kind write.Kind, decode func(map[string]any) (T, error)) func(namespace, metadata, fields string) object {
	return func(namespace, metadata, fields string) object {
		var parsed map[string]any
		if err := yaml.Unmarshal(fmt.Appendf(nil, "---\n{metadata: {namespace: %s, %s}, %s}", namespace, metadata, fields), &parsed); err != nil {
			panic(err)
		}
		decoded, err := decode(parsed)
		if err != nil {
			panic(err)
		}
		return object{kind: kind, Object: decoded}
	}
}

var (
	aRollout        = parser(write.Rollout, kube.Decode[v1alpha1.Rollout])
	aRouting        = parser(write.TrafficRouting, kube.Decode[v1alpha1.TrafficRouting])
	aProxy          = parser(write.GatewayProxy, kube.Decode[v1alpha1.GatewayProxy])
	aDataplane      = parser(write.Dataplane, kube.Decode[v1alpha1.Dataplane])
	aService        = parser(write.Service, kube.Decode[corev1.Service])
	aSlice          = parser(write.EndpointSlice, kube.Decode[discoveryv1.EndpointSlice])
	aGateway        = parser(write.Gateway, kube.Decode[gatewayv1.Gateway])
	anIstioGateway  = parser(write.IstioGateway, istio.DecodeGateway)
	anIstioResource = parser(write.ReportedVirtualService, ack.DecodeResource(write.ReportedVirtualService))
	aRoute          = parser(write.HTTPRoute, gatewayapi.DecodeHTTPRoute)
	aReport         = parser(write.Report, ack.DecodeReport)
	aConfigMap      = parser(write.ConfigMap, config.Decoder(v1alpha1.KindConfigMap))
	aPod            = parser(write.Pod, workload.DecodePod)
	aReplicaSet     = parser(write.ReplicaSet, workload.DecodeReplicaSet)
)

const (
	stalled   = `status: {phase: Stalled}`
	claimed   = `spec: {claims: [{rollout: web, service: web}]}`
	tallied   = `status: {conditions: [{type: Reconciled}]}`
	reporting = `data: {distribution-report: "reporter: a"}`
)

// leading returns a Dispatcher that leads, with some objects in its cache.
func leading(t *testing.T, objects ...object) (*Dispatcher, *queues) {
	t.Helper()
	var kinds []write.Kind
	for _, o := range objects {
		if !slices.Contains(kinds, o.kind) {
			kinds = append(kinds, o.kind)
		}
	}
	filled, indexers := kube.NewManualCache(zap.NewNop(), kinds...)
	filled.Scope.Reporters = []string{"istio-system"}
	for _, o := range objects {
		require.NoError(t, indexers[o.kind].Add(o.Object))
	}
	d, q := newDispatcherOn(t, nil, filled), newQueues()
	t.Cleanup(q.shutDown)
	d.enqueuer.current.Store(q)
	return d, q
}

func takeAll(from queue) (items []string) {
	for from.Len() > 0 {
		next, _ := from.Get()
		from.Done(next)
		items = append(items, next.controller.kind+" "+next.key.String())
	}
	return items
}

func TestWhichKeysAChangeEnqueues(t *testing.T) {
	busyRouting := aRouting("shop", "name: web", claimed)
	for name, c := range map[string]struct {
		cached       []object
		changed      object
		want, urgent []string
	}{
		"a pod reaches its Rollout through its ReplicaSet": {
			cached: []object{
				aRollout("shop", "name: web", `status: {workload: {uid: d}}`), aRollout("shop", "name: cart", `status: {workload: {uid: e}}`),
				aReplicaSet("shop", "name: web-1, labels: {sluice.dev/workload-uid: d}", `spec: {template: {}}`),
			},
			changed: aPod("shop", "name: p, ownerReferences: [{name: web-1, controller: true}]", ""),
			want:    []string{"Rollout shop/web"},
		},
		"a pod reaches the stalled Rollouts of its own namespace only": {
			cached:  []object{aRollout("shop", "name: web", stalled), aRollout("shop", "name: cart", ""), aRollout("ads", "name: web", stalled)},
			changed: aPod("shop", "name: p", ""),
			want:    []string{"Rollout shop/web"},
		},
		"a check's pod reaches its analysis": {
			cached:  []object{aRollout("shop", "name: web", `status: {workload: {uid: d}, release: {id: "1"}}`)},
			changed: aPod("shop", "name: p, labels: {sluice.dev/check-of: d}", ""),
			want:    []string{"Analysis shop/web"},
		},
		"a Rollout reaches its notices and the TrafficRouting with its claim": {
			cached:  []object{busyRouting},
			changed: aRollout("shop", "name: web", `status: {outbox: {}}`),
			want:    []string{"Rollout shop/web", "Config shop/web", "Notification shop/web", "TrafficRouting shop/web"},
		},
		"a ConfigMap reaches the Rollouts that list it": {
			cached:  []object{aRollout("shop", "name: web", `spec: {config: {configMaps: [a]}}`), aRollout("shop", "name: cart", `spec: {config: {secrets: [a]}}`)},
			changed: aConfigMap("shop", "name: a", ""),
			want:    []string{"Rollout shop/web", "Config shop/web"},
		},
		"any other ConfigMap reaches only the aborted Rollouts of its namespace": {
			cached:  []object{aRollout("shop", "name: web", `status: {abortedRevision: v2}`), aRollout("shop", "name: cart", ""), aRollout("ads", "name: web", `status: {abortedRevision: v2}`)},
			changed: aConfigMap("shop", "name: a", ""),
			want:    []string{"Rollout shop/web"},
		},
		"a copy reaches the Rollout of its workload": {
			cached:  []object{aRollout("shop", "name: r", `spec: {workloadRef: {name: web}}, status: {config: {}}`)},
			changed: aConfigMap("shop", "name: a-sluice-1, labels: {sluice.dev/config: web}, annotations: {sluice.dev/copy-of: a}", ""),
			want:    []string{"Config shop/r"},
		},
		"so does a pod that uses copies, whose ReplicaSet has gone": {
			cached:  []object{aRollout("shop", "name: r", `spec: {workloadRef: {name: web}}, status: {config: {}}`)},
			changed: aPod("shop", "name: p, labels: {sluice.dev/config: web}", ""),
			want:    []string{"Config shop/r"},
		},
		"a request to abort is urgent": {
			changed: aRollout("shop", "name: web", `spec: {control: {release: "1", abort: true}}, status: {release: {id: "1", stage: Pausing}}`),
			want:    []string{"Rollout shop/web", "Config shop/web", "Analysis shop/web"},
			urgent:  []string{"Rollout shop/web"},
		},
		"a withdrawn claim is urgent": {
			cached:  []object{aRollout("shop", "name: web", `status: {release: {id: "1", stage: Withdrawing, unwind: {reason: Requested}}}`)},
			changed: aRouting("shop", "name: web, generation: 2", `spec: {claims: [{rollout: web, state: Withdrawn}]}`),
			want:    []string{"TrafficRouting shop/web", "Rollout shop/web"},
			urgent:  []string{"TrafficRouting shop/web"},
		},
		"endpoints reach those who name their Service": {
			cached:  []object{aService("shop", "name: web", ""), aRollout("shop", "name: web", `spec: {traffic: {service: web}}`), busyRouting},
			changed: aSlice("shop", "name: web-x, labels: {kubernetes.io/service-name: web}", ""),
			want:    []string{"Rollout shop/web", "TrafficRouting shop/web"},
		},
		"an unrelated Service reaches nothing": {
			cached:  []object{busyRouting, aGateway("edge", "name: main", ""), aProxy("edge", "name: main", `spec: {gateway: main, apisix: {}}`)},
			changed: aService("edge", "name: other, labels: {app.kubernetes.io/name: traefik}", ""),
		},
		"a Service with a Gateway's label reaches all that is being confirmed": {
			cached:  []object{busyRouting, aRouting("shop", "name: idle", ""), aGateway("edge", "name: main", "")},
			changed: aService("edge", "name: proxies, labels: {gateway.networking.k8s.io/gateway-name: main}", ""),
			want:    []string{"TrafficRouting shop/web"},
		},
		"so does one with a Gateway's address": {
			cached:  []object{busyRouting, aGateway("edge", "name: main", `status: {addresses: [{value: 10.0.0.1}]}`)},
			changed: aService("other", "name: proxies", `spec: {clusterIPs: [10.0.0.1]}`),
			want:    []string{"TrafficRouting shop/web"},
		},
		"so does one that selects the pods of an Istio Gateway": {
			cached:  []object{busyRouting, anIstioGateway("edge", "name: main", `spec: {selector: {istio: ingress}}`)},
			changed: aService("other", "name: proxies", `spec: {selector: {app: a, istio: ingress}}`),
			want:    []string{"TrafficRouting shop/web"},
		},
		"so does one that a GatewayProxy names": {
			cached:  []object{busyRouting, aProxy("edge", "name: main", `spec: {instances: {service: {namespace: other, name: proxies}}}`)},
			changed: aService("other", "name: proxies", ""),
			want:    []string{"TrafficRouting shop/web", "GatewayProxy edge/main"},
		},
		"an HTTPRoute reaches the GatewayProxy that pushes it": {
			cached:  []object{aProxy("edge", "name: push", `spec: {gateway: main, apisix: {}}`), aProxy("edge", "name: probe", `spec: {gateway: main}`)},
			changed: aRoute("shop", "name: web", `spec: {parentRefs: [{namespace: edge, name: main}]}`),
			want:    []string{"GatewayProxy edge/push"},
		},
		"a report reaches every namespace with a tally": {
			cached: []object{
				busyRouting, aRouting("ads", "name: web", tallied), aRouting("idle", "name: web", ""),
				anIstioResource("mesh", "name: web", `status: {conditions: [{type: ReportersFinished}]}`), anIstioResource("idle", "name: web", ""),
			},
			changed: aReport("istio-system", "name: a", reporting),
			want:    []string{"TrafficRouting shop/web", "Distribution ads/", "Distribution mesh/"},
		},
		"a report from another namespace reaches nothing": {
			cached:  []object{busyRouting},
			changed: aReport("shop", "name: a", reporting),
		},
		"an xDS client reaches the namespaces of its Services": {
			cached:  []object{busyRouting, aRouting("ads", "name: web", claimed)},
			changed: aDataplane("clients", "name: c", `status: {subscriptions: {shop/web: null}}`),
			want:    []string{"TrafficRouting shop/web", "Distribution shop/"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, q := leading(t, c.cached...)
			// These are called one by one so that a panic fails the test.
			d.mapper.distributionChanged(c.changed.Object)
			d.mapper.gatewayChanged(c.changed.Object)
			d.mapper.configChanged(c.changed.Object)
			d.mapper.releaseChanged(c.changed.Object)
			assert.ElementsMatch(t, c.want, takeAll(q.normal))
			assert.ElementsMatch(t, c.urgent, takeAll(q.urgent))
		})
	}
}

func TestAWorkerThatDoesNotLeadStillTellsItsActivitiesOfChanges(t *testing.T) {
	d, q := leading(t)
	d.enqueuer.current.Store(nil)
	watch := d.controllers.rollouts.waiters.Watch(web)
	d.mapper.changed(aRollout("shop", "name: web", "").Object)
	assert.Len(t, watch.Changes, 1)
	assert.Zero(t, q.normal.Len())
}

func TestAChangeCostsTheSameInALargeCluster(t *testing.T) {
	type maker = func(namespace, metadata, fields string) object
	pod, service, report := aPod("shop", "name: p", ""), aService("shop", "name: web", `spec: {selector: {app: web}}`), aReport("istio-system", "name: a", reporting)
	for name, c := range map[string]struct {
		changed   object
		unrelated maker
		fields    string
	}{
		"a pod beside stalled Rollouts":           {pod, aRollout, stalled},
		"a report beside TrafficRoutings":         {report, aRouting, ""},
		"a report beside one namespace's tallies": {report, aRouting, tallied},
		"a report beside Istio's resources":       {report, anIstioResource, ""},
		"a Service beside Gateways":               {service, aGateway, ""},
		"a Service beside Istio's Gateways":       {service, anIstioGateway, `spec: {selector: {istio: ingress}}`},
		"a Service beside GatewayProxies":         {service, aProxy, `spec: {instances: {service: {name: proxies}}}`},
		"an xDS client beside releases elsewhere": {aDataplane("shop", "name: c", `status: {subscriptions: {shop/web: null}}`), aRouting, claimed},
	} {
		t.Run(name, func(t *testing.T) {
			cost.AssertFlat(t, func(unrelated int) func() {
				var objects []object
				for i := range unrelated {
					objects = append(objects, c.unrelated("other", fmt.Sprint("name: n", i), c.fields))
				}
				d, _ := leading(t, objects...)
				return func() { d.mapper.changed(c.changed.Object) }
			})
		})
	}
}
