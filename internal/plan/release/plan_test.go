package release

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/proptest"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func parse[T any](t require.TestingT, format string, args ...any) *T {
	var value T
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	return &value
}

func decode[T any](t require.TestingT, as func(map[string]any) (T, error), format string, args ...any) T {
	value, err := as(*parse[map[string]any](t, format, args...))
	require.NoError(t, err)
	return value
}

// confirmedHalfway is a release of one pod beside two, whose 50% every proxy confirmed a minute ago.
func confirmedHalfway(t require.TestingT) Snapshot {
	const (
		template = "{metadata: {labels: {app: web, pod-template-hash: h%d}}, spec: {image: v%[1]d}}"
		traffic  = "{service: web, routes: [{kind: HTTPRoute, name: web}]}"
		fence    = `labels: {sluice.dev/guarded: "true"}, annotations: {sluice.dev/intent: r-1/steps, sluice.dev/pinned-for: d, sluice.dev/guarded-for: d,
			sluice.dev/rollout: web, sluice.dev/release: r-1, sluice.dev/pod-labels: "app=web,pod-template-hash=h1"}`
		ours  = "labels: {sluice.dev/workload-uid: d}"
		since = "since: '2030-01-01T11:59:00.000000Z'"
	)
	s := Snapshot{
		Rollout: parse[v1alpha1.Rollout](t, `{metadata: {name: web, uid: r, finalizers: [sluice.dev/hand-back]},
			spec: {workloadRef: {name: web}, traffic: %s, confirm: {timeout: 10m, onTimeout: Abort, drain: 2s, settle: 5m}},
			status: {requestedWeight: 50, workload: {name: web, uid: d}, stable: {revision: web-v1, podTemplateHash: h1},
				release: {id: r-1, stage: Shifting, step: 1, routedStep: 1, routed: true, %s, traffic: %[1]s, steps: [{weight: 50}, {pause: {}}],
					from: {revision: web-v1, podTemplateHash: h1}, to: {revision: web-v2, podTemplateHash: h2}}}}`, traffic, since),
		Deployment: decode(t, workload.DecodeDeployment, `{metadata: {name: web, uid: d, labels: {sluice.dev/rollout-uid: r}},
			spec: {paused: true, replicas: 2, template: %s}}`, fmt.Sprintf(template, 2)),
		Routings: []*v1alpha1.TrafficRouting{parse[v1alpha1.TrafficRouting](t, `{metadata: {name: web, generation: 3, labels: {sluice.dev/rollout-uid: r}},
			spec: {traffic: [%s], claims: [{service: web, routes: [{kind: HTTPRoute, name: web}], canaryService: web-canary,
 weight: 50, state: Splitting, rollout: web, rolloutUID: r, release: r-1}]},
			status: {observedGeneration: 3, routes: [{kind: HTTPRoute, name: web, generation: 5}],
				claims: [{service: web, confirmation: {result: Confirmed, %s}}]}}`, traffic, since)},
		Routes: []*route.Route{decode(t, gatewayapi.DecodeHTTPRoute, "{metadata: {name: web, generation: 5}, spec: {rules: [{backendRefs: [{name: web}]}]}}")},
		Services: []*corev1.Service{
			parse[corev1.Service](t, "{metadata: {name: web, %s}, spec: {selector: {app: web, pod-template-hash: h1}}}", fence),
			parse[corev1.Service](t, "{metadata: {name: web-canary, %s}, spec: {selector: {app: web, pod-template-hash: h2}}}", ours),
		},
	}
	s.Services[1].Annotations = map[string]string{v1alpha1.AnnotationTwinOf: "web", v1alpha1.AnnotationCopied: likenessOf(s.Services[0], false).record()}
	for i, owner := range []string{"kind: Deployment, uid: d", "kind: ControllerRevision, uid: v2"} {
		version := fmt.Sprintf(template, i+1)
		s.Revisions = append(s.Revisions, decode(t, revision.Decode, `{revision: %d, data: {spec: {template: %s}},
			metadata: {name: web-v%[1]d, uid: v%[1]d, %[3]s, finalizers: [sluice.dev/pods], annotations: {sluice.dev/passed: "true"}}}`, i+1, version, ours))
		s.ReplicaSets = append(s.ReplicaSets, decode(t, workload.DecodeReplicaSet, `{
			metadata: {name: web-h%d, uid: rs%[1]d, %s, %s, ownerReferences: [{controller: true, %s}]},
			spec: {replicas: %d, template: %s}, status: {replicas: %[5]d, availableReplicas: %[5]d}}`, i+1, ours, "annotations: {sluice.dev/intent: r-1/steps/1}", owner, 2-i, version))
	}
	s.Revisions[0].Annotations[v1alpha1.AnnotationTargetPorts] = `{"web":{}}`
	s.Pods = []*workload.Pod{decode(t, workload.DecodePod,
		"{metadata: {name: canary, labels: {app: web, pod-template-hash: h2}, ownerReferences: [{controller: true, uid: rs2}]}}")}
	s.Slices = []*discoveryv1.EndpointSlice{parse[discoveryv1.EndpointSlice](t,
		"{metadata: {labels: {kubernetes.io/service-name: web-canary}}, endpoints: [{targetRef: {name: canary}}]}")}
	return s
}

