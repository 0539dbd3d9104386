package judges

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/write"
)

func TestOfTwoWorkersThatHaveCountedTheSameRequestsOnlyOneStoresThem(t *testing.T) {
	cache, indexers := kube.NewManualCache(zap.NewNop(), write.Rollout)
	stored := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", ResourceVersion: "1"}}
	stored.Status.Release = &v1alpha1.Release{ID: "r-1", Stage: v1alpha1.StageJudging}
	require.NoError(t, indexers[write.Rollout].Add(stored))
	api := fake.NewSimpleDynamicClient(runtime.NewScheme())
	api.PrependReactor("update", "*", func(action clienttesting.Action) (_ bool, _ runtime.Object, err error) {
		object := action.(clienttesting.UpdateAction).GetObject().(*unstructured.Unstructured)
		stored, err = kube.Decode[v1alpha1.Rollout](object.Object)
		require.NoError(t, err)
		return true, object, indexers[write.Rollout].Update(stored)
	})
	c := &Controller{Kube: reconcile.Kube{Client: &kube.Client{Live: cache.View, Dynamic: api}, Cache: cache, Log: zap.NewNop(), Runtime: reconcile.System{}}}
	count := func(a *attempt, requests int64) *attempt {
		a.Record.Errors.Canary.Requests += requests
		return c.store(t.Context(), a, stored)
	}

	first, second := c.resume(&stored.Status), c.resume(&stored.Status)
	assert.Same(t, first, count(first, 10))
	adopted := count(second, 12)
	assert.EqualValues(t, 10, stored.Status.Judgement.Errors.Canary.Requests)
	assert.NotSame(t, second, adopted, "it must take a new baseline")
	count(adopted, 5)
	assert.EqualValues(t, 15, count(first, 7).Record.Errors.Canary.Requests)

	stored.Status.Release.Restart = &v1alpha1.Restart{}
	assert.Nil(t, count(adopted, 5), "the first pods' evidence must not count against the second")
	assert.Nil(t, stored.Status.CurrentJudgement())
}
