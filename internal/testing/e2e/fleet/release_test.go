package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/notify"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// receiver returns the manifests of a signed webhook's Secret, and a function that lists what that webhook has been told.
func (w *world) receiver() (manifests string, told func() []string) {
	var mu sync.Mutex
	var heard []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message notify.Message
		assert.NoError(w, json.NewDecoder(r.Body).Decode(&message))
		mu.Lock()
		defer mu.Unlock()
		heard = append(heard, fmt.Sprintf("%s %s: %s", message.Fleet, message.Event, message.Text))
	}))
	w.Cleanup(server.Close)
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, metadata: {name: hook}, stringData: {url: %q, key: secret}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: hook}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: hook}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hook},
  subjects: [{kind: ServiceAccount, name: sluice, namespace: sluice-system}]}`, server.URL), func() []string {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(heard)
		}
}

// succeededAt returns when a member's last releases have succeeded, the last first.
func (w *world) succeededAt(cluster, service string) (moments []time.Time) {
	for _, entry := range slices.Backward(w.member(cluster, service).Log) {
		if entry.Action == v1alpha1.Action(v1alpha1.OutcomeSucceeded) {
			moments = append(moments, entry.At.Time)
		}
	}
	return moments
}

func TestAFailureInTheLastWaveRevertsEveryClusterWithItsConfiguration(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret, told := w.receiver()
	w.apply("staging", secret)
	w.commit("1")
	w.everywhere(func(c *sandbox.Cluster) string {
		manifests := c.Shop(w.namespace, "steps: [], confirm: {drain: 300ms}")
		return strings.Replace(manifests, "workloadRef: {name: web},", "workloadRef: {name: web}, config: {configMaps: [web]},", 1)
	})
	w.createFleet("waves: [{clusters: [staging], bake: 3s}, {clusters: [eu], approve: true}, {clusters: [us]}], " +
		"notify: [{name: hook, type: Webhook, url: {name: hook, key: url}, signingKey: {name: hook, key: key}}]")
	w.eventually(func(t *assert.CollectT) {
		// On a busy machine, the copies of the configuration are a release of their own, which needs its approval.
		w.trySluice("staging", "promote", "fleet/shop", "--full")
		assert.Equal(t, "1", w.status().StableVersion, w.status().Message)
	})
	var err error
	w.load, err = clusters.LoadShop(w.ctx, w.namespace, 100*time.Millisecond)
	require.NoError(t, err)
	w.kubectl("us", "patch", "rollout", "web", "--type=merge", "-p", `{"spec": {"steps": [{"weight": 50}, {"pause": {}}]}}`)

	w.commit("2", "us/web", "2-broken")
	w.awaitMessage(v1alpha1.PhasePaused, "waits for approval before wave 2 (eu)")
	w.assertServing("2 2 | 1 1 | 1 1")
	w.awaitMetric("staging", `sluice_fleet_wave{fleet="shop",namespace=%q} 2`)
	assert.Equal(t, "2", w.ask("staging", "web")[0].Config.Get("app/CONTENT"))
	assert.Contains(t, w.sluice("status", "fleet/shop"), `
