package e2e

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestHelmReleasesAConfigMapLikeCode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.counters = true
	w.apply(box.Gateway())
	w.listProxies(w.startProxy())
	application := strings.Replace(usingConfig(app(2)), "  replicas: 2\n", "", 1) + levelConfig("{{ .Values.level }}")
	c := w.newChart(setup{app: application, steps: "{weight: 50}", more: listsConfig}.manifests("web:v1"))
	upgrade := func(image, level string) error {
		return c.upgrade(image, "--set", "level="+level, "--install", "--wait")
	}
	require.NoError(t, upgrade("web:v1", "first"))
	c.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
	c.awaitLevels(map[string]int{"first": 1})
	c.awaitServing()

	failure := upgrade("web:v1", "broken")
	require.ErrorContains(t, failure, "web-v3 was aborted")
	assert.Contains(t, failure.Error(), "web-v2 serves until you change ConfigMap web or run")
	assert.NotContains(t, failure.Error(), "Deployment/", "Helm must not wait for the paused Deployment until its timeout")
	c.assertEnded(v1alpha1.PhaseAborted, "web-v2")
	aborted := c.status().Release
	assert.Equal(t, v1alpha1.UnwindTripwire, aborted.Unwind.Reason)
	c.scale(3)
	c.awaitLevels(map[string]int{"first": 3})

	require.NoError(t, upgrade("web:v2", "second"))
	c.assertEnded(v1alpha1.PhaseHealthy, "web-v4")
	assert.EqualValues(t, 3, c.status().Release.Number, "the ConfigMap and the image make one release")
	c.awaitLevels(map[string]int{"second": 3})
	assert.Contains(t, c.sluice("history", "web"), "ConfigMap web: LEVEL changed")
	assert.Regexp(t, `(?s)\+ +image: web:v2.*--- web-v2: ConfigMap web, key LEVEL\n.*\n-first\n\+second`, c.sluice("diff", "web", "2", "4"))

	c.sluice("undo", "web", "--watch")
	c.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
	c.awaitLevels(map[string]int{"first": 3})
	assert.Contains(t, c.sluice("status", "web"), "pods get an earlier content of ConfigMap web")
	require.NoError(t, upgrade("web:v1", "second"), "Helm meets no conflict after an undo")
	c.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
	c.eventually(func(t *assert.CollectT) { assert.False(t, c.deployment().Paused) })
	require.NoError(t, upgrade("web:v3", "second"))
	c.assertEnded(v1alpha1.PhaseHealthy, "web-v5")
	c.awaitLevels(map[string]int{"second": 3})
	assert.Len(t, c.configCopies(), 3, "Helm has pruned no copy")

	responses := c.stopLoad()
	c.assertEachRevisionKeepsItsConfig(responses)
	failed := slices.DeleteFunc(responses, func(r sandbox.Response) bool { return r.Status == http.StatusOK })
	require.NotEmpty(t, failed)
	for _, response := range failed {
		require.Contains(t, response.Pod, aborted.To.PodTemplateHash, "only the canary has had the bad content")
	}
	id := cluster.ConfigID(reconcile.Key{Namespace: w.namespace, Name: "web"})
	c.record("config", id, c.history(c.temporal(), id))
}

// everyReference is a Deployment that uses ConfigMaps and Secrets in every way. The Rollout lists all but ConfigMap live.
const everyReference = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      volumes:
      - {name: files, configMap: {name: web}}
      - {name: keys, secret: {secretName: db}}
      - {name: later, configMap: {name: later, optional: true}}
      - {name: live, configMap: {name: live}}
      - {name: mixed, projected: {sources: [{configMap: {name: web}}, {secret: {name: db}}]}}
      initContainers:
      - {name: init, image: "init:v1", envFrom: [{secretRef: {name: db}}], env: [{name: A, valueFrom: {configMapKeyRef: {name: web, key: LEVEL}}}]}
      containers:
      - name: app
        image: "web:v1"
        envFrom: [{configMapRef: {name: web}}]
        env: [{name: PLAIN, value: plain}, {name: B, valueFrom: {secretKeyRef: {name: db, key: password}}}]
