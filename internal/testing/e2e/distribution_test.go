package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// istiod returns a world for the namespace of reports, with a ready Pod for each reporter. A live
// reporter counts for every VirtualService in the cluster, so tests with one do not run in parallel.
func istiod(t *testing.T, reporters ...string) *world {
	t.Helper()
	require.NoError(t, installIstio())
	w := newWorld(t, "none")
	w.namespace = "istio-system"
	w.apply("{apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}")
	w.startPods(reporters...)
	t.Cleanup(func() { w.kubectl("delete", "pods,configmaps", "--all") })
	return w
}

// report writes a reporter's ConfigMap, which its Pod owns if it has one.
func (w *world) report(reporter, text string) {
	w.Helper()
	report := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: reporter + "-distribution", Labels: map[string]string{ack.ReportLabel: "true"}},
		Data:       map[string]string{ack.ReportKey: text},
	}
	if pod := get(w, api.Live.Pods, reporter); pod != nil {
		report.OwnerReferences = write.Pod.Controller(pod)
	}
	client := box.Client.CoreV1().ConfigMaps(w.namespace)
	_, err := client.Update(w.ctx, report, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(w.ctx, report, metav1.CreateOptions{})
	}
	require.NoError(w, err)
}

// says returns a report of 5 proxies, as Istio writes it.
func says(entries ...string) string {
	return "reporter: istiod\ndataplanecount: 5\ninprogressresources: {" + strings.Join(entries, ", ") + "}\n"
}

// acked returns an entry about a VirtualService.
func (w *world) acked(name string, generation, proxies int) string {
	return fmt.Sprintf("networking.istio.io/v1alpha3/virtualservices/%s/%s/%d: %d", w.namespace, name, generation, proxies)
}

// conditionOf returns "Status: message" of a VirtualService's condition, or nothing.
func (w *world) conditionOf(name, kind string) string {
	for _, condition := range route.List(route.Map(w.object(write.VirtualService, name), "status"), "conditions") {
		if condition["type"] == kind {
			return fmt.Sprint(condition["status"], ": ", condition["message"])
		}
	}
	return ""
}

func (w *world) awaitUpToDate(name, want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.conditionOf(name, v1alpha1.ConditionReconciled)) })
}

func TestIstiosReportsAreTalliedWithSilenceCounted(t *testing.T) {
	reports, w := istiod(t, "a", "b"), newWorld(t, "none")
	w.apply(fmt.Sprintf(virtualService, "mesh") + strings.Replace(fmt.Sprintf(virtualService, "mesh"), "name: web}", "name: unlisted}", 1) + lane("blue", "", "web"))
	w.kubectl("patch", "virtualservice", "web", "--subresource=status", "--type=merge", "-p", `{"status":{"conditions":[{"type":"Analysed","status":"True","message":"theirs"}]}}`)
	var writes atomic.Int32
	w.beforeWrites(func(next request) {
		if next.resource == "virtualservices/web/status" && writes.Add(1) == 1 {
			next.status.Store(http.StatusConflict)
		}
	})
	routing := fmt.Sprintf("sluice.dev/v1alpha1/trafficroutings/%s/blue/1: 5", w.namespace)
	reports.report("b", says())
	reports.report("a", says(w.acked("web", 1, 5), w.acked("deleted", 1, 5), routing, "not/six/parts: 1"))
	reports.report("broken", "{{{")
	w.awaitUpToDate("web", "False: 5/10 proxies up to date.")
	w.awaitReconciled("blue", "False: 5/10 proxies up to date.")
	reports.awaitEvents("MalformedReport: Skipping data.distribution-report, which is not a report", `MalformedReport: Skipping "not/six/parts"`)

	// The first finishes and drops the resource, as Istio does after a minute. The second spells its keys otherwise.
	reports.report("a", says())
	reports.report("b", "\ufeffreporter: b\r\ndataPlaneCount: 5\r\ninProgressResources:\r\n  "+w.acked("web", 1, 5)+"\r\n")
	w.awaitUpToDate("web", "True: 10/10 proxies up to date.")
	before := writes.Load()
	reports.report("b", says(w.acked("web", 1, 5)))
	w.consistently(func() { assert.Equal(t, before, writes.Load(), "no write without a change") })

	w.patch(write.VirtualService, "web", `{"spec":{"hosts":["next.example"]}}`)
	w.awaitUpToDate("web", "False: 0/10 proxies up to date.")
	assert.Equal(t, "True: Generation 2:", w.conditionOf("web", "ReportersFinished"), "the old generation is forgotten")
	reports.report("a", says(w.acked("web", 2, 5)))
	reports.kubectl("delete", "configmap", "b-distribution")
	w.awaitUpToDate("web", "True: 5/5 proxies up to date.")

	// With its Pod no longer ready, the last report goes stale.
	reports.setPodStatus("a", `{"conditions":[{"type":"Ready","status":"False"}]}`)
	w.awaitUpToDate("web", "Unknown: No running xDS server reports a proxy that uses this resource.")
	assert.Equal(t, "True: theirs", w.conditionOf("web", "Analysed"))
	assert.Empty(t, w.conditionOf("unlisted", v1alpha1.ConditionReconciled))
}

