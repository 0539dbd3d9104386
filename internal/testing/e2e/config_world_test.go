package e2e

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// listsConfig is the field of a Rollout's spec that lists ConfigMap web.
const listsConfig = "config: {configMaps: [web]}"

// levelConfig returns the manifest of ConfigMap web, with a value for LEVEL. Pods that read "broken" answer 500.
func levelConfig(level string) string {
	return fmt.Sprintf("\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {LEVEL: %q}\n", level)
}

// usingConfig has the container of some manifests take its variables from ConfigMap web.
func usingConfig(manifests string) string {
	return strings.Replace(manifests, "      - name: app\n", "      - name: app\n        envFrom: [{configMapRef: {name: web}}]\n", 1)
}

// awaitConfigReleased waits until a revision is stable, and promotes it if it pauses. Whether the first
// release runs its steps depends on how quickly a busy machine has applied the manifests.
func (w *world) awaitConfigReleased(revision string) {
	w.Helper()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		if status.Phase == v1alpha1.PhasePaused && status.Release.To.Revision == revision {
			w.trySluice("promote", "web", "--full")
		}
		require.Equal(t, v1alpha1.PhaseHealthy, status.Phase, status.Message)
		assert.Equal(t, revision, status.Stable.Revision)
	})
}

// configs asks each pod of an application, past any proxy, for its configuration. That of a pod that does not answer is nil.
func (w *world) configs(application string) (configs []url.Values) {
	for _, pod := range list(w, api.Live.Pods) {
		if pod.Labels["app"] == application && pod.DeletionTimestamp == nil {
			configs = append(configs, w.configOf(pod))
		}
	}
	return configs
}

func (w *world) configOf(pod *workload.Pod) url.Values {
	if pod.IP == "" {
		return nil
	}
	return w.client.Get(w.ctx, box.PodURL(pod.IP)).Config
}

// awaitLevels waits until the pods of web have just some values of LEVEL, each that many times.
func (w *world) awaitLevels(wanted map[string]int) {
	w.Helper()
	w.awaitLevelsOf("web", wanted)
}

func (w *world) awaitLevelsOf(application string, wanted map[string]int) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		found := map[string]int{}
		for _, config := range w.configs(application) {
			found[config.Get("app/LEVEL")]++
		}
		assert.Equal(t, wanted, found)
	})
}

// assertEachRevisionKeepsItsConfig checks that all the pods of one ReplicaSet have answered with the same configuration.
func (w *world) assertEachRevisionKeepsItsConfig(responses []sandbox.Response) {
	w.Helper()
	configs := map[string]url.Values{}
	for _, response := range responses {
		if response.Lost() {
			continue
		}
		replicaSet := response.Pod[:strings.LastIndex(response.Pod, "-")]
		if first, known := configs[replicaSet]; known && !assert.Equal(w, first, response.Config, "pod %s", response.Pod) {
			return
		}
		configs[replicaSet] = response.Config
	}
}

// configCopies returns the names of the copies of web's configuration, as "configmap/NAME" and "secret/NAME".
func (w *world) configCopies() []string {
	return strings.Fields(w.kubectl("get", "configmaps,secrets", "-l", v1alpha1.LabelConfig+"=web", "-o", "name"))
}

// copyInTemplate returns the name of the copy that the template of web names for an object.
func (w *world) copyInTemplate(kind v1alpha1.ConfigKind, name string) string {
	ref := v1alpha1.ConfigRef{Kind: kind, Name: name}
	return v1alpha1.ConfigVersion{ConfigRef: ref, Version: w.deployment().Template.Copies[ref]}.Copy().Name
}
