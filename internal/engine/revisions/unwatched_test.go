package revisions

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
)

var settings = reconcile.Key{Namespace: "shop", Name: "settings"}

// configMapServer is an API server with one ConfigMap, which can be deleted.
type configMapServer struct {
	stored   map[string]any
	deleted  atomic.Bool
	requests atomic.Int32
}

func (s *configMapServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/api/v1":
		_ = json.NewEncoder(w).Encode(metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: "configmaps", Kind: "ConfigMap", Namespaced: true}}})
	case s.deleted.Load():
		http.NotFound(w, r)
	default:
		_ = json.NewEncoder(w).Encode(s.stored)
	}
}

// appliedConfigMap returns the controller of a Component that has applied a ConfigMap, which is a kind that is not watched.
func appliedConfigMap(t *testing.T) (*Components, *configMapServer) {
	t.Helper()
	component := &v1alpha1.Component{ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: settings.Name, UID: "c"}}
	component.Annotations = map[string]string{v1alpha1.AnnotationUID: "c"}
	component.Spec.Workload = runtime.RawExtension{Raw: []byte(`{"apiVersion":"v1","kind":"ConfigMap"}`)}
	s := revision.Snapshot{Component: component}
	cut, err := s.NextContent()
	require.NoError(t, err)
	encoded, err := json.Marshal(cut.Write().Body)
	require.NoError(t, err)
	var fields map[string]any
	require.NoError(t, utiljson.Unmarshal(encoded, &fields))
	first, err := revision.Decode(fields)
	require.NoError(t, err)
	s.Revisions = append(s.Revisions, first)
	component.Status = s.Status(&v1alpha1.AppliedWorkload{APIVersion: "v1", Kind: "ConfigMap", Name: settings.Name, Revision: first.Name}, nil, time.Now())

	cache, indexers := kube.NewManualCache(zap.NewNop(), write.Component, write.Revision)
	require.NoError(t, indexers[write.Component].Add(component))
	require.NoError(t, indexers[write.Revision].Add(first))
	api := &configMapServer{stored: s.Desired(first.Manifest, first.Name, nil).Object}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	client, err := kube.NewClient(&rest.Config{Host: server.URL, QPS: -1}, "test")
	require.NoError(t, err)
	access := reconcile.Kube{Client: client, Cache: cache, Runtime: reconcile.System{}}
	return &Components{Store: Store{Kube: access, Limit: 10}, Kinds: []schema.GroupKind{{Kind: "ConfigMap"}}}, api
}

func TestDueMakesNoRequestForAWorkloadThatIsNotWatched(t *testing.T) {
	c, api := appliedConfigMap(t)
	due, err := c.Due(t.Context(), settings)
	require.NoError(t, err)
	assert.False(t, due.Now)
	assert.NotZero(t, due.At)
	assert.Zero(t, api.requests.Load())
}

func TestAPollMakesAComponentDueWhileItsWorkloadIsMissing(t *testing.T) {
	c, api := appliedConfigMap(t)
	for _, step := range []struct{ deleted, wantChanged bool }{{false, false}, {true, true}, {true, false}, {false, true}} {
		api.deleted.Store(step.deleted)
		changed, err := c.Poll(t.Context(), settings)
		require.NoError(t, err)
		assert.Equal(t, step.wantChanged, changed)
		due, err := c.Due(t.Context(), settings)
		require.NoError(t, err)
		assert.Equal(t, step.deleted, due.Now)
		assert.True(t, due.Poll)
	}
}
