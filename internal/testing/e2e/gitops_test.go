package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/plan/write"
)

// health is what Flux and Argo CD make of a Rollout and its Deployment, with the files of deploy/gitops.
type health struct {
	fluxRollout, fluxDeployment kstatus.Status
	argoRollout, argoDeployment string
}

func (w *world) awaitHealth(hold string, want health) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		rollout, deployment := w.object(write.Rollout, "web"), w.object(write.Deployment, "web")
		got := health{
			fluxRollout: kstatusOf(t, rollout), fluxDeployment: kstatusOf(t, deployment),
			argoRollout: argoHealth(t, "argocd-cm.yaml", rollout), argoDeployment: argoHealth(t, "argocd-cm-always.yaml", deployment),
		}
		if hold == "always" {
			assert.Equal(t, kstatus.InProgressStatus, got.fluxDeployment, "which is why this mode needs an expression")
			got.fluxDeployment = fluxHealth(t, deployment)
		}
		assert.Equal(t, want, got)
	})
}

func TestGitOpsToolsReadEachStateOfAReleaseRightly(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := serving(t, setup{hold: hold, app: app(2)})
			var unseen unstructured.Unstructured
			require.NoError(t, yaml.Unmarshal([]byte(w.create(rollout("web", setup{}), "--dry-run=server", "-o", "yaml")), &unseen))
			assert.Equal(t, kstatus.InProgressStatus, kstatusOf(t, unseen.Object), "before any worker has seen it")
			assert.Equal(t, "Progressing", argoHealth(t, "argocd-cm.yaml", unseen.Object))

			healthy := health{kstatus.CurrentStatus, kstatus.CurrentStatus, "Healthy", "Healthy"}
			w.adopt(setup{steps: halfway})
			w.awaitHealth(hold, healthy)
			w.start("web:v2")
			w.awaitPause(2)
			w.awaitHealth(hold, health{kstatus.InProgressStatus, kstatus.InProgressStatus, "Suspended", "Suspended"})
			w.sluice("abort", "web")
			w.awaitHealth(hold, health{kstatus.FailedStatus, kstatus.InProgressStatus, "Degraded", "Suspended"})
			w.sluice("retry", "web")
			w.awaitPause(2)
			w.sluice("promote", "web")
			w.awaitStable("web-v2")
			w.awaitHealth(hold, healthy)
		})
	}
}

// Argo CD ignores a field only while the manager that its rule names owns it.
func TestArgoCDsIgnoreRulesCoverWhatAReleaseEditsAndNothingAtRest(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		w := applied(t, setup{hold: hold, app: app(2), steps: halfway}, "--field-manager=argocd-controller")
		ignored := func(kind write.Kind) string {
			return fieldsOf(&unstructured.Unstructured{Object: w.object(kind, "web")}, argoTrusts(t, kind))
		}
		w.start("web:v2")
		w.awaitPause(2)
		assert.Contains(t, ignored(write.Service), `"f:selector":{}`)
		assert.Contains(t, ignored(write.HTTPRoute), `"f:rules":{}`)

		w.sluice("promote", "web")
		w.awaitStable("web-v2")
		w.eventually(func(t *assert.CollectT) {
			assert.NotContains(t, ignored(write.Service)+ignored(write.HTTPRoute), "f:spec")
		})
	})
}