func TestAReleaseThroughSidecarsWaitsForIstiosReports(t *testing.T) {
	reports, w := istiod(t, "a", "b"), newWorld(t, "on-change")
	reports.report("a", says())
	reports.report("b", says())
	w.apply(backed("web", 1) + fmt.Sprintf(virtualService, "mesh"))
	w.adopt(setup{routes: "{kind: VirtualService, name: web}", steps: "{pause: {}}", confirm: "settle: 1ms, drain: 1ms"})
	w.start("web:v2")
	w.awaitRouting("web", v1alpha1.RoutingProgressing, "0/10 proxies confirmed")
	reports.report("a", says(w.acked("web", 2, 5)))
	reports.report("b", says(w.acked("web", 1, 5), w.acked("web", 2, 3)))
	assert.Contains(t, w.awaitLagging(v1alpha1.StageConnecting, "istio-system/b-distribution").Message, "proxies confirmed")
	w.awaitRouting("web", v1alpha1.RoutingProgressing, "8/10 proxies confirmed")

	reports.report("b", says(w.acked("web", 2, 5)))
	confirmation := w.awaitPause(1).Confirmation
	assert.Equal(t, "10/10 proxies confirmed", confirmation.Message)
	assert.Equal(t, v1alpha1.EvidenceReport, confirmation.Evidence)
	w.sluice("abort", "web", "--force")
	w.awaitAborted()
}

func TestNoReportIsLostAcrossContinueAsNewUnderAStorm(t *testing.T) {
	reports, w := istiod(t, "a", "b"), newWorld(t, "none")
	const resources = 8
	var manifests string
	for i := range resources {
		manifests += strings.Replace(fmt.Sprintf(virtualService, "mesh"), "name: web}", fmt.Sprintf("name: r%d}", i), 1)
	}
	w.apply(manifests)
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id := cluster.DistributionID(activities.Key{Namespace: w.namespace})
	runs := map[string]bool{}

	// Each round is a burst that ends on a state of its own, which must then show with no further report.
	for round := 0; len(runs) < 3; round++ {
		require.Less(t, round, 500, "the workflow never continues as new")
		for burst := 5; burst >= 0; burst-- {
			var entries []string
			for i := range resources {
				entries = append(entries, w.acked(fmt.Sprint("r", i), 1, (round+burst+i)%5))
			}
			reports.report([]string{"a", "b"}[burst%2], says(entries...))
		}
		for i := range resources {
			w.awaitUpToDate(fmt.Sprint("r", i), fmt.Sprintf("False: %d/10 proxies up to date.", (round+i)%5+(round+1+i)%5))
		}
		if runs[temporal.GetWorkflow(w.ctx, id, "").GetRunID()] = true; round == 1 {
			w.record("distribution", id, w.history(temporal, id))
		}
	}
	first := w.history(temporal, id).GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	assert.NotEmpty(t, first.GetContinuedExecutionRunId())
}
