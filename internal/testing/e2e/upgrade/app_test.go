package upgrade

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	// patience is how long anything may take on a busy machine.
	patience = 90 * time.Second
	tick     = 200 * time.Millisecond
	replicas = 4
)

// app is a Deployment called web, with a Rollout and a Traefik, in a namespace of its own.
type app struct {
	*cluster
	namespace string
	url       string
	load      *sandbox.Load
}

// deploy applies an app whose Rollout has some steps, and the defaults for all else.
func (c *cluster) deploy(namespace, steps string) *app {
	c.Helper()
	c.kubectl("", "create", "namespace", namespace)
	traefik, err := c.box.StartTraefik(c.Context(), sandbox.TraefikOptions{Namespace: namespace, Throttle: 50 * time.Millisecond, Thrifty: true})
	require.NoError(c, err)
	rollout := fmt.Sprintf(`
---
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  workloadRef: {name: web}
  traffic: {service: web, routes: [{kind: HTTPRoute, name: web}]}
  steps: [%s]
`, steps)
	c.kubectl(c.box.Gateway()+sandbox.GatewayProxy(traefik.Address)+sandbox.Deployment("web", "web:v1", replicas)+
		sandbox.Service("web", "web")+sandbox.Route("web", "web")+rollout, "-n", namespace, "apply", "-f", "-")
	return &app{cluster: c, namespace: namespace, url: traefik.URL}
}

// startLoad sends steady requests from when the app first answers. The test fails if any is lost.
func (a *app) startLoad() {
	a.Helper()
	client := sandbox.NewClient("")
	a.eventually(func(t *assert.CollectT) { assert.False(t, client.Get(a.Context(), a.url).Lost()) })
	a.load = client.StartLoad(a.Context(), 40*time.Millisecond, a.url)
	a.Cleanup(func() {
		responses := a.load.Stop()
		if at := slices.IndexFunc(responses, sandbox.Response.Lost); at >= 0 {
			a.Errorf("%s lost request %d of %d: %+v", a.namespace, at+1, len(responses), responses[at])
		}
	})
}

func (a *app) eventually(check func(*assert.CollectT)) {
	a.Helper()
	require.EventuallyWithT(a, check, patience, tick, "in namespace %s", a.namespace)
}

// await returns the Rollout's status once it is current and passes a check.
func (a *app) await(check func(*assert.CollectT, v1alpha1.RolloutStatus)) (status v1alpha1.RolloutStatus) {
	a.Helper()
	a.eventually(func(t *assert.CollectT) {
		rollout, err := a.api.Live.Rollouts.Get(a.Context(), a.namespace, "web")
		require.NoError(t, err)
		status = rollout.Status
		require.Equal(t, rollout.Generation, status.ObservedGeneration)
		check(t, status)
	})
	return status
}

func (a *app) awaitPause(step int32) *v1alpha1.Release {
	a.Helper()
	return a.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhasePaused, status.Phase, status.Message)
		assert.Equal(t, step, status.Release.Step)
	}).Release
}

func (a *app) awaitStable(revision string) *v1alpha1.Release {
	a.Helper()
	return a.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhaseHealthy, status.Phase, status.Message)
		assert.Equal(t, revision, status.Stable.Revision)
	}).Release
}

// assertAnsweredBy checks that one image, and no other, answers through the gateway.
func (a *app) assertAnsweredBy(image string) {
	a.Helper()
	client := sandbox.NewClient("")
	for range 5 * replicas {
		require.Equal(a, image, client.Get(a.Context(), a.url).Image, a.namespace)
	}
}

// pods returns the UIDs of the pods that run an image and have not been deleted.
func (a *app) pods(image string) (uids []types.UID) {
	pods, err := a.box.Client.CoreV1().Pods(a.namespace).List(a.Context(), metav1.ListOptions{})
	if !assert.NoError(a, err) {
		return nil
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && pod.Spec.Containers[0].Image == image {
			uids = append(uids, pod.UID)
		}
	}
	return uids
}

func (a *app) command(verb string) string {
	a.Helper()
	return a.sluice("-n", a.namespace, verb, "web")
}