// settle stores each plan's status and its claim, as if every proxy had the claim already, until nothing more changes.
func settle(s *Snapshot, at time.Time) {
	for range 5 {
		plan := Decide(*s, Everything, at)
		s.Rollout.Status = plan.Status
		for _, request := range plan.Writes {
			if request.Kind == write.TrafficRouting {
				s.Routings[0].Spec.Claims = request.Body["spec"].(write.Fields)["claims"].([]v1alpha1.Claim)
			}
		}
	}
}

// upsets are things that can be different from confirmedHalfway, each with the stage that follows.
var upsets = []struct {
	name  string
	apply func(*Snapshot)
	stage v1alpha1.Stage
}{
	{"nothing", func(*Snapshot) {}, v1alpha1.StagePausing},
	{"a tally of an earlier claim", func(s *Snapshot) { s.Routings[0].Generation++ }, v1alpha1.StageShifting},
	{"a tally of an earlier route", func(s *Snapshot) { s.Routes[0].Generation++ }, v1alpha1.StageShifting},
	{"a tally of a namesake route", func(s *Snapshot) { s.Routes[0].UID = "new" }, v1alpha1.StageShifting},
	{"a claim of a namesake Rollout", func(s *Snapshot) { s.Routings[0].Spec.Claims[0].RolloutUID = "old" }, v1alpha1.StageShifting},
	{"a lagging proxy", func(s *Snapshot) { s.Routings[0].Status.Claims[0].Confirmation.Result = v1alpha1.ResultPending }, v1alpha1.StageShifting},
	{"time left to settle", func(s *Snapshot) { s.Routings[0].Status.Claims[0].Confirmation.Result = v1alpha1.ResultUnverifiable }, v1alpha1.StageShifting},
	{"a canary that is not available", func(s *Snapshot) { s.ReplicaSets[1].Available = 0 }, v1alpha1.StageShifting},
	{"a canary that is not listed", func(s *Snapshot) { s.Slices = nil }, v1alpha1.StageShifting},
	{"a slice left over from the last canary", func(s *Snapshot) {
		s.Slices = append(s.Slices, &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "web-canary"}},
			Endpoints:  []discoveryv1.Endpoint{{TargetRef: &corev1.ObjectReference{Name: "stable"}}},
		})
	}, v1alpha1.StageShifting},
	{"a lost pin", func(s *Snapshot) { delete(s.Services[0].Spec.Selector, workload.HashLabel) }, v1alpha1.StageShifting},
	{"a pause", func(s *Snapshot) { s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Pause: true} }, v1alpha1.StageShifting},
	{"an abort of another release", func(s *Snapshot) { s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-0", Abort: true} }, v1alpha1.StagePausing},
	{"an abort", func(s *Snapshot) { s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Abort: true} }, v1alpha1.StageWithdrawing},
	{"a rejection", func(s *Snapshot) { s.Routings[0].Status.Claims[0].Confirmation.Result = v1alpha1.ResultRejected }, v1alpha1.StageWithdrawing},
	{"an overdue proxy", func(s *Snapshot) {
		s.Routings[0].Status.Claims[0].Confirmation.Result, s.Rollout.Spec.Confirm.Timeout = v1alpha1.ResultPending, "1m"
	}, v1alpha1.StageWithdrawing},
	{"another template", func(s *Snapshot) { s.Deployment.Template = s.ReplicaSets[0].Template }, v1alpha1.StageWithdrawing},
	{"an unpause", func(s *Snapshot) { s.Deployment.Paused = false }, v1alpha1.StageWithdrawing},
	{"a namesake Deployment", func(s *Snapshot) { s.Deployment.UID = types.UID("new") }, v1alpha1.StageWithdrawing},
	{"a removal", func(s *Snapshot) { s.Rollout.DeletionTimestamp = &metav1.Time{Time: now} }, v1alpha1.StageWithdrawing},
}

