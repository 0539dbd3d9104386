package rollout

import (
	"testing"
	"time"

	"sluice.dev/sluice/internal/plan/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

func behindAWS(s *fixture) {
	s.Routes[0].Classes = []route.Class{{Profile: profile.Of("gateway.k8s.aws/alb")}}
}

// aboutToCommit is a release whose closing 100% every proxy has confirmed.
func aboutToCommit(t *testing.T) fixture {
	t.Helper()
	s := confirmedHalfway(t)
	release := s.Rollout.Status.Release
	release.Step, release.RoutedStep, release.RegisteredPods, s.Rollout.Status.RequestedWeight, s.Routings[0].Spec.Claims[0].Weight = 3, 3, 2, 100, 100
	s.Deployment.Replicas, s.ReplicaSets[0].Replicas, s.ReplicaSets[0].Available = 1, 1, 1
	return s
}

func TestBehindALoadBalancerAServiceKeepsItsOldPodsUntilTheNewOnesHaveHadTheirTime(t *testing.T) {
	for name, c := range map[string]struct {
		apply func(*fixture)
		wait  time.Duration
	}{
		"AWS's Gateway": {behindAWS, time.Minute},
		"an Ingress of AWS's that the Rollout does not list": {func(s *fixture) {
			s.Consumers = append(s.Consumers, decode(t, ingress.Decode,
				"{metadata: {annotations: {alb.ingress.kubernetes.io/target-type: ip}}, spec: {defaultBackend: {service: {name: web}}}}"))
		}, time.Minute},
		"the Service's own NLB": {func(s *fixture) { s.Services[0].Spec.LoadBalancerClass = new("eks.amazonaws.com/nlb") }, 3 * time.Minute},
		"a NEG":                 {func(s *fixture) { s.Services[0].Annotations["cloud.google.com/neg-status"] = "{}" }, 90 * time.Second},
		"the user's word":       {func(s *fixture) { s.Rollout.Spec.Confirm.Register = "10s" }, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := aboutToCommit(t)
			c.apply(&s)
			stage := func(at time.Time) v1alpha1.Stage {
				writeServices(t, &s)
				s.Rollout.Status = decide(s, state.Everything, at).Status
				return s.Rollout.Status.Release.Stage
			}
			require.Equal(t, v1alpha1.StageRegistering, stage(now), s.Rollout.Status.Message)
			require.Equal(t, v1alpha1.StageRegistering, stage(now.Add(time.Hour)))
			assert.Equal(t, map[string]string{"app": "web"}, s.Services[0].Spec.Selector)
			assert.Contains(t, s.Rollout.Status.Message, "Waiting for Service web to list the pods of web-v2")

			s.Slices = append(s.Slices, parse[discoveryv1.EndpointSlice](t, "{metadata: {labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {name: canary}}]}"))
			require.Equal(t, v1alpha1.StageRegistering, stage(now))
			require.Equal(t, v1alpha1.StageRegistering, stage(now.Add(c.wait-time.Second)))
			require.Equal(t, v1alpha1.StageSwitching, stage(now.Add(c.wait)))
			writeServices(t, &s)
			assert.Equal(t, "h2", s.Services[0].Spec.Selector[workload.HashLabel])
			assert.Empty(t, s.Services[0].Annotations[v1alpha1.AnnotationRepairs], "the missing pin was nobody's fault")
		})
	}
}

func TestWithNoSuchLoadBalancerTheServicesSwitchAtOnce(t *testing.T) {
	s := aboutToCommit(t)
	writeServices(t, &s)
	assert.Equal(t, v1alpha1.StageSwitching, decide(s, state.Everything, now).Status.Release.Stage)
}

func TestNewCanaryPodsGetTheLoadBalancersTimeBeforeTheyGetWeight(t *testing.T) {
	s := confirmedHalfway(t)
	behindAWS(&s)
	release := s.Rollout.Status.Release
	release.Stage, release.RoutedStep, s.Rollout.Status.RequestedWeight, s.Routings[0].Spec.Claims[0].Weight = v1alpha1.StageScaling, 0, 0, 0
	writeServices(t, &s)
	settle(&s, now)
	settle(&s, now.Add(59*time.Second))
	assert.Zero(t, s.Rollout.Status.RequestedWeight)
	assert.Equal(t, "Allowing 1m0s for the load balancer to find the pods of web-v2 healthy", s.Rollout.Status.Message)
	settle(&s, now.Add(time.Minute))
	assert.EqualValues(t, 50, s.Rollout.Status.RequestedWeight)
}

func TestAServiceThatCannotSelectBothSidesStallsBehindSuchALoadBalancer(t *testing.T) {
	s := confirmedHalfway(t)
	behindAWS(&s)
	s.Revisions[1].Template.Labels["tier"], s.Deployment.Template.Labels["tier"], s.ReplicaSets[1].Template.Labels["tier"] = "b", "b", "b"
	s.Services[0].Spec.Selector = map[string]string{workload.HashLabel: "h1"}
	s.Services[0].Annotations[v1alpha1.AnnotationDeferredSelector] = "app=web,tier=b"
	assert.Contains(t, stallOf(t, s), "Service web is behind a load balancer")
}

func TestAnUndoWaitsForNoOverlapThatItsServiceCannotHave(t *testing.T) {
	s := aboutToCommit(t)
	behindAWS(&s)
	s.Rollout.Status.Release.Undo = true
	s.Revisions[0].Template.Labels["tier"], s.ReplicaSets[0].Template.Labels["tier"], s.Services[0].Spec.Selector["tier"] = "b", "b", "b"
	s.Services[0].Annotations[v1alpha1.AnnotationPodLabels] = "app=web,pod-template-hash=h1,tier=b"
	writeServices(t, &s)
	assert.Equal(t, v1alpha1.StageSwitching, decide(s, state.Everything, now).Status.Release.Stage)
}

func TestThePinReturnsAfterTheOverlapThoughAnotherPodHasJoinedTheService(t *testing.T) {
	s := aboutToCommit(t)
	behindAWS(&s)
	for range 2 {
		writeServices(t, &s)
		s.Rollout.Status = decide(s, state.Everything, now).Status
	}
	require.NotContains(t, s.Services[0].Spec.Selector, workload.HashLabel)
	s.Pods = append(s.Pods, decode(t, workload.DecodePod, "{metadata: {name: job, labels: {app: web}}}"))
	s.Rollout.Status.Release.Stage = v1alpha1.StageSwitching
	writeServices(t, &s)
	assert.Equal(t, "h2", s.Services[0].Spec.Selector[workload.HashLabel])
}

func TestTheLoadBalancersTimeBeginsAgainWhenAPodIsMissing(t *testing.T) {
	s := confirmedHalfway(t)
	behindAWS(&s)
	release := s.Rollout.Status.Release
	release.Stage, release.RoutedStep, s.Rollout.Status.RequestedWeight, s.Routings[0].Spec.Claims[0].Weight = v1alpha1.StageScaling, 0, 0, 0
	writeServices(t, &s)
	settle(&s, now)
	s.ReplicaSets[1].Available = 0
	settle(&s, now.Add(30*time.Second))
	s.ReplicaSets[1].Available = 1
	settle(&s, now.Add(time.Minute))
	assert.Zero(t, s.Rollout.Status.RequestedWeight)
}