WAVE   CLUSTER   payments     → web
1      staging   ✓ Released   ✓ Released   bake 3s
2      eu        · Waiting    · Waiting    waits for approval
3      us        · Waiting    · Waiting
`)
	w.sluice("status", "fleet/shop", "--version", "2", "--until", "Paused")
	refusal, _ := w.trySluice("staging", "promote", "fleet/shop", "--version", "1", "--wave", "2")
	assert.Contains(t, refusal, "is not of version 1")
	refusal, _ = w.trySluice("eu", "restart", "web")
	assert.Contains(t, refusal, "a restart would change only the template of version 2")
	w.sluice("promote", "fleet/shop", "--version", "2", "--wave", "2", "--reason", "staging looks fine")

	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	w.assertServing("1 1 | 1 1 | 1 1")
	var reverted []time.Time
	for _, member := range [][2]string{{"us", "payments"}, {"eu", "web"}, {"eu", "payments"}, {"staging", "web"}, {"staging", "payments"}} {
		reverted = append(reverted, w.succeededAt(member[0], member[1])[0])
		assert.Equal(t, v1alpha1.ResultConfirmed, w.member(member[0], member[1]).Confirmation.Result)
	}
	assert.True(t, slices.IsSortedFunc(reverted, time.Time.Compare), "the order of the reverts: %v", reverted)
	for _, cluster := range sandbox.FleetClusters {
		assert.Equal(t, "1", w.ask(cluster, "web")[0].Config.Get("app/CONTENT"), cluster)
		w.awaitMember(cluster, "payments", v1alpha1.PhaseAborted, "sluice retry fleet/shop")
	}

	printed, code := w.trySluice("staging", "status", "fleet/shop", "--watch", "--version", "2")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "reverted version 2: web in us failed: the tripwire")
	w.kubectl("staging", "wait", "--for=condition=Stalled", "fleet/shop", "--timeout=0")
	assert.Regexp(t, `admin +approved version 2 for wave 2 +staging looks fine\n.*Sluice +reverted version 2`, w.sluice("history", "fleet/shop"))
	w.eventually(func(t *assert.CollectT) {
		assert.Regexp(t, `(?s)shop Started: Releasing version 2\n.*shop WaitingForPromotion: .*shop Requested: .*admin approved.*shop Aborted: Reverting version 2.*Version 2 has been reverted`, strings.Join(told(), "\n"))
	})
	w.awaitMetric("staging", `sluice_fleet_phase{fleet="shop",namespace=%q,phase="Aborted"} 1`)
	assert.Regexp(t, `sluice_fleet_releases_total\{outcome="Reverted"\} [1-9]`, w.metrics("staging"))
}

func TestOneCommandPausesPromotesAndAbortsEveryCanary(t *testing.T) {
	t.Parallel()
	w := shop(t, setup{fleet: "waves: [{clusters: [staging, eu, us]}], onFailure: Halt", steps: gated})
	w.commit("2")
	for _, cluster := range sandbox.FleetClusters {
		w.awaitGate(cluster, "payments")
	}
	w.sluice("pause", "fleet/shop")
	w.awaitMember("us", "payments", v1alpha1.PhasePaused, "Version 2 is paused with Fleet shop")
	assert.Contains(t, w.sluice("promote", "fleet/shop"), "Resumed version 2")
	for _, cluster := range sandbox.FleetClusters {
		w.awaitMember(cluster, "payments", v1alpha1.PhasePaused, "Paused at 50%")
		w.awaitGate(cluster, "payments")
	}
	assert.Contains(t, w.sluice("promote", "fleet/shop"), "Promoted 3 waiting members")
	for _, cluster := range sandbox.FleetClusters {
		w.awaitGate(cluster, "web")
	}

	assert.Contains(t, w.sluice("abort", "fleet/shop", "--reason", "orders are dropping"), "Halting version 2")
	w.awaitEnd("2", v1alpha1.OutcomeHalted)
	w.assertServing("2 1 | 2 1 | 2 1")
	w.awaitMember("eu", "web", v1alpha1.PhaseAborted, "Fleet shop has halted version 2, because admin requested an abort: orders are dropping")
	printed, code := w.trySluice("eu", "retry", "web")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "`sluice retry fleet/shop -n "+w.namespace+"` in cluster staging")

	w.sluice("retry", "fleet/shop")
	w.awaitGate("us", "web")
	w.sluice("abort", "fleet/shop", "--revert")
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	w.assertServing("1 1 | 1 1 | 1 1")
}

func TestANewerVersionAHotfixAndARevertInGit(t *testing.T) {
	t.Parallel()
	w := shop(t, setup{fleet: "waves: [{clusters: [staging], bake: 24h}, {clusters: [eu, us], approve: true, bake: 24h}]", rollout: "revisionHistoryLimit: 0"})
	w.commit("2", "staging/payments", "1", "eu/payments", "1", "us/payments", "1")
	w.awaitMessage(v1alpha1.PhaseProgressing, "Version 2 bakes in wave 1")
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, w.member("eu", "web").Message+w.member("us", "web").Message, "in cluster stagingVersion 2 is held")
	})
	w.commit("3")
	w.awaitMember("us", "web", v1alpha1.PhasePaused, "Version 3 is held")

	// Version 2 finishes from its own revisions, although every Deployment has version 3 by now.
	w.sluice("promote", "fleet/shop", "--full")
	w.awaitMessage(v1alpha1.PhaseProgressing, "Version 3 bakes in wave 1")
	w.assertServing("3 3 | 1 2 | 1 2")
	assert.Nil(t, w.member("eu", "payments").Release, "a member with nothing new restarts no pod")

	w.commit("2", "staging/payments", "1", "eu/payments", "1", "us/payments", "1")
	assert.Contains(t, w.sluice("status", "fleet/shop", "--version", "2", "--watch"), "Version 2 is stable, and version 3 has been reverted")
	w.assertServing("1 2 | 1 2 | 1 2")
	w.awaitMember("staging", "web", v1alpha1.PhaseHealthy, "is stable")
}

func TestMistakesAreNamedAndADeletedFleetKeepsItsMembersHeld(t *testing.T) {
	t.Parallel()
	const waves = "waves: [{clusters: [staging], approve: true}, {clusters: [eu, us]}]"
	w := shop(t, setup{fleet: waves})
	w.createFleet("waves: [{clusters: [staging, us]}, {clusters: [eu, us]}]")
	w.awaitMessage(v1alpha1.PhaseStalled, "cluster us is listed twice, in waves 1 and 2")
	w.createFleet(waves)
	w.kubectl("us", "patch", "rollout", "web", "--type=merge", "-p", `{"spec": {"fleet": {"name": "other"}}}`)
	w.awaitMessage(v1alpha1.PhaseStalled, "Rollout web in us can be in only one Fleet")
	w.commit("2")
	w.awaitMember("us", "web", v1alpha1.PhaseStalled, "Fleet "+w.namespace+"/other in cluster staging does not exist")
	w.kubectl("us", "patch", "rollout", "web", "--type=merge", "-p", `{"spec": {"fleet": {"name": "shop"}}}`)
	w.awaitMessage(v1alpha1.PhasePaused, "waits for approval before wave 1")

	w.kubectl("eu", "set", "image", "deployment/payments", "app=app:v9")
	w.awaitMember("eu", "payments", v1alpha1.PhaseStalled, "is held, because version 2 has been used already")
	w.kubectl("staging", "delete", "fleet", "shop")
	w.awaitMember("eu", "web", v1alpha1.PhaseStalled, "Version 2 is held. Fleet "+w.namespace+"/shop in cluster staging does not exist")
	w.assertServing("1 1 | 1 1 | 1 1")
	w.kubectl("eu", "patch", "rollout", "web", "--type=merge", "-p", `{"spec": {"fleet": null}}`)
	w.awaitServing("1 1 | 1 2 | 1 1")
}

func TestAFleetWithNoWavesOrdersOneClusterAndTellsItsStoryInTemporal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	version := func(number string) string {
		return sandbox.VersionedDeployment("payments", number, "private-image:v"+number) + sandbox.VersionedDeployment("web", number, "private-image:v"+number)
	}
	w.apply("staging", version("1")+`