func TestAStepCountsOnlyWhenItsOwnChangeIsConfirmed(t *testing.T) {
	for _, upset := range upsets {
		s := confirmedHalfway(t)
		upset.apply(&s)
		assert.Equal(t, upset.stage, Decide(s, Everything, now).Status.Release.Stage, upset.name)
		if upset.stage == v1alpha1.StagePausing {
			upset.stage = v1alpha1.StageShifting
		}
		assert.Equal(t, upset.stage, Decide(s, SafetyOnly, now).Status.Release.Stage, "%s, without Temporal", upset.name)
	}
}

func TestOnlyAStepsOwnGatesAndARequestedAbortRestOnLessThanEverything(t *testing.T) {
	for name, c := range map[string]struct {
		apply func(*Snapshot)
		gate  Gate
	}{
		"a confirmed step": {func(*Snapshot) {}, ProxyGate},
		"a lagging proxy":  {func(s *Snapshot) { s.Routings[0].Generation++ }, NoGate},
		"ready pods":       {func(s *Snapshot) { s.Rollout.Status.Release.Stage = v1alpha1.StageScaling }, CapacityGate},
		"an abort":         {func(s *Snapshot) { s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Abort: true} }, AbortGate},
		"an unpause":       {func(s *Snapshot) { s.Deployment.Paused = false }, EveryGate},
		"the commit": {func(s *Snapshot) {
			s.Rollout.Status.Release.Steps, s.Deployment.Replicas = nil, 1
		}, EveryGate},
	} {
		s := confirmedHalfway(t)
		c.apply(&s)
		assert.Equal(t, c.gate, Decide(s, Everything, now).Gate(s.Rollout), name)
	}
}

func TestAnOutageShowsInStatusUntilItIsOver(t *testing.T) {
	s := confirmedHalfway(t)
	s.Rollout.Status = Decide(s, Stranded, now).Status
	assert.Equal(t, v1alpha1.StageShifting, s.Rollout.Status.Release.Stage)
	assert.Regexp(t, "^The worker cannot reach Temporal.*Stopped at: Shift 50% to web-v2$", s.Rollout.Status.Message)
	assert.True(t, Decide(s, Stranded, now.Add(time.Second)).Idle(s.Rollout))
	assert.NotContains(t, Decide(s, Everything, now).Status.Message, "Temporal")
}

func TestAnAbortStampsEveryTargetEvenWhereNothingElseChanges(t *testing.T) {
	s := confirmedHalfway(t)
	s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Abort: true}
	s.Rollout.Status = Decide(s, Everything, now).Status

	var targets []string
	for _, write := range Decide(s, Everything, now).Writes {
		targets = append(targets, write.Kind.Name+"/"+write.Name)
	}
	assert.ElementsMatch(t, []string{"TrafficRouting/web", "Service/web", "ReplicaSet/web-h2", "ControllerRevision/web-v2"}, targets)
}

func TestAPodOnALostNodeHoldsARetirementOnlyForItsGracePeriod(t *testing.T) {
	s := confirmedHalfway(t)
	s.ReplicaSets[1].Replicas, s.ReplicaSets[1].Pods = 0, 0
	s.Pods[0].DeletionTimestamp = &metav1.Time{Time: now.Add(time.Minute)}

	p := &planner{Snapshot: s, Plan: Plan{Status: s.Rollout.Status}, now: now}
	assert.False(t, p.retire())
	p.now = p.WakeAt
	assert.True(t, p.retire())
}

