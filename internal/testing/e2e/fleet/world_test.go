package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	// patience is how long anything may take on a busy machine. No test depends on speed.
	patience = 4 * time.Minute
	tick     = 250 * time.Millisecond
	// gated keeps each canary at 50% until it is promoted.
	gated = "{weight: 50}, {pause: {}}"
)

var namespaces atomic.Int32

// world is one test's namespace, in every cluster.
type world struct {
	*testing.T
	ctx       context.Context
	namespace string
	load      *sandbox.Load
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{T: t, ctx: context.WithoutCancel(t.Context()), namespace: fmt.Sprint("test-", namespaces.Add(1))}
	w.everywhere(func(*sandbox.Cluster) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {test: %[1]s}}}", w.namespace)
	})
	t.Cleanup(w.end)
	return w
}

// setup describes a Fleet of payments and then web.
type setup struct {
	// fleet is further fields of the Fleet's spec, rollout of each Rollout's, and steps the contents of its list.
	fleet, rollout, steps string
}

// shop returns a world in which version 1 is stable, and serves steady requests in every cluster.
func shop(t *testing.T, s setup) *world {
	t.Helper()
	w := newWorld(t)
	w.commit("1")
	w.everywhere(func(c *sandbox.Cluster) string {
		return c.Shop(w.namespace, fmt.Sprintf("steps: [%s], confirm: {drain: 300ms}, %s", s.steps, s.rollout))
	})
	w.createFleet(s.fleet)
	w.awaitEnd("1", v1alpha1.OutcomeSucceeded)
	var err error
	w.load, err = clusters.LoadShop(w.ctx, w.namespace, 100*time.Millisecond)
	require.NoError(t, err)
	return w
}

func (w *world) createFleet(fields string) {
	w.Helper()
	w.apply("staging", "---\n{apiVersion: sluice.dev/v1alpha1, kind: Fleet, metadata: {name: shop}, spec: {rollouts: [[payments], [web]], "+fields+"}}")
}

// end fails the test if a request has failed, other than by a broken version's own answer.
func (w *world) end() {
	if w.load != nil {
		responses := w.load.Stop()
		failed := slices.DeleteFunc(slices.Clone(responses), func(r sandbox.Response) bool {
			return !r.Lost() && (r.Status == 200 || strings.Contains(r.Image, "broken"))
		})
		assert.Empty(w, failed[:min(len(failed), 3)], "%d of %d requests failed", len(failed), len(responses))
	}
	if w.Failed() {
		page, _ := w.trySluice("staging", "status", "fleet/shop")
		w.Log(page)
		for _, c := range clusters.Clusters {
			list, _ := w.trySluice(c.Name, "list")
			w.Log(c.Name, "\n", list)
		}
	}
	// The workers would probe the gateways for the rest of the run, and Traefik would read the routes at every change.
	assert.NoError(w, clusters.Each(func(c *sandbox.Cluster) error {
		_, err := c.Kubectl(w.ctx, "", "-n", w.namespace, "delete", "fleets,gatewayproxies,gateways", "--all", "--wait=false")
		return err
	}))
}

func (w *world) everywhere(manifests func(*sandbox.Cluster) string) {
	w.Helper()
	require.NoError(w, clusters.Each(func(c *sandbox.Cluster) error {
		_, err := c.Kubectl(w.ctx, manifests(c), "-n", w.namespace, "apply", "--validate=false", "-f", "-")
		return err
	}))
}

func (w *world) apply(cluster, manifests string) {
	w.Helper()
	_, err := clusters.Cluster(cluster).Kubectl(w.ctx, manifests, "-n", w.namespace, "apply", "--validate=false", "-f", "-")
	require.NoError(w, err)
}

func (w *world) kubectl(cluster string, args ...string) string {
	w.Helper()
	printed, err := clusters.Cluster(cluster).Kubectl(w.ctx, "", append([]string{"-n", w.namespace}, args...)...)
	require.NoError(w, err)
	return printed
}

// commit applies a version in every cluster, with the image app:vVERSION and a ConfigMap that holds the version.
// Each pair of further arguments names a member as CLUSTER/SERVICE, and gives it another version's content, or a broken image.
func (w *world) commit(version string, exceptions ...string) {
	w.Helper()
	w.everywhere(func(c *sandbox.Cluster) (manifests string) {
		for _, service := range sandbox.FleetServices {
			content := version
			if at := slices.Index(exceptions, c.Name+"/"+service); at >= 0 {
				content = exceptions[at+1]
			}
			manifests += fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {CONTENT: %q}}", service, strings.TrimSuffix(content, "-broken")) +
				sandbox.VersionedDeployment(service, version, "app:v"+content) + "        envFrom: [{configMapRef: {name: " + service + "}}]\n"
		}
		return manifests
	})
}

