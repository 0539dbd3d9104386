package fleet

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// policy returns the manifest of a ReleasePolicy that covers the test's namespace.
func (w *world) policy(name, fields string) string {
	return fmt.Sprintf("\n---\n{apiVersion: sluice.dev/v1alpha1, kind: ReleasePolicy, metadata: {name: %s-%s}, spec: {namespaceSelector: {matchLabels: {test: %[1]s}}, %[3]s}}\n", w.namespace, name, fields)
}

// adopt gives some applications with no route a Rollout that says nothing else, in the cluster eu.
func (w *world) adopt(manifests string, apps ...string) {
	w.Helper()
	for _, app := range apps {
		manifests += sandbox.Deployment(app, "app:v1", 1) + fmt.Sprintf("---\n{apiVersion: sluice.dev/v1alpha1, kind: Rollout, metadata: {name: %[1]s}, spec: {workloadRef: {name: %[1]s}}}\n", app)
	}
	w.apply("eu", manifests)
	for _, app := range apps {
		w.awaitMember("eu", app, v1alpha1.PhaseHealthy, "is stable")
	}
}

// operator returns the flag that makes the CLI act as a service account with the chart's role sluice-operator.
func (w *world) operator() string {
	w.kubectl("eu", "create", "serviceaccount", "dev")
	w.kubectl("eu", "create", "rolebinding", "dev", "--clusterrole=sluice-operator", "--serviceaccount="+w.namespace+":dev")
	kubeconfig, err := clusters.Cluster("eu").KubeconfigOf(w.ctx, w.namespace, "dev")
	require.NoError(w, err)
	return "--kubeconfig=" + filepath.Clean(kubeconfig)
}

func TestAFreezeDelaysOnlyAStartAndAnOverrideTakesARightAndAReason(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.adopt(w.policy("freeze", `freezes: [{from: "2020-01-01T00:00:00Z", to: "2100-01-01T00:00:00Z", reason: holidays}], defaults: {confirm: {drain: 0s, timeout: 7m}}`), "web")
	dev := w.operator()
	w.sluiceIn("eu", dev, "start", "web", "--image", "app:v2")
	w.awaitMember("eu", "web", v1alpha1.PhasePaused, "web-v2 waits until 2100-01-01T00:00:00Z, because ReleasePolicy "+w.namespace+"-freeze has a freeze: holidays")
	w.awaitMetric("eu", `sluice_rollout_waiting{namespace=%[1]q,policy="%[1]s-freeze",rollout="web"} 1`)
	assert.Equal(t, "1", w.kubectl("eu", "get", "replicasets", "-o", "jsonpath={.items[*].spec.replicas}"), "no pod has been made")
	assert.Contains(t, w.sluiceIn("eu", "status", "web", "-o", "yaml"), "timeout: 7m")
	doctor, _ := w.trySluice("eu", "doctor", "web")
	assert.Contains(t, doctor, "has a freeze (holidays), so no release starts until 2100")

	printed, code := w.trySluice("eu", dev, "promote", "web", "--override", "--reason", "urgent")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "may not override a ReleasePolicy")
	w.kubectl("eu", "create", "clusterrolebinding", w.namespace, "--clusterrole=sluice-overrider", "--serviceaccount="+w.namespace+":dev")
	_, code = w.trySluice("eu", dev, "promote", "web", "--override")
	assert.Equal(t, 2, code)
	_, err := clusters.Cluster("eu").Kubectl(w.ctx, "", "-n", w.namespace, "patch", "rollout", "web", "--type=merge", "-p",
		`{"spec": {"control": {"release": "none", "log": [{"action": "Override", "release": "x", "by": "admin", "at": "2030-01-01T00:00:00.000000Z"}]}}}`)
	assert.ErrorContains(t, err, "must say who makes it, and why")
	assert.Equal(t, v1alpha1.PhasePaused, w.member("eu", "web").Phase)

	w.eventually(func(t *assert.CollectT) {
		// The API server takes a moment to learn of the binding.
		printed, code := w.trySluice("eu", dev, "promote", "web", "--override", "--reason", "security fix")
		assert.Zero(t, code, printed)
	})
	w.awaitMember("eu", "web", v1alpha1.PhaseHealthy, "web-v2 is stable")
	assert.Regexp(t, `:dev +let web-v2 start despite the ReleasePolicies +security fix`, w.sluiceIn("eu", "history", "web"))

	w.sluiceIn("eu", dev, "start", "web", "--image", "app:v3")
	w.awaitMember("eu", "web", v1alpha1.PhasePaused, "web-v3 waits until 2100")
	w.sluiceIn("eu", dev, "undo", "web", "--to", "web-v1")
	w.awaitMember("eu", "web", v1alpha1.PhaseHealthy, "web-v1 is stable")

	w.apply("eu", w.policy("freeze", `windows: [{from: "09:00", to: "17:00", zone: Europe/Berln}]`))
	w.kubectl("eu", "wait", "--for=condition=Stalled", "releasepolicy/"+w.namespace+"-freeze", "--timeout=2m")
	w.sluiceIn("eu", dev, "start", "web", "--image", "app:v4")
	w.awaitMember("eu", "web", v1alpha1.PhaseStalled, `spec.windows[0].zone is corrected: "Europe/Berln" is not a time zone`)
	w.kubectl("eu", "delete", "releasepolicy", w.namespace+"-freeze")
	w.awaitMember("eu", "web", v1alpha1.PhaseHealthy, "web-v4 is stable")
}

func TestACapHoldsAcrossWorkersAndCrashesAndServesTheFirstToCome(t *testing.T) {
	w := newWorld(t)
	apps := []string{"d", "c", "b", "a"}
	w.adopt(w.policy("cap", "maxConcurrent: 1, defaults: {steps: [{pause: {}}], confirm: {drain: 0s}}"), apps...)
	eu := clusters.Cluster("eu")
	first := eu.Worker
	require.NoError(t, eu.RestartWorker(w.ctx))
	defer first.Kill()
	for i, app := range apps {
		w.kubectl("eu", "set", "image", "deployment/"+app, "app=app:v2")
		if i == 0 {
			w.awaitMember("eu", app, v1alpha1.PhasePaused, "until `sluice promote")
		} else {
			w.awaitMember("eu", app, v1alpha1.PhasePaused, "waits for its turn, because ReleasePolicy "+w.namespace+"-cap allows 1 release at a time")
		}
	}
	var lastEnd time.Time
	for i, app := range apps {
		w.awaitMember("eu", app, v1alpha1.PhasePaused, "until `sluice promote")
		for _, later := range apps[i+1:] {
			assert.Nil(t, w.member("eu", later).Release, "%s has started beside %s", later, app)
		}
		assert.False(t, w.member("eu", app).Release.StartedAt.Time.Before(lastEnd.Truncate(time.Second)))
		w.sluiceIn("eu", "promote", app)
		if i == 1 {
			first.Kill()
		}
		w.awaitMember("eu", app, v1alpha1.PhaseHealthy, app+"-v2 is stable")
		lastEnd = w.succeededAt("eu", app)[0]
	}
	w.eventually(func(t *assert.CollectT) {
		policy, err := apis["eu"].Live.ReleasePolicies.Get(w.ctx, "", w.namespace+"-cap")
		require.NoError(t, err)
		assert.Empty(t, policy.Status.Admitted)
	})

	temporal, err := eu.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	runs, err := sandbox.Histories(w.ctx, temporal, "eu/releasequeue")
	require.NoError(t, err)
	require.NoError(t, sandbox.RecordHistory("releasequeue", "eu/releasequeue", runs[0]))
}
