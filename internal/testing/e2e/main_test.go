package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/workflows"
)

// One cluster and one worker serve all tests. Tests that stop either do not run in parallel.
var (
	box    *sandbox.Sandbox
	api    *kube.Client
	worker *sandbox.Worker
	// metricsServer is what HPAs read.
	metricsServer *sandbox.MetricsServer
	// workerTap sits between the worker and the API server.
	workerTap     *tap
	workerOptions sandbox.WorkerOptions
)

// Every worker runs as the chart's does, under its service account.
const (
	cluster         = workflows.ClusterName("sandbox")
	workerNamespace = "sluice-workers"
	chartValues     = `
clusterName: sandbox
temporal: {address: %q, uiAddress: %q}
outbound: {extraHosts: [%s]}
secrets: {all: true}
config: {secrets: true}
analysis: {jobs: true}
apisix: {enabled: true}
mesh: {reportNamespaces: [istio-system], xds: {secretName: xds}}
components:
  kinds:
    - {group: apps, kind: Deployment, resource: deployments}
    - {group: "", kind: ConfigMap, resource: configmaps}
    - {group: "", kind: Namespace, resource: namespaces}
extraArgs: [%s, --revision-hook-timeout=5s, --ignored-selector-labels=track, --reporter-stale-after=6s, --system-namespace=sluice-system]
`
)

// holdLabel on a namespace chooses the policy that applies there.
const holdLabel = "e2e.sluice.dev/hold"

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	flag.Parse()
	if testing.Short() {
		return
	}
	debug.SetGCPercent(400)
	code := 1
	if err := setUp(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "Cannot start the sandbox:", err)
	} else {
		code = m.Run()
		// The worker gets by without some rights, so no test need have failed.
		for words := range workerTap.forbidden.Range {
			fmt.Fprintln(os.Stderr, "FAIL: the chart's service account", words)
			code = 1
		}
	}
	box.Stop()
	if code != 0 {
		fmt.Fprintln(os.Stderr, "The sandbox's logs are in", box.Dir)
	} else if err := box.Remove(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	if box, err = sandbox.Start(ctx, os.Stderr); err != nil {
		return err
	}
	if api, err = kube.NewClient(box.Config, "e2e"); err != nil {
		return err
	}
	if metricsServer, err = box.StartMetricsServer(ctx); err != nil {
		return err
	}
	if err := buildFlux(ctx); err != nil {
		return err
	}
	if err := installChart(ctx); err != nil {
		return err
	}
	if err := holdByLabel(ctx); err != nil {
		return err
	}
	worker, err = box.StartWorker(ctx, "worker", workerOptions)
	return err
}

func installChart(ctx context.Context) (err error) {
	before := sandbox.RestrictedNamespace(workerNamespace) + `---
{apiVersion: v1, kind: Secret, metadata: {name: xds, namespace: ` + workerNamespace + `}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}`
	if _, err := box.Kubectl(ctx, before, "apply", "-f", "-"); err != nil {
		return err
	}
	values := fmt.Sprintf(chartValues, box.TemporalAddress, box.TemporalUI, box.Sources(), strconv.Quote("--revision-hook-url="+startRevisionHook()))
	if _, err := box.Helm(ctx, values, "install", "sluice", filepath.Join(box.Root, "deploy"), "-n", workerNamespace, "--skip-crds", "-f", "-"); err != nil {
		return err
	}
	if workerOptions, err = box.Deployed(ctx, workerNamespace, "sluice"); err != nil {
		return err
	}
	token, err := box.Token(ctx, workerNamespace, "sluice")
	if err != nil {
		return err
	}
	if workerTap, err = newTap("worker", token); err != nil {
		return err
	}
	workerOptions.Kubeconfig, workerOptions.Env = workerTap.kubeconfig, append(workerOptions.Env, sandbox.LazyGC)
	// The tests of xDS start servers of their own.
	workerOptions.Args = slices.DeleteFunc(workerOptions.Args, func(arg string) bool { return strings.HasPrefix(arg, "--xds-") })
	return nil
}

// holdByLabel adds the policies that the chart has not chosen, and confines each set to the namespaces that ask for it.
func holdByLabel(ctx context.Context) error {
	if _, err := box.Kubectl(ctx, "", "create", "-f", filepath.Join(box.Root, "deploy/policies/always.yaml")); err != nil {
		return err
	}
	for _, mode := range []string{"on-change", "always"} {
		objects, err := box.Kubectl(ctx, "", "get", "-f", filepath.Join(box.Root, "deploy/policies", mode+".yaml"), "-o", "name")
		if err != nil {
			return err
		}
		patch := fmt.Sprintf(`{"spec":{"matchResources":{"namespaceSelector":{"matchLabels":{%q:%q}}}}}`, holdLabel, mode)
		bindings := slices.DeleteFunc(strings.Fields(objects), func(name string) bool { return !strings.Contains(name, "binding") })
		if _, err := box.Kubectl(ctx, "", append([]string{"patch", "--type=merge", "-p", patch}, bindings...)...); err != nil {
			return err
		}
	}
	return nil
}
