package control

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestOnlyAHeldDeploymentsTemplateMayChange(t *testing.T) {
	held := newWorld(t).objects()
	require.NoError(t, CheckAdopted(held.Rollout, held.Workload))
	for name, change := range map[string]func(*Objects){
		"no stable revision": func(o *Objects) { o.Rollout.Status.Stable = nil },
		"being deleted":      func(o *Objects) { o.Rollout.DeletionTimestamp = &metav1.Time{} },
		"no Deployment":      func(o *Objects) { o.Workload = nil },
		"another Rollout's":  func(o *Objects) { o.Rollout.UID = "other" },
		"lifted":             func(o *Objects) { o.Workload.Labels[v1alpha1.LabelHold] = v1alpha1.HoldLifted },
	} {
		o := newWorld(t).objects()
		change(&o)
		require.ErrorContains(t, CheckAdopted(o.Rollout, o.Workload), "has not adopted its Deployment: No worker", name)
	}
}

func TestARestartIsRefusedWhileTheTemplateIsAnAbortedOne(t *testing.T) {
	o, now := newWorld(t).objects(), time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	o.Rollout.Status.AbortedRevision, o.Rollout.Status.ObservedTemplate = "web-v4", "replaced since"
	change, err := Restart(o.Rollout, o.Workload, now)
	require.NoError(t, err)
	assert.Equal(t, "sluice restart at 2027-01-02T03:04:05Z", change.Cause)

	o.Rollout.Status.ObservedTemplate = o.Workload.Template.Digest()
	_, err = Restart(o.Rollout, o.Workload, now)
	require.ErrorContains(t, err, "a restart would release web-v4")
}