---
{apiVersion: sluice.dev/v1alpha1, kind: Rollout, metadata: {name: payments}, spec: {workloadRef: {name: payments}, fleet: {name: shop}}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {workloadRef: {name: web}, fleet: {name: shop}, steps: [`+gated+`]}}`)
	w.createFleet("")
	w.awaitEnd("1", v1alpha1.OutcomeSucceeded)
	w.apply("staging", version("2"))
	w.awaitMessage(v1alpha1.PhasePaused, "web waits for promotion at step 2")
	assert.Equal(t, "payments-v2", w.member("staging", "payments").Stable.Revision)

	temporal, err := clusters.Hub().DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id := "staging/fleet/" + w.namespace + "/shop"
	require.NoError(t, temporal.CancelWorkflow(w.ctx, id, ""))
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	assert.Contains(t, w.status().Message, "its workflow was cancelled in Temporal")
	assert.Equal(t, "payments-v1", w.member("staging", "payments").Stable.Revision)

	runs, err := sandbox.Histories(w.ctx, temporal, id)
	require.NoError(t, err)
	var story []string
	for _, run := range runs {
		encoded, err := proto.Marshal(run)
		require.NoError(t, err)
		assert.NotContains(t, string(encoded), "private-image")
		require.NoError(t, sandbox.RecordHistory("fleet", id, run))
		for _, event := range run.GetEvents() {
			if event.GetActivityTaskScheduledEventAttributes() != nil {
				story = append(story, string(event.GetUserMetadata().GetSummary().GetData()))
			}
		}
	}
	assert.Regexp(t, `(?s)Check every cluster's members for version 2.*Release version 2 in wave 1.*staging: release version 2 of payments.*staging: release version 2 of web.*`+
		`staging: revert version 2.*Revert version 2 in wave 1`, strings.Join(story, "\n"))
}
