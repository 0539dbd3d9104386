package e2e

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// cursorIn returns the release that a write of the Rollout's status would store.
func cursorIn(next request) *v1alpha1.Release {
	var rollout v1alpha1.Rollout
	if next.resource != "rollouts/web/status" || json.Unmarshal([]byte(next.body), &rollout) != nil {
		return nil
	}
	return rollout.Status.Release
}

func TestWithoutARouteThePodsSetTheShareAndAnAbortRemovesTheCanary(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: gracefulApp(2), noRoute: true})
	status := w.status()
	assert.EqualValues(t, 50, status.ConfirmedWeight)
	assert.Equal(t, v1alpha1.EvidencePodCount, status.Confirmation.Evidence)
	w.awaitCanaryShare(50)

	w.sluice("abort", "web")
	assert.Zero(t, w.awaitAborted().ConfirmedWeight)
	w.assertShare("web:v1", 100)
}

func TestAbortIsRefusedBetweenAnyTwoWritesOfTheHandOver(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2)})
	abort := fmt.Appendf(nil, `{"spec":{"control":{"release":%q,"abort":true}}}`, w.status().Release.ID)
	var mu sync.Mutex
	attempts := 0
	w.beforeWrites(func(next request) {
		// The TrafficRouting's tally is written a varying number of times, and changes nothing.
		if next.resource == "trafficroutings/web/status" {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if release := w.status().Release; !release.Active() || !release.Committed {
			return
		}
		attempts++
		printed, code := w.trySluice("abort", "web")
		assert.Equal(t, 1, code)
		assert.Contains(t, printed, "too late to abort it; to go back")
		_, err := api.Dynamic.Resource(write.Rollout.GroupVersionResource).Namespace(w.namespace).Patch(w.ctx, "web", types.MergePatchType, abort, metav1.PatchOptions{})
		assert.ErrorContains(t, err, "too late to abort it; to go back")
	})

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	mu.Lock()
	defer mu.Unlock()
	assert.Greater(t, attempts, 15)
}
