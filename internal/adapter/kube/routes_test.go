package kube

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/cost"
)

func TestFindingARoutesRivalsCostsTheSameBesideOtherHosts(t *testing.T) {
	cost.AssertFlat(t, func(unrelated int) func() {
		cache, indexers := NewManualCache(zap.NewNop(), write.HTTPRoute)
		add := func(name, host string) {
			var object map[string]any
			require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "metadata: {namespace: shop, name: %s, uid: %[1]s}\nspec: {parentRefs: [{name: edge}], hostnames: [%s]}", name, host), &object))
			decoded, err := DecodeKind(write.HTTPRoute, object)
			require.NoError(t, err)
			require.NoError(t, indexers[write.HTTPRoute].Add(decoded))
		}
		add("web", "shop.example")
		add("api", "shop.example")
		for i := range unrelated {
			add(fmt.Sprint("other-", i), fmt.Sprint("other-", i, ".example"))
		}
		return func() {
			routes, err := cache.ReadRoutes(t.Context(), cache.View, "shop", []v1alpha1.RouteRef{{Kind: v1alpha1.KindHTTPRoute, Name: "web"}})
			require.NoError(t, err)
			require.Len(t, routes[0].Competitors(), 1)
		}
	})
}
