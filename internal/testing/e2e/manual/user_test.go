package manual

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/testing/doctest"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	// patience is how long anything may take on a busy machine.
	patience = 5 * time.Minute
	version  = "v0.0.1-test"
	system   = "sluice-system"
)

// site is what lasts from one part of the story to the next.
type site struct {
	box *sandbox.Sandbox
	// home is the user's folder, which is outside the source tree.
	home    string
	gateway *sandbox.Traefik
	worker  *sandbox.Worker
	front   *http.Server
}

// user is somebody at a shell, with the site's programs on their path and no variable of Temporal's.
type user struct {
	*testing.T
	*site
	env []string
}

func (u user) with(env ...string) user {
	u.env = env
	return u
}

// try runs a script, and returns all that it printed.
func (u user) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	defer cancel()
	path := []string{os.Getenv("PATH")}
	for _, program := range []string{"sluice", "kubectl", "helm"} {
		path = append([]string{filepath.Dir(u.box.Program(program))}, path...)
	}
	command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.WaitDelay = u.home, time.Second
	command.Env = append([]string{
		"PATH=" + strings.Join(path, ":"), "HOME=" + u.home, "KUBECONFIG=" + u.box.Kubeconfig(), u.box.HelmEnv(),
		"VERSION=" + version, "IMAGE=example.com/sluice-worker:" + version, "CHART=dist/sluice-" + version[1:] + ".tgz",
	}, u.env...)
	printed, err := command.CombinedOutput()
	return string(printed), err
}

func (u user) run(script string) string {
	u.Helper()
	printed, err := u.try(script)
	require.NoError(u, err, "%s\n%s", script, printed)
	return printed
}

func (u user) fail(script string) string {
	u.Helper()
	printed, err := u.try(script)
	require.EqualError(u, err, "exit status 1", "%s\n%s", script, printed)
	return printed
}

// await repeats a script until it prints a text, and returns all that it printed then.
func (u user) await(script, text string) (printed string) {
	u.Helper()
	require.EventuallyWithT(u, func(t *assert.CollectT) {
		printed, _ = u.try(script)
		assert.Contains(t, printed, text, script)
	}, patience, 500*time.Millisecond)
	return printed
}

func (u user) blocks(page, heading, language string) []string {
	u.Helper()
	return doctest.Blocks(u.T, filepath.Join(u.box.Root, page), heading, language)
}

// follow runs the commands under a heading of the manual.
func (u user) follow(page, heading string) string {
	u.Helper()
	return u.run(strings.Join(u.blocks("docs/"+page, heading, "sh"), ""))
}

func (u user) write(name, text string) {
	u.Helper()
	require.NoError(u, os.WriteFile(filepath.Join(u.home, name), []byte(text), 0o600))
}

func (u user) apply(manifests string) {
	u.Helper()
	_, err := u.box.Kubectl(u.Context(), manifests, "apply", "-f", "-")
	require.NoError(u, err)
}

// startWorker runs what the installed Deployment would.
func (u user) startWorker(name string) {
	u.Helper()
	options, err := u.box.Deployed(u.Context(), system, "sluice")
	require.NoError(u, err)
	u.worker, err = u.box.StartWorker(u.Context(), name, options)
	require.NoError(u, err)
}

func (u user) pauseRelease(image string) {
	u.Helper()
	u.run("sluice start web --image " + image + " && kubectl wait rollouts.sluice.dev/web --for=jsonpath='{.status.phase}'=Paused --timeout=2m")
}

// underLoad sends steady requests until the test ends, and fails it if one is lost.
func (u user) underLoad() {
	client := sandbox.NewClient("")
	require.Eventually(u, func() bool { return !client.Get(u.Context(), u.gateway.URL).Lost() }, patience, 100*time.Millisecond)
	load := client.StartLoad(context.WithoutCancel(u.Context()), 50*time.Millisecond, u.gateway.URL)
	u.Cleanup(func() {
		for _, response := range load.Stop() {
			require.False(u, response.Lost(), "%+v", response)
		}
	})
}

// shares returns the percentage of requests that each image answers.
func (u user) shares() map[string]int {
	client, shares := sandbox.NewClient(""), map[string]int{}
	for range 100 {
		shares[client.Get(u.Context(), u.gateway.URL).Image]++
	}
	return shares
}

// awaitOnlyStable waits until every request is answered by the version that the tutorial promotes.
func (u user) awaitOnlyStable() {
	u.Helper()
	require.EventuallyWithT(u, func(t *assert.CollectT) { assert.Equal(t, map[string]int{"nginx:1.27": 100}, u.shares()) }, patience, 200*time.Millisecond)
}
