package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	releasedSource  = "testdata/ea83368.tar.gz"
	releasedWorker  = "sluice-worker-released"
	clusterName     = "sandbox"
	workerNamespace = "sluice-system"
)

// cluster is a sandbox with one install of Sluice.
type cluster struct {
	*testing.T
	box      *sandbox.Sandbox
	api      *kube.Client
	temporal client.Client
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	box, err := sandbox.Start(t.Context(), os.Stderr)
	t.Cleanup(func() {
		box.Stop()
		if t.Failed() {
			t.Log("The sandbox's logs are in", box.Dir)
		} else {
			assert.NoError(t, box.Remove())
		}
	})
	require.NoError(t, err)
	c := &cluster{T: t, box: box}
	c.api, err = kube.NewClient(box.Config, "e2e")
	require.NoError(t, err)
	c.temporal, err = box.DialTemporal(t.Context())
	require.NoError(t, err)
	t.Cleanup(c.temporal.Close)
	return c
}

// installReleased builds the released worker, and installs its CRDs and its chart, which has its policies and its roles.
func (c *cluster) installReleased() {
	c.Helper()
	source := c.TempDir()
	c.run(exec.CommandContext(c.Context(), "tar", "-xzf", releasedSource, "-C", source))
	// The flags are those of the sandbox's own builds, so the dependencies come from the build cache.
	c.run(exec.CommandContext(c.Context(), "go", "-C", source, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", c.box.Program(releasedWorker), "./worker"))

	// The sandbox has applied today's CRDs, and nothing has been stored under them.
	c.kubectl("", "replace", "--validate=false", "-f", filepath.Join(source, "deploy/crds"))
	c.kubectl(sandbox.RestrictedNamespace(workerNamespace), "create", "-f", "-")
	values := fmt.Sprintf("{clusterName: %s, temporal: {address: %q}}", clusterName, c.box.TemporalAddress)
	c.helm(values, "install", "sluice", filepath.Join(source, "deploy"), "-f", "-")
}

// upgradeInstall runs the two commands that the changelog asks for. The worker's pods are the caller's to replace.
func (c *cluster) upgradeInstall() {
	c.Helper()
	assert.Contains(c, c.sluice("install", "--crds"), "rollouts.sluice.dev: updated")
	c.helm("", "upgrade", "sluice", filepath.Join(c.box.Root, "deploy"), "--reset-then-reuse-values", "--set-string", "image.tag=next")
}

// startWorker runs a program with the flags and the service account of the chart that is installed now.
func (c *cluster) startWorker(program string) *sandbox.Worker {
	c.Helper()
	options, err := c.box.Deployed(c.Context(), workerNamespace, "sluice")
	require.NoError(c, err)
	options.Program, options.Env = program, append(options.Env, sandbox.LazyGC)
	worker, err := c.box.StartWorker(c.Context(), program, options)
	require.NoError(c, err)
	return worker
}

func (c *cluster) run(command *exec.Cmd) string {
	c.Helper()
	printed, err := command.CombinedOutput()
	require.NoError(c, err, "%s: %s", command, printed)
	return string(printed)
}

func (c *cluster) sluice(args ...string) string {
	c.Helper()
	return c.run(c.box.Command(c.Context(), "sluice", args...))
}

func (c *cluster) kubectl(input string, args ...string) string {
	c.Helper()
	printed, err := c.box.Kubectl(c.Context(), input, args...)
	require.NoError(c, err)
	return printed
}

func (c *cluster) helm(input string, args ...string) {
	c.Helper()
	_, err := c.box.Helm(c.Context(), input, append(args, "-n", workerNamespace)...)
	require.NoError(c, err)
}
