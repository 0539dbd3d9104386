package judges

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/write"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func TestTheControllerOfAnIngressIsFoundByItsLabelsAndAmongSeveralByItsAddress(t *testing.T) {
	cache, indexers := kube.NewManualCache(zap.NewNop(), write.Ingress, write.IngressClass, write.Service, write.EndpointSlice)
	install := func(namespace, address, pod string) {
		require.NoError(t, indexers[write.Service].Add(parse[*corev1.Service](t, `{
			metadata: {namespace: `+namespace+`, name: controller, labels: {app.kubernetes.io/name: ingress-nginx, app.kubernetes.io/component: controller}},
			spec: {ports: [{port: 80}]}, status: {loadBalancer: {ingress: [{ip: `+address+`}]}}}`)))
		require.NoError(t, indexers[write.EndpointSlice].Add(parse[*discoveryv1.EndpointSlice](t, `{
			metadata: {namespace: `+namespace+`, name: controller, labels: {kubernetes.io/service-name: controller}},
			ports: [{port: 80}], endpoints: [{addresses: [`+pod+`], targetRef: {kind: Pod, name: controller}}]}`)))
	}
	find := func(status string) (found []string) {
		route, err := ingress.Decode(parse[map[string]any](t, "{metadata: {namespace: shop, name: web}, spec: {ingressClassName: nginx}, status: {"+status+"}}"))
		require.NoError(t, err)
		require.NoError(t, indexers[write.Ingress].Add(route))
		plan, err := FindCounters(t.Context(), cache, "shop", &v1alpha1.Traffic{Service: "web", Routes: []v1alpha1.RouteRef{{Kind: v1alpha1.KindIngress, Name: "web"}}})
		require.NoError(t, err)
		for _, endpoint := range plan.Endpoints {
			found = append(found, endpoint.URL)
		}
		return append(found, plan.Gaps...)
	}
	install("public", "192.0.2.1", "10.0.0.1")
	assert.Equal(t, []string{"http://10.0.0.1:10254/metrics"}, find(""))
	install("private", "192.0.2.2", "10.0.0.2")
	assert.Contains(t, find("")[0], "cannot be discovered")
	assert.Equal(t, []string{"http://10.0.0.2:10254/metrics"}, find("loadBalancer: {ingress: [{ip: 192.0.2.2}]}"))
}
