package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
)

func TestAProxyThatLagsForLongCostsNoTemporalAction(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"the proxy catches up", "abort"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			w := adopted(t, setup{app: app(2), steps: "{weight: 25}, {pause: {}}, {weight: 50}, {pause: {}}"})
			temporal, err := box.DialTemporal(w.ctx)
			require.NoError(t, err)
			defer temporal.Close()
			w.start("web:v2")
			w.awaitPause(2)
			slow := w.proxies[0]
			slow.hold("httproutes")
			w.sluice("promote", "web")
			w.awaitLagging(v1alpha1.StageShifting, slow.Address)

			// This makes the lag an hour old. The step's timeout goes by the claim's own tally, which stays as it is.
			w.kubectl("patch", "trafficrouting", "web", "--subresource=status", "--type=merge", "-p",
				fmt.Sprintf(`{"status":{"confirmation":{"since":%q}}}`, time.Now().Add(-time.Hour).UTC().Format(metav1.RFC3339Micro)))

			// Signals, timers and activities are events in the history, and heartbeats need an activity that is running.
			id := cluster.TrafficRoutingID(activities.Key{Namespace: w.namespace, Name: "web"})
			cost := func(t require.TestingT) (events int64, running int) {
				workflow, err := temporal.DescribeWorkflow(w.ctx, id, "")
				require.NoError(t, err)
				described := workflow.RawResponse
				if running = len(described.GetPendingActivities()); described.GetPendingWorkflowTask() != nil {
					running++
				}
				return described.GetWorkflowExecutionInfo().GetHistoryLength(), running
			}
			var before int64
			w.eventually(func(t *assert.CollectT) {
				var running int
				before, running = cost(t)
				assert.Zero(t, running)
			})
			// Each of these has the dispatcher look at the TrafficRouting, as it would many times in a day.
			for look := range 3 {
				w.kubectl("annotate", "--overwrite", "trafficrouting", "web", fmt.Sprint("look=", look))
			}
			w.consistently(func() {
				events, running := cost(t)
				assert.Equal(t, before, events)
				assert.Zero(t, running)
			})

			if ending == "abort" {
				w.sluice("abort", "web")
				w.awaitLagging(v1alpha1.StageWithdrawing, slow.Address)
				slow.release()
				w.awaitAborted()
				return
			}
			slow.release()
			assert.Equal(t, v1alpha1.ResultConfirmed, w.awaitPause(4).Confirmation.Result)
		})
	}
}
