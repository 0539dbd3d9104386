package sim

import (
	"errors"
	"fmt"
	"slices"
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
		s.Apply("{kind: Rollout, metadata: {name: first}, spec: " + fmt.Sprintf(rolloutDefaults, s.Kind().Name) + "}")
		awaitFirstStable("web-v1")
		owner := s.Workload().AdoptedBy()

		s.CreateRollout("{}")
		s.awaitStalled("WorkloadTaken", "Deployment web is already managed by Rollout first")
		s.release("web:v2")
		awaitFirstStable("web-v2")
		assert.Equal(s.t, owner, s.Workload().AdoptedBy())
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

func TestAWeightIsNotConfirmedByTheLossOfItsRoute(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt("")
		s.Settle()
		s.release("web:v2")
		s.eventually("a weight to be requested", func() bool { return s.Status().RequestedWeight > 0 })
		s.Delete(write.HTTPRoute, app)
		s.awaitStalled("RouteNotFound", "")
		s.consistently("no weight is confirmed", func() bool { return s.Status().ConfirmedWeight == 0 })
	})
}

func TestAnAPIServerErrorShowsInTheTrafficRoutingsStatusAndIsOutlasted(t *testing.T) {
	play(t, Config{Replicas: 1}, func(s *scenario) {
		s.adopt("")
		s.Settle()
		s.refuse(write.HTTPRoute, apierrors.NewInternalError(errors.New("etcd is down")))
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

// refuse has the API server answer Sluice's writes to the application's object of a kind with an error.
func (s *scenario) refuse(kind write.Kind, err error) {
	s.Refuse = func(written write.Kind, name string) error {
		if written == kind && name == app {
			return err
		}
		return nil
	}
}

func TestAReleaseWhoseWritesAreRefusedCanStillEnd(t *testing.T) {
	for _, kind := range []write.Kind{write.Service, write.HTTPRoute} {
		t.Run(kind.Name, func(t *testing.T) {
			play(t, Config{}, func(s *scenario) {
				s.adopt(halfway + ", confirm: {onTimeout: Hold}")
				s.Settle()
				s.refuse(kind, apierrors.NewForbidden(kind.GroupResource(), app, errors.New("hands off")))

				s.release("web:v2")
				s.awaitPhase(v1alpha1.PhaseStalled, "hands off")
				s.abort()
				s.awaitAborted()

				s.remove(write.Revision, "web-v2")
				s.consistently("the abort outlasts its revision", func() bool { return s.Status().Phase == v1alpha1.PhaseAborted })
			})
		})
	}
}

func TestAMistakeStallsChangesNoTrafficAndRecoversOnceFixed(t *testing.T) {
	deployment := fmt.Sprintf(deploymentManifest, 4)
	for _, c := range []struct {
		reason, saying string
		kind           write.Kind
		// broken takes the place of the object, and fix brings it back.
		broken, fix string
	}{
		{"WorkloadNotFound", "Deployment web does not exist", write.Deployment, "", deployment},
		{"ServiceNotFound", "Service web does not exist", write.Service, "", serviceManifest},
		{"RouteNotFound", "HTTPRoute web does not exist", write.HTTPRoute, "", routeManifest},
		{"RouteMissesService", "HTTPRoute web has no backend for Service web", write.HTTPRoute, strings.Replace(routeManifest, "web, port", "other, port", 1), routeManifest},
		{"ServiceMissesPods", "Service web does not select the pods", write.Service, strings.Replace(serviceManifest, "app: web", "app: other", 1), serviceManifest},
	} {
		t.Run(c.reason, func(t *testing.T) {
			play(t, Config{}, func(s *scenario) {
				s.Delete(c.kind, app)
				s.Apply(c.broken)
				s.Settle()
				var written []string
				s.watch(func(changed change) {
					// The Deployment is held all the same.
					if kind := changed.object().kind; changed.by.name == sluice && !slices.Contains([]write.Kind{write.Rollout, write.Deployment, write.Revision}, kind) {
						written = append(written, kind.Name)
					}
				})
				s.CreateRollout("{}")

				s.awaitStalled(c.reason, c.saying)
				assert.Equal(s.t, "False/"+c.reason, condition(s.Status(), v1alpha1.ConditionReady))
				s.awaitEvent(c.reason + ": " + c.saying)
				s.Run(quiet)
				assert.Empty(s.t, written)

				s.Apply(c.fix)
				assert.Empty(s.t, condition(s.awaitStable("web-v1"), v1alpha1.ConditionStalled))
			})
		})
	}
}
