package routes

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/cost"
)

func TestFindingAGatewaysServiceCostsTheSameBesideOtherServices(t *testing.T) {
	cost.AssertFlat(t, func(unrelated int) func() {
		cache, indexers := kube.NewManualCache(zap.NewNop(), write.Gateway, write.Service)
		gateway := &gatewayv1.Gateway{ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: "main"}}
		gateway.Spec.Listeners = []gatewayv1.Listener{{Port: 80, Protocol: gatewayv1.HTTPProtocolType}}
		require.NoError(t, indexers[write.Gateway].Add(gateway))
		add := func(namespace, name string) {
			require.NoError(t, indexers[write.Service].Add(&corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"gateway.networking.k8s.io/gateway-name": "main"}},
				Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
			}))
		}
		add("edge", "proxies")
		for i := range unrelated {
			add(fmt.Sprint("team-", i), "proxies")
		}
		name := route.ParentKey{Kind: write.Gateway, NamespacedName: types.NamespacedName{Namespace: "edge", Name: "main"}}
		return func() {
			found, err := FindGateway(t.Context(), cache, cache.View, name)
			require.NoError(t, err)
			require.Len(t, found.Services, 1)
			require.Equal(t, "edge", found.Services[0].Service.Namespace)
		}
	})
}
