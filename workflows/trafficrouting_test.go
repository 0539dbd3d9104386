package workflows

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/routes"
)

type routesReply = reply[activities.RoutesResult]

func lagging(generation int64, acked ...string) routesReply {
	return routesReply{result: activities.RoutesResult{Lag: &routes.Lag{Claims: "50% to web-canary", Generation: generation, Acked: acked, Missing: []string{"c"}}}}
}

func TestAcksAddUpUntilTheChangeHasItsAnswerOrIsOvertaken(t *testing.T) {
	s := newScript(t)
	inputs := answer[activities.RoutesInput](s, "SyncRoutes", lagging(1, "a1"), lagging(1, "b1"), lagging(2, "a2"), routesReply{})
	s.wakeAt(linger / 2)
	s.run(TrafficRouting, web)
	assert.Equal(t, []activities.RoutesInput{
		{Key: web},
		{Key: web, Resumed: true, Acked: []string{"a1"}},
		{Key: web, Resumed: true, Acked: []string{"a1", "b1"}},
		{Key: web, Resumed: true, Acked: []string{"a2"}},
		{Key: web},
	}, *inputs)
}

func TestRoutesThatAnotherWriterKeepsChangingAreLeftToTheDispatcherInTheEnd(t *testing.T) {
	s := newScript(t)
	answer[activities.RoutesInput](s, "SyncRoutes", routesReply{err: conflict})
	s.run(TrafficRouting, web)
	assert.Equal(t, []string{"SyncRoutes at 0s", "SyncRoutes at 1s", "SyncRoutes at 3s", "SyncRoutes at 6s", "SyncRoutes at 10s"}, s.calls)
}

func TestTheWorkflowOfATrafficRoutingThatHasGoneEndsAtOnce(t *testing.T) {
	s := newScript(t)
	answer[activities.RoutesInput](s, "SyncRoutes", routesReply{result: activities.RoutesResult{Gone: true}})
	s.run(TrafficRouting, web)
	assert.Equal(t, s.began, s.Now())
}
