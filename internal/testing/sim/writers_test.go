package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/write"
)

// In hold mode Always, each apply of the route's manifest takes the probe out once the split has gone, and Sluice puts it back.
func TestAReleaseEndsWhileAToolKeepsApplyingTheRoute(t *testing.T) {
	for _, c := range []struct {
		name, confirm string
		prepare       func(*scenario)
	}{
		{"more often than a proxy loads it", "drain: 1s", func(s *scenario) { s.Proxies[0].Delay = 12 * time.Second }},
		{"more often than the drain lasts", "drain: 30s", func(*scenario) {}},
		{"more often than a change settles", "settle: 30s", func(s *scenario) {
			s.acceptRoutes()
			s.Delete(write.GatewayProxy, "edge")
		}},
	} {
		for ending, end := range map[string]func(*scenario){
			"promoted": func(s *scenario) { s.Promote(); s.awaitStable("web-v2") },
			"aborted":  func(s *scenario) { s.abort(); s.awaitAborted() },
		} {
			t.Run(c.name+"/"+ending, func(t *testing.T) {
				play(t, Config{Replicas: 2, Policies: Always}, func(s *scenario) {
					c.prepare(s)
					before := s.userObjects()
					s.pauseHalfway("confirm: {" + c.confirm + "}")
					s.keepApplying(write.HTTPRoute, 5*time.Second)
					end(s)
					assert.Equal(s.t, before, s.userObjects())
				})
			})
		}
	}
}

// keepApplying applies an object's manifest at an interval, for the rest of the run.
func (s *scenario) keepApplying(kind write.Kind, interval time.Duration) {
	s.Reapply(kind)
	s.after(interval, func() { s.keepApplying(kind, interval) })
}