`

// versionOfAll returns the ConfigMaps and the Secret of everyReference, with a word in each value. The Secret's value must be withheld.
func versionOfAll(word string) string {
	return strings.NewReplacer("WORD", word, "BLOB", base64.StdEncoding.EncodeToString([]byte("\xff"+word))).Replace(`
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {LEVEL: WORD}, binaryData: {blob: BLOB}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: live}, data: {now: WORD}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, type: kubernetes.io/basic-auth, stringData: {username: shop, password: zq7 WORD}}
`)
}

// readByAll is what a pod of everyReference reads.
func readByAll(word, live string) url.Values {
	values := url.Values{"live/now": {live}}
	for value, keys := range map[string][]string{
		word: {"files/LEVEL", "mixed/LEVEL", "init/A", "app/LEVEL"}, "\xff" + word: {"files/blob", "mixed/blob"},
		"zq7 " + word: {"keys/password", "mixed/password", "init/password", "app/B"}, "shop": {"keys/username", "mixed/username", "init/username"},
	} {
		for _, key := range keys {
			values.Set(key, value)
		}
	}
	return values
}

func TestEveryKindOfReferenceGetsItsOwnSidesContentAndNoSecretGetsOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	require.NoError(t, w.tryApply(everyReference+versionOfAll("old")+rollout("web", setup{noRoute: true, steps: halfway, more: "config: {configMaps: [web, later], secrets: [db]}"})))
	w.awaitConfigReleased("web-v2")

	require.NoError(t, w.tryApply(versionOfAll("new")+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: later}, data: {key: here}}"))
	w.sluice("status", "web", "--until", "Paused")
	require.Equal(t, "web-v3", w.status().Release.To.Revision, "the watch waits for the release of the edit")
	w.scale(2)
	canary := readByAll("new", "new")
	canary.Set("later/key", "here")
	w.eventually(func(t *assert.CollectT) {
		assert.ElementsMatch(t, []url.Values{readByAll("old", "old"), readByAll("old", "new"), canary, canary}, w.configs("web"))
	})

	shown := w.sluice("diff", "web", "2", "3") + w.sluice("history", "web") + w.sluice("history", "web", "-o", "json")
	for _, line := range []string{"Secret db: key password changed", "ConfigMap web: key blob changed", "ConfigMap later: created", "+here", "Secret db: password changed"} {
		assert.Contains(t, shown, line)
	}
	secretCopy := w.copyInTemplate(v1alpha1.KindSecret, "db")
	assert.Equal(t, "true Opaque", w.kubectl("get", "secret", secretCopy, "-o", "jsonpath={.immutable} {.type}"))
	id := cluster.ConfigID(reconcile.Key{Namespace: w.namespace, Name: "web"})
	shown += w.history(w.temporal(), id).String() + w.kubectl("get", "deployments,replicasets,pods,controllerrevisions", "-o", "json") +
		w.kubectl("get", "secret", secretCopy, "-o", "jsonpath={.metadata}")
	w.assertWithheld(shown)
	assert.NotContains(t, shown, base64.StdEncoding.EncodeToString([]byte("zq7 new")))

	w.kubectl("delete", "secret", secretCopy)
	w.awaitEvents("ConfigCopyRestored: Secret " + secretCopy + " had been deleted")
	assert.Contains(t, w.configCopies(), "secret/"+secretCopy)
	w.sluice("abort", "web")
	assert.Contains(t, strings.Join(w.awaitAborted().Warnings, "\n"), "Somebody has written ConfigMap live since web-v2 passed")

	// Every UID is new after a restore, and the Secret must not look changed.
	r := w.restore("on-change", velerosOrder)
	assert.Equal(t, "web-v3", r.awaitAborted().AbortedRevision)
	assert.Equal(t, w.configCopies(), r.configCopies())
	r.kubectl("delete", "deployment", "web")
	r.eventually(func(t *assert.CollectT) { assert.Empty(t, r.configCopies()) })
}

func TestNoToolSeesDriftInVersionedConfigAndARemovalRestartsNoPod(t *testing.T) {
	t.Parallel()
	k := kustomization{world: newWorld(t, "on-change")}
	// The tools remove the template's last annotation, which must not take Sluice's with it.
	annotated := strings.Replace(usingConfig(sandbox.Deployment("web", "web:v1", 1)), "metadata: {labels: {app: web}}", "metadata: {labels: {app: web}, annotations: {note: x}}", 1)
	manifests := func(deployment, level string) string {
		return levelConfig(level) + deployment + rollout("web", setup{noRoute: true, more: listsConfig + "\n  revisionHistoryLimit: 0"})
	}
	require.NoError(t, k.reconcileAndWait(manifests(annotated, "first")))
	k.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
	second := manifests(usingConfig(sandbox.Deployment("web", "web:v1", 1)), "second")
	require.NoError(t, k.reconcileAndWait(second))
	k.assertEnded(v1alpha1.PhaseHealthy, "web-v3")
	k.eventually(func(t *assert.CollectT) {
		assert.Equal(t, []string{"configmap/" + k.copyInTemplate(v1alpha1.KindConfigMap, "web")}, k.configCopies(), "the first copy goes with its revision and its pod")
	})
	changes, err := k.reconcile(second)
	require.NoError(t, err)
	assert.NotContains(t, changes, "configured")
	stamped := k.deployment().Template
	for _, command := range waysToApply {
		_, err := k.tryKubectl(second, slices.Concat(command, []string{"-f", "-"})...)
		require.NoError(t, err)
		d := k.deployment()
		require.True(t, stamped.Equal(d.Template) && !d.Paused && len(d.SeenConfig()) == 1, "after kubectl %s", command)
	}
	assert.JSONEq(t, `{"sluice.dev/config":"web"}`, k.kubectl("get", "configmap", k.copyInTemplate(v1alpha1.KindConfigMap, "web"), "-o", "jsonpath={.metadata.labels}"),
		"a copy has no label by which a tool would prune it")

	pods := k.awaitPods("", 1)
	k.kubectl("delete", "rollout", "web")
	k.consistently(func() { assert.Equal(t, pods, k.pods("")) })
	assert.False(t, k.deployment().Paused)
	k.patch(write.ConfigMap, "web", `{"data":{"LEVEL":"third"}}`)
	k.scale(2)
	k.awaitLevels(map[string]int{"second": 1, "third": 1})
}

func TestTwoWorkloadsReleaseASharedConfigMapIndependently(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(levelConfig("first") + usingConfig(sandbox.Deployment("web", "web:v1", 1)) + component("api", usingConfig(sandbox.Deployment("api", "api:v1", 1))))
	w.awaitSettled()
	proposed, err := box.Command(w.ctx, "sluice", "-n", w.namespace, "init", "web").Output()
	require.NoError(t, err)
	w.apply(string(proposed) + strings.Replace(rollout("api", setup{noRoute: true, more: listsConfig}), "name: web}", "name: api}", 1))
	w.awaitConfigReleased("web-v2")
	w.awaitPhaseOf("api", v1alpha1.PhaseHealthy, "api-v2 is stable")

	w.patch(write.ConfigMap, "web", `{"data":{"LEVEL":"second"}}`)
	w.awaitPhaseOf("api", v1alpha1.PhaseHealthy, "api-v3 is stable")
	w.awaitLevelsOf("api", map[string]int{"second": 1})
	w.awaitPause(2)
	w.sluice("abort", "web")
	w.awaitAborted()
	// Only the other workload's copy still has the stable content.
	stable := get(w, api.Live.Revisions, "web-v2").Template.Copies.Sorted()[0].Copy().Name
	w.kubectl("delete", "configmap", stable)
	w.awaitEvents("ConfigCopyRestored: ConfigMap " + stable + " had been deleted, and has been copied from ConfigMap web-sluice-")
	w.kubectl("delete", "rollout", "web")
	w.awaitEvents("LeftPaused: Rollout web no longer manages the Deployment, but has left it paused because the content of ConfigMap web has not passed")
	w.scale(2)
	w.awaitLevels(map[string]int{"first": 2})

	// A Component's undo brings the content back too.
	w.sluice("undo", "api", "--watch")
	w.awaitLevelsOf("api", map[string]int{"first": 1})
	w.kubectl("delete", "configmap", "web")
	w.awaitPhaseOf("api", v1alpha1.PhaseStalled, "ConfigMap web does not exist; create it, or remove it from spec.config.configMaps")
}

func TestThePolicyOnlyAddsAVersionToANameThatAPodHasAlready(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	const pod = `
apiVersion: v1
kind: Pod
metadata: {name: p, labels: {LABEL: web}, annotations: {sluice.dev/config-copies: "STAMP"}}
spec:
  automountServiceAccountToken: false
  imagePullSecrets: [{name: web}]
  volumes: [{name: a, configMap: {name: web}}, {name: b, secret: {secretName: web}}, {name: c, configMap: {name: "x,serviceAccountName=configmap/web"}}]
  containers: [{name: app, image: web}]`
	const others = " x,serviceAccountName=configmap/web web"
	admit := func(label, stamp string) string {
		return w.create(strings.NewReplacer("LABEL", label, "STAMP", stamp).Replace(pod), "--dry-run=server",
			"-o", "jsonpath={.spec.volumes[0].configMap.name} {.spec.volumes[1].secret.secretName} {.spec.volumes[2].configMap.name} {.spec.imagePullSecrets[0].name} {.spec.serviceAccountName}")
	}
	for stamp, names := range map[string]string{
		"configmap/web=a1":                  "web-sluice-a1 web",
		"secret/web=b2,configmap/other=a1":  "web web-sluice-b2",
		"configmap/web=a1/../b,secret/web=": "web web",
		"serviceAccountName=admin,volumes/1/secret/secretName=admin,secret/web=Admin=x": "web web",
		"": "web web",
	} {
		assert.Equal(t, names+others, admit(v1alpha1.LabelConfig, stamp), stamp)
	}
	assert.Equal(t, "web web"+others, admit("app", "configmap/web=a1"), "a pod without the label")
}
