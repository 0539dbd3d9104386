package traffic_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/testing/proptest"
)

func TestAServiceThatMayFrontAGatewaySharesAHintWithIt(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b"})
	addresses := rapid.SampledFrom([]string{"10.0.0.1", "10.0.0.2", "lb.example", "a.b.svc", "b.a.svc.cluster.local", "a.a.svcx"})
	selectors := rapid.MapOfN(names, names, 0, 2)
	profiles := rapid.SampledFrom(append([]profile.Profile{{}}, profile.All...))
	proptest.Check(t, func(t *rapid.T) {
		p := profiles.Draw(t, "profile")
		gateway := &gatewayv1.Gateway{ObjectMeta: metav1.ObjectMeta{Namespace: names.Draw(t, "namespace"), Name: names.Draw(t, "name")}}
		gateway.Spec.GatewayClassName = gatewayv1.ObjectName(names.Draw(t, "class"))
		gateway.Status.Addresses = []gatewayv1.GatewayStatusAddress{{Value: addresses.Draw(t, "address")}}
		if p.PublishedIn != "" {
			gateway.Annotations = map[string]string{p.PublishedIn: "a/b,b/b"}
		}
		ofIstio := traffic.NewIstioFinder(&istio.Gateway{Selector: selectors.Draw(t, "istio")})

		for range 20 {
			service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: names.Draw(t, "in"), Name: names.Draw(t, "service"), Labels: map[string]string{}}}
			search := rapid.SampledFrom(p.Searches()).Draw(t, "search")
			for _, key := range slices.Sorted(maps.Keys(search.Labels)) {
				service.Labels[key] = rapid.SampledFrom([]string{"a", "b", search.Labels[key]}).Draw(t, "label")
			}
			service.Spec.Selector, service.Spec.ClusterIPs = selectors.Draw(t, "selector"), []string{addresses.Draw(t, "clusterIP")}
			service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: addresses.Draw(t, "ingress")}}
			shares := func(hints []traffic.Hint) bool {
				return slices.ContainsFunc(traffic.ServiceHints(service), func(hint traffic.Hint) bool { return slices.Contains(hints, hint) })
			}
			if finder := traffic.NewFinder(gateway, p); finder.MayFront(service) {
				require.True(t, shares(finder.Hints()))
				require.True(t, shares(traffic.GatewayHints(gateway)))
			}
			if ofIstio.MayFront(service) {
				require.True(t, shares(ofIstio.Hints()))
			}
		}
	})
}