// trySluice runs the CLI in a cluster, and returns all that it printed and its exit code.
func (w *world) trySluice(cluster string, args ...string) (string, int) {
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	printed, err := clusters.Cluster(cluster).Command(ctx, "sluice", append([]string{"-n", w.namespace}, args...)...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(printed), exit.ExitCode()
	}
	assert.NoError(w, err)
	return string(printed), 0
}

// sluice runs the CLI in the hub.
func (w *world) sluice(args ...string) string {
	w.Helper()
	return w.sluiceIn("staging", args...)
}

func (w *world) sluiceIn(cluster string, args ...string) string {
	w.Helper()
	printed, code := w.trySluice(cluster, args...)
	require.Zero(w, code, printed)
	return printed
}

func (w *world) eventually(check func(*assert.CollectT)) {
	w.Helper()
	require.EventuallyWithT(w, check, patience, tick)
}

// status is empty while the Fleet cannot be read.
func (w *world) status() v1alpha1.FleetStatus {
	stored, _ := apis["staging"].Live.Fleets.Get(w.ctx, w.namespace, "shop")
	return cmp.Or(stored, &v1alpha1.Fleet{}).Status
}

func (w *world) member(cluster, service string) v1alpha1.RolloutStatus {
	stored, _ := apis[cluster].Live.Rollouts.Get(w.ctx, w.namespace, service)
	return cmp.Or(stored, &v1alpha1.Rollout{}).Status
}

func (w *world) awaitEnd(version string, outcome v1alpha1.Outcome) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		status := w.status()
		require.NotNil(t, status.Release, status.Message)
		assert.Equal(t, version+" "+string(outcome), status.Release.Version+" "+string(status.Release.Outcome), status.Message)
	})
}

func (w *world) awaitMessage(phase v1alpha1.Phase, part string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		status := w.status()
		assert.Contains(t, status.Message, part)
		assert.Equal(t, phase, status.Phase)
	})
}

func (w *world) awaitMember(cluster, service string, phase v1alpha1.Phase, part string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		status := w.member(cluster, service)
		assert.Contains(t, status.Message, part)
		assert.Equal(t, phase, status.Phase)
	})
}

// awaitGate waits until the hub knows that a member waits for promotion.
func (w *world) awaitGate(cluster, service string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		status := w.status()
		c, at := status.Cluster(v1alpha1.ClusterName(cluster)), slices.Index(sandbox.FleetServices, service)
		assert.True(t, c != nil && at < len(c.Members) && c.Members[at].Gate > 0, status.Message)
	})
}

// ask sends one member some requests.
func (w *world) ask(cluster, service string) (responses []sandbox.Response) {
	client := sandbox.NewClient(sandbox.ServiceHost(w.namespace, service))
	for range 8 {
		responses = append(responses, client.Get(w.ctx, clusters.Cluster(cluster).Traefik.URL))
	}
	return responses
}

// serving returns the versions that answer, as "PAYMENTS WEB | … | …" for staging, eu and us. A member with a canary has two, as in 1+2.
func (w *world) serving() string {
	var all []string
	for _, cluster := range sandbox.FleetClusters {
		var services []string
		for _, service := range sandbox.FleetServices {
			var versions []string
			for _, response := range w.ask(cluster, service) {
				versions = append(versions, strings.TrimPrefix(response.Image, "app:v"))
			}
			services = append(services, strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), "+"))
		}
		all = append(all, strings.Join(services, " "))
	}
	return strings.Join(all, " | ")
}

func (w *world) assertServing(want string) {
	w.Helper()
	assert.Equal(w, want, w.serving())
}

func (w *world) awaitServing(want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.serving()) })
}

// awaitMetric waits for a line on a worker's page. The line's format is given the namespace.
func (w *world) awaitMetric(cluster, format string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Contains(t, w.metrics(cluster), fmt.Sprintf(format, w.namespace)) })
}

// metrics returns the page of a cluster's worker.
func (w *world) metrics(cluster string) string {
	w.Helper()
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, clusters.Cluster(cluster).Worker.URL+"/metrics", nil)
	require.NoError(w, err)
	response, err := new(http.Transport).RoundTrip(request)
	require.NoError(w, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(w, err)
	return string(page)
}
