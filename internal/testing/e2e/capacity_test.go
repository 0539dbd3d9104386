package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func (w *world) makeUnready(pods ...string) { w.annotateUnready(`"true"`, pods) }
func (w *world) makeReady(pods ...string)   { w.annotateUnready("null", pods) }

func (w *world) annotateUnready(value string, pods []string) {
	for _, pod := range pods {
		w.patch(write.Pod, pod, fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, sandbox.UnreadyAnnotation, value))
	}
}

// awaitConfirmed waits until the proxies have confirmed a weight that fits.
func (w *world) awaitConfirmed(fits func(weight int32) bool) v1alpha1.RolloutStatus {
	w.Helper()
	return w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.True(t, fits(status.ConfirmedWeight), "the weight is %d: %s", status.ConfirmedWeight, status.Message)
		assert.Equal(t, v1alpha1.ResultConfirmed, status.Confirmation.Result)
	})
}

func TestAQuotasRefusalShowsAtOnceAndTheDoctorForeseesIt(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: halfway})
	w.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {pods: 5}}}")
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, w.doctor(), "ResourceQuota small has 1 left of its limit on pods, and a full set of new pods needs 4 more")
	})

	w.start("web:v2")
	w.awaitPhase(v1alpha1.PhaseProgressing, "1 of 2 ready; exceeded quota: small, requested: pods=1, used: pods=5, limited: pods=5")
	w.awaitEvents("QuotaExceeded: ")
	w.kubectl("delete", "resourcequota", "small")
	w.awaitPause(2)
}