func TestWhateverIsAmissAPlanIsSafeAndComesToRest(t *testing.T) {
	stages := []v1alpha1.Stage{
		v1alpha1.StagePreparing, v1alpha1.StageConnecting, v1alpha1.StageScaling, v1alpha1.StageShifting, v1alpha1.StageSwitching,
		v1alpha1.StageHandingOver, v1alpha1.StageDraining, v1alpha1.StageRetiring, v1alpha1.StageReturning, v1alpha1.StageCleaningUp, v1alpha1.StageFinished,
	}
	losses := []func(*Snapshot){
		func(s *Snapshot) { s.Deployment = nil }, func(s *Snapshot) { s.Routings = nil }, func(s *Snapshot) { s.Routes = nil },
		func(s *Snapshot) { s.Services = nil }, func(s *Snapshot) { s.Revisions = nil }, func(s *Snapshot) { s.ReplicaSets = nil },
	}
	proptest.Check(t, func(t *rapid.T) {
		s := confirmedHalfway(t)
		at := rapid.IntRange(0, len(stages)-1).Draw(t, "stage")
		s.Rollout.Status.Release.Stage, s.Rollout.Status.Release.Committed = stages[at], at >= 4
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(upsets)-1), 0, 3).Draw(t, "upsets") {
			upsets[i].apply(&s)
		}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(losses)-1), 0, 2).Draw(t, "losses") {
			losses[i](&s)
		}
		for range 30 {
			before := s.Rollout.DeepCopy()
			plan := Decide(s, Everything, now)
			require.Equal(t, before, s.Rollout, "the snapshot is not modified")
			for _, request := range plan.Writes {
				require.Equal(t, NoGate, plan.Gate(s.Rollout), "the cursor waits for its writes")
				spec, _ := request.Body["spec"].(write.Fields)
				if request.Kind == write.ReplicaSet && request.Verb == write.VerbPatch && spec["replicas"] == int32(0) {
					require.Contains(t, stages[7:], s.Rollout.Status.Release.Stage, "pods go only after the drain")
				}
			}
			if len(plan.Writes) > 0 || plan.Idle(s.Rollout) {
				return
			}
			s.Rollout.Status = plan.Status
		}
		t.Fatal("the status keeps changing")
	})
}

// inLane is confirmedHalfway for a Rollout that follows a shared TrafficRouting's 50%, and waits at a pause.
func inLane(t require.TestingT) Snapshot {
	s := confirmedHalfway(t)
	routing, release := s.Routings[0], s.Rollout.Status.Release
	routing.Name, routing.Labels, routing.Spec.Strategy = "lane", nil, &v1alpha1.Strategy{Weight: 50}
	release.TrafficRouting, release.Joined, release.RoutedStep = "lane", true, 0
	release.Steps, release.Stage = release.Steps[1:], v1alpha1.StagePausing
	s.ReplicaSets[1].Annotations[v1alpha1.AnnotationIntent] = "r-1/steps/0"
	return s
}

func TestALanesWeightRisesOnlyWithPodsAndFallsAtOnce(t *testing.T) {
	s := inLane(t)
	s.Routings[0].Spec.Strategy.Weight = 100
	plan := Decide(s, Everything, now)
	assert.EqualValues(t, 50, plan.Status.RequestedWeight)
	require.Len(t, plan.Writes, 1)
	assert.Equal(t, "scale to 2", plan.Writes[0].Why)

	s.Routings[0].Spec.Strategy = nil
	plan = Decide(s, SafetyOnly, now)
	assert.Zero(t, plan.Status.RequestedWeight)
	assert.Empty(t, plan.Writes, "the intent is recorded first")
}

func TestAMemberWritesItsOwnClaimAndKeepsTheOthers(t *testing.T) {
	s := inLane(t)
	other := v1alpha1.Claim{Traffic: v1alpha1.Traffic{Service: "api"}, RolloutUID: "other"}
	s.Routings[0].Spec.Claims = []v1alpha1.Claim{other}
	writes := Decide(s, Everything, now).Writes
	require.Len(t, writes, 1)
	claims := writes[0].Body["spec"].(write.Fields)["claims"].([]v1alpha1.Claim)
	require.Len(t, claims, 2)
	assert.Equal(t, other, claims[0])

	s.Routings[0].Spec.Claims[0].Service = "web"
	plan := Decide(s, Everything, now)
	assert.Empty(t, plan.Writes)
	assert.Equal(t, v1alpha1.PhaseStalled, plan.Status.Phase)
}
