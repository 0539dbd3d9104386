package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestTheCanaryAnswersEachConfirmedWeightAndIsPromotedInPlace(t *testing.T) {
	t.Parallel()
	s := setup{proxies: 2, steps: "{weight: 10}, {pause: {}}, {weight: 25}, {pause: {}}, {weight: 50}, {pause: {}}, {weight: 100}, {pause: {}}"}
	w := serving(t, s)
	before, stablePods := w.userObjects(), w.pods("web:v1")
	w.adopt(s)
	w.kubectl("set", "image", "deployment/web", "app=web:v2")

	var canaryPods []string
	for i, step := range []struct {
		weight int32
		pods   int
	}{{10, 1}, {25, 1}, {50, 2}, {100, 4}} {
		status := w.awaitPause(int32(2*i + 2))
		assert.Equal(t, step.weight, status.ConfirmedWeight)
		assert.Equal(t, "2/2 proxies confirmed", status.Confirmation.Message)
		assert.Equal(t, v1alpha1.EvidenceProbe, status.Confirmation.Evidence)
		assert.Equal(t, "True/AwaitingPromotion", condition(status, v1alpha1.ConditionReconciling))
		w.assertShare("web:v2", float64(step.weight))
		canaryPods = w.pods("web:v2")
		assert.Len(t, canaryPods, step.pods)
		assert.Equal(t, stablePods, w.pods("web:v1"), "stable stays at full size")
		assert.Equal(t, map[string]int{"Deployment": 1, "ControllerRevision": 1}, w.owners())
		assert.Contains(t, get(w, api.Live.Revisions, "web-v2").Finalizers, v1alpha1.FinalizerPods)
		w.sluice("promote", "web")
	}

	status := w.awaitStable("web-v2")
	assert.Equal(t, "True/Released", condition(status, v1alpha1.ConditionReady))
	assert.Empty(t, condition(status, v1alpha1.ConditionReconciling))
	assert.Equal(t, before, w.userObjects())
	assert.False(t, w.deployment().Paused)
	w.kubectl("rollout", "status", "deployment/web", "--timeout=1m")
	assert.Equal(t, canaryPods, w.pods(""), "the promoted pods are the canary's own")
	assert.Equal(t, map[string]int{"Deployment": 1, "ControllerRevision": 1}, w.owners())
	for _, revision := range list(w, api.Live.Revisions) {
		assert.Empty(t, revision.Finalizers)
	}
	w.assertShare("web:v2", 100)
	w.awaitEvents("Adopted: ", "RevisionCreated: Created revision web-v2", "ReleaseStarted: ", "StepStarted: Step 1/8: Shift 10% to web-v2",
		"StepStarted: Step 8/8: Pause until promoted", "WeightConfirmed: 25% to web-v2: 2/2 proxies confirmed", "Committed: ", "ReleaseSucceeded: ")
}

func TestEveryTemplateGetsOneNumberedRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	// A revision's data is immutable byte for byte, so these must survive its later patches.
	awkward := "        args: ['<a & b>', \"\\u2028é\", '9007199254740993']\n        resources: {limits: {cpu: 0.5}}\n"
	for _, image := range []string{"web:v1", "web:v2"} {
		w.apply(sandbox.Deployment("web", image, 1) + awkward)
		w.kubectl("rollout", "status", "deployment/web", "--timeout=1m")
	}
	w.apply(rollout("web", setup{noRoute: true}))
	w.awaitStable("web-v2")
	assert.Equal(t, map[string]int{"Deployment": 1, "ControllerRevision": 1}, w.owners(), "the old ReplicaSet belongs to its revision")

	w.start("web:v3")
	w.awaitStable("web-v3")
	w.start("web:v1")
	w.awaitStable("web-v1")

	for i, revision := range list(w, api.Live.Revisions) {
		assert.Equal(t, fmt.Sprintf("web-v%d", i+1), revision.Name)
		assert.EqualValues(t, i+1, revision.Number)
		assert.Contains(t, fmt.Sprint(revision.Template.Fields()), fmt.Sprintf("image:web:v%d", i+1))
	}
	assert.Len(t, list(w, api.Live.Revisions), 3, "a template that comes back keeps its revision")
	w.kubectl("rollout", "status", "deployment/web", "--timeout=1m")
	assert.Equal(t, map[string]int{"Deployment": 1, "ControllerRevision": 2}, w.owners())
}

func TestARevisionNameThatIsTakenIsSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(sandbox.Deployment("web", "web:v1", 1) + `
---
{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: web-v1}, revision: 7, data: {someone: else}}
` + rollout("web", setup{noRoute: true}))

	w.awaitStable("web-v2")
	assert.EqualValues(t, 7, get(w, api.Live.Revisions, "web-v1").Number)
}

func TestNamesOfTheGreatestLengthWork(t *testing.T) {
	t.Parallel()
	long, service := strings.Repeat("a", 253), strings.Repeat("s", 63)
	deployment := strings.Replace(sandbox.Deployment("web", "web:v1", 1), "{name: web}", "{name: "+long+"}", 1)
	w := serving(t, setup{app: deployment + sandbox.Service(service, "web") + sandbox.Route(long, service)})
	w.apply(strings.NewReplacer("name: web", "name: "+long, "service: web", "service: "+service).Replace(rollout(long, setup{})))

	w.sluice("start", long, "--image", "web:v2", "--watch")
	w.assertShare("web:v2", 100)
}

func TestNoWeightOutrunsReadyPods(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: "{weight: 25}, {pause: {}}, {weight: 75}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(2)
	box.GateReadiness(w.namespace, func(string) bool { return false })

	w.sluice("promote", "web")
	w.awaitPhase(v1alpha1.PhaseProgressing, "1 of 3 ready")
	w.consistently(func() { assert.EqualValues(t, 25, w.status().RequestedWeight) })
	box.GateReadiness(w.namespace, nil)
	assert.EqualValues(t, 75, w.awaitPause(4).ConfirmedWeight)
}

func TestOldPodsWaitForARouteThatSluiceDoesNotManage(t *testing.T) {
	t.Parallel()
	other := strings.Replace(sandbox.Route("other", "web"), "- backendRefs", "- matches: [{path: {value: /other}}]\n    backendRefs", 1)
	w := pausedHalfway(t, setup{app: app(4) + other, confirm: "drain: 300ms, settle: 1h"})
	require.Len(t, w.status().Warnings, 1)
	assert.Contains(t, w.status().Warnings[0], "HTTPRoute other")
	assert.InDelta(t, 100, w.shares(w.proxies[0].URL + "/other")["web:v1"], 0.001)
	w.startLoad(w.proxies[0].URL, w.proxies[0].URL+"/other")

	w.sluice("promote", "web")
	w.awaitPhase(v1alpha1.PhaseProgressing, "HTTPRoute other, which Sluice does not manage")
	w.consistently(func() { assert.Len(t, w.pods("web:v1"), 4) })
	w.patch(write.Rollout, "web", `{"spec":{"confirm":{"settle":"1s"}}}`)
	w.awaitStable("web-v2")
}

func TestStepsThatComeWithATemplateApplyToItsRelease(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: "{weight: 50}"})
	source := w.startSource(healthy)
	// Tools write the Deployment first, so the release has begun when the Rollout is written.
	box.GateReadiness(w.namespace, func(string) bool { return false })
	w.setImage("web:v2")
	w.awaitPods("web:v2", 2)
	w.apply(source.gate(1) + rollout("web", setup{steps: "{weight: 25}, {pause: {}}", more: "analysis: {background: {template: gate}}"}))
	w.await(func(*assert.CollectT, v1alpha1.RolloutStatus) {})
	box.GateReadiness(w.namespace, nil)

	assert.EqualValues(t, 25, w.awaitPause(2).ConfirmedWeight)
	w.awaitAnalysis(v1alpha1.RoleBackground, v1alpha1.VerdictPassed, "")
}
