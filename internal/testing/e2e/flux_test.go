package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

func fluxProgram() string { return filepath.Join(box.Dir, "bin", "flux") }

// buildFlux builds the program that drives Flux's own libraries.
func buildFlux(ctx context.Context) error {
	if printed, err := exec.CommandContext(ctx, "go", "build", "-C", "flux", "-ldflags=-s -w", "-o", fluxProgram()).CombinedOutput(); err != nil {
		return fmt.Errorf("build Flux: %w: %s", err, printed)
	}
	return nil
}

// ignoreRules are the rules that users of earlier versions have in their Kustomizations.
const ignoreRules = "flux/testdata/ignore-rules.yaml"

// kustomization is a Flux Kustomization, made of some files.
type kustomization struct {
	*world
	files []string
}

// reconcile applies manifests, and returns what Flux says that it did.
func (k kustomization) reconcile(manifests string, flags ...string) (string, error) {
	// A wait for health may last an hour, and must end with the test.
	command := exec.CommandContext(k.Context(), fluxProgram(), append(append(flags, k.namespace), k.files...)...)
	command.Env, command.Stdin = box.Env(), strings.NewReader(manifests)
	printed, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, printed)
	}
	return string(printed), err
}

func (k kustomization) reconcileAndWait(manifests string) error {
	_, err := k.reconcile(manifests, "-wait", patience.String())
	return err
}

// underFlux runs a test in both hold modes, with and without the ignore rules, once web:v1 answers steady requests.
func underFlux(t *testing.T, steps string, test func(kustomization, setup)) {
	t.Helper()
	inBothModes(t, func(t *testing.T, hold string) {
		for name, files := range map[string][]string{"no rules": nil, "ignore rules": {ignoreRules}} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if hold == "always" && files != nil {
					files = append(files, filepath.Join(box.Root, "deploy/gitops/flux-always.yaml"))
				}
				k, s := kustomization{behindAProxy(t, hold), files}, setup{hold: hold, app: app(2), steps: steps}
				require.NoError(t, k.reconcileAndWait(s.manifests("web:v1")))
				k.startLoad()
				test(k, s)
			})
		}
	})
}

func TestFluxsHealthCheckGivesTheResultOfTheVersionThatItApplied(t *testing.T) {
	t.Parallel()
	underFlux(t, "{weight: 50}", func(k kustomization, s setup) {
		require.NoError(k, k.reconcileAndWait(s.manifests("web:v2")))
		k.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
		for range 2 {
			require.ErrorContains(k, k.reconcileAndWait(s.manifests("web:v3-crashing")), "Rollout/"+k.namespace+"/web status: 'Failed'")
			k.assertEnded(v1alpha1.PhaseAborted, "web-v2")
		}
		require.NoError(k, k.reconcileAndWait(s.manifests("web:v4")))
		k.assertEnded(v1alpha1.PhaseHealthy, "web-v4")

		printed, err := k.reconcile(s.manifests("web:v4"))
		require.NoError(k, err)
		assert.NotContains(k, printed, "configured", "nothing has drifted")
	})
}

func TestFluxCommitsThroughoutAReleaseCostNoRequestAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	underFlux(t, halfway, func(k kustomization, s setup) {
		refuses := s.hold == "always"
		manifests := s.manifests("web:v2")
		_, err := k.reconcile(manifests)
		require.NoError(k, err)
		k.awaitPause(2)
		if printed, err := k.reconcile(manifests); refuses && k.files == nil {
			require.ErrorContains(k, err, "of Rollout web")
		} else {
			require.NoError(k, err)
			assert.NotContains(k, printed, "configured", "nothing has drifted")
		}
		k.assertShare("web:v2", 50)

		k.sluice("promote", "web")
		commits := 0
		k.eventually(func(t *assert.CollectT) {
			ended := k.status().Phase == v1alpha1.PhaseHealthy
			commits++
			labelled := strings.ReplaceAll(manifests, "metadata: {name: web}", fmt.Sprintf("metadata: {name: web, labels: {commit: c%d}}", commits))
			began := time.Now()
			if _, err := k.reconcile(labelled); !refuses || ended {
				assert.NoError(k, err)
			}
			if !assert.True(t, ended) {
				// Flux rests between reconciliations. Without a rest, these would take the CPU that the release needs.
				time.Sleep(2 * time.Since(began))
			}
		})
		k.awaitStable("web-v2")
		k.assertAtRest("web:v2", 2)
	})
}

// On its defaults, kustomize-controller begins a reconciliation only when the last one has ended, wait included.
func TestFluxAppliesARevertDuringAPause(t *testing.T) {
	t.Parallel()
	w, s := behindAProxy(t, "on-change"), setup{app: app(2), steps: halfway}
	waiting := kustomization{w, []string{filepath.Join(box.Root, "deploy/gitops/flux-wait.yaml")}}
	_, err := waiting.reconcile(s.manifests("web:v1"))
	require.NoError(t, err)
	w.assertEnded(v1alpha1.PhaseHealthy, "web-v1")
	w.startLoad()

	k, reconciled := kustomization{w, []string{filepath.Join(box.Root, "deploy/gitops/flux.yaml")}}, make(chan error, 1)
	go func() {
		_, err := k.reconcile(s.manifests("web:v2"))
		reconciled <- err
	}()
	w.awaitPause(2)
	w.eventually(func(t *assert.CollectT) { assert.Len(t, reconciled, 1, "Flux is not free to apply the next commit") })
	require.NoError(t, <-reconciled)

	_, err = k.reconcile(s.manifests("web:v1"))
	require.NoError(t, err)
	w.awaitStable("web-v1")
	w.assertShare("web:v1", 100)
}
