package sim

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func TestASecondRolloutStallsUntilTheFirstHasGone(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		awaitFirstStable := func(revision string) {
			s.eventually("Rollout first to make "+revision+" stable", func() bool {
				status := viewOf[*v1alpha1.Rollout](s.api.get(write.Rollout, "first")).Status
				return condition(status, v1alpha1.ConditionReady) == "True/Released" && status.Stable.Revision == revision
			})
		}
		s.Apply("{kind: Rollout, metadata: {name: first}, spec: " + rolloutDefaults + "}")
		awaitFirstStable("web-v1")
		owner := s.Deployment().AdoptedBy()

		s.CreateRollout("{}")
		s.awaitStalled("WorkloadTaken", "Deployment web is released by Rollout first")
		s.release("web:v2")
		awaitFirstStable("web-v2")
		assert.Equal(s.t, owner, s.Deployment().AdoptedBy())
		assert.Equal(s.t, []string{"first"}, s.names(write.TrafficRouting))

		s.remove(write.Rollout, "first")
		s.awaitStable("web-v2")
	})
}

func TestAServiceThatSelectsOtherPodsStallsTheRelease(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt(halfway)
		before := s.userObjects()
		s.Apply("{kind: Pod, metadata: {name: debug, labels: {app: web}}, spec: {containers: [{name: app, image: debug}]}}")
		s.Settle()

		s.release("web:v2")
		s.awaitStalled("ServiceShared", "Service web also selects pod debug")
		s.assertPodsStay("web:v2", nil)
		assert.Equal(s.t, before, s.userObjects())
		s.Delete(write.Pod, "debug")
		s.awaitPause(2)
	})
}

func TestARouteDeletedMidReleaseStallsItUntilItIsBack(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway()
		s.Delete(write.HTTPRoute, app)
		s.awaitStalled("RouteNotFound", "")
		s.Promote()
		s.consistently("the weight stays", func() bool { return s.Status().RequestedWeight == 50 })

		s.Reapply(write.HTTPRoute)
		s.awaitStable("web-v2")
	})
}

func TestAnAPIServerErrorShowsInTheTrafficRoutingsStatusAndIsOutlasted(t *testing.T) {
	play(t, Config{Replicas: 1}, func(s *scenario) {
		s.adopt("")
		s.Settle()
		s.Refuse = map[write.Kind]error{write.HTTPRoute: apierrors.NewInternalError(errors.New("etcd is down"))}
		s.release("web:v2")
		s.eventually("the TrafficRouting to show the error", func() bool {
			status := s.routing().Status
			return status.Phase == v1alpha1.RoutingProgressing && strings.Contains(status.Message, "Failed, and will try again: patch HTTPRoute")
		})
		assert.Empty(s.t, s.routing().Status.Claims)
		s.Refuse = nil
		s.awaitStable("web-v2")
	})
}
