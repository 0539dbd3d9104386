package gateways

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/cost"
)

var edge = reconcile.Key{Namespace: "edge", Name: "main"}

// pushing returns the controller of a cluster in which one GatewayProxy pushes to APISIX, and which has some HTTPRoutes.
func pushing(t *testing.T, routes ...string) *Controller {
	t.Helper()
	cache, indexers := kube.NewManualCache(zap.NewNop(), write.GatewayProxy, write.Gateway, write.HTTPRoute)
	meta := metav1.ObjectMeta{Namespace: edge.Namespace, Name: edge.Name}
	proxy, err := kube.Decode[v1alpha1.GatewayProxy](map[string]any{"spec": map[string]any{"gateway": edge.Name, "apisix": map[string]any{}}})
	require.NoError(t, err)
	proxy.ObjectMeta = meta
	require.NoError(t, indexers[write.GatewayProxy].Add(proxy))
	require.NoError(t, indexers[write.Gateway].Add(&gatewayv1.Gateway{ObjectMeta: meta}))
	for _, text := range routes {
		var fields map[string]any
		require.NoError(t, yaml.Unmarshal([]byte("---\n"+text), &fields))
		decoded, err := gatewayapi.DecodeHTTPRoute(fields)
		require.NoError(t, err)
		require.NoError(t, indexers[write.HTTPRoute].Add(decoded))
	}
	// The GatewayProxy has no resourceVersion, so the empty memo is current and no state is read.
	return &Controller{Kube: reconcile.Kube{Client: &kube.Client{}, Cache: cache, Runtime: reconcile.System{}}}
}

func TestALookFindsAGatewaysRoutesAndLeftoversInAnyNamespace(t *testing.T) {
	entry := `status: {parents: [{controllerName: ` + v1alpha1.ControllerName + `, parentRef: {namespace: edge, name: main}}]}`
	c := pushing(t,
		`{metadata: {namespace: shop, name: attached}, spec: {parentRefs: [{namespace: edge, name: main}]}}`,
		`{metadata: {namespace: ads, name: detached}, spec: {}, `+entry+`}`,
		`{metadata: {namespace: other, name: unrelated}, spec: {parentRefs: [{name: main}]}}`)
	s, err := c.snapshot(t.Context(), c.Cache.View, edge)
	require.NoError(t, err)
	require.Len(t, s.translation.Sources, 1)
	assert.Equal(t, "attached", s.translation.Sources[0].Name)
	require.Len(t, s.leftovers, 1)
	assert.Equal(t, "detached", s.leftovers[0].Name)
}

func TestALookCostsTheSameBesideOtherGatewaysRoutes(t *testing.T) {
	cost.AssertFlat(t, func(unrelated int) func() {
		var routes []string
		for i := range unrelated {
			routes = append(routes, fmt.Sprintf(`{metadata: {namespace: other, name: n%d}, spec: {parentRefs: [{name: theirs}]}}`, i))
		}
		c := pushing(t, routes...)
		return func() {
			_, err := c.Due(t.Context(), edge)
			require.NoError(t, err)
		}
	})
}
