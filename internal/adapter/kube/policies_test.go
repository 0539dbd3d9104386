package kube

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"sluice.dev/sluice/internal/plan/write"
)

func TestAPolicyIsReadInTheNewestVersionThatIsServed(t *testing.T) {
	for _, served := range [][]string{{"v1"}, {"v1alpha3"}, {"v1", "v1alpha3"}} {
		lists := map[schema.GroupVersionResource]string{}
		newView(func(kind write.Kind, _ decoder) store {
			lists[kind.GroupVersionResource] = "List"
			return nil
		})
		api := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists)
		api.PrependReactor("list", "backendtlspolicies", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if !slices.Contains(served, action.GetResource().Version) {
				return true, nil, apierrors.NewNotFound(action.GetResource().GroupResource(), "")
			}
			assert.Equal(t, served[0], action.GetResource().Version, "an older version is not even asked for")
			return true, &unstructured.UnstructuredList{Items: []unstructured.Unstructured{{Object: map[string]any{
				"metadata": map[string]any{"namespace": "shop", "name": "tls"},
				"spec":     map[string]any{"targetRefs": []any{map[string]any{"kind": "Service", "name": "web"}}},
			}}}}, nil
		})
		c := NewCache(&Client{Dynamic: api, metadata: metadatafake.NewSimpleMetadataClient(runtime.NewScheme())}, Scope{}, zap.NewNop())
		t.Run(served[0], func(t *testing.T) {
			require.NoError(t, c.Start(t.Context()))
			found := c.FindPolicies(Naming(write.Service, "shop", "web"))
			require.Len(t, found, 1)
			assert.Equal(t, served[0], found[0].Kind.Version)
		})
	}
}
