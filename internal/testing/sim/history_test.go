package sim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/write"
)

func TestAnAdoptedDeploymentsHistoryIsCollectedOldestFirst(t *testing.T) {
	play(t, Config{Replicas: 1, PreStop: graceful.PreStop}, func(s *scenario) {
		awaitRevisions := func(want ...string) {
			s.t.Helper()
			s.eventually(fmt.Sprint("the revisions ", want), func() bool { return slices.Equal(want, s.names(write.Revision)) })
		}
		s.adopt(halfway + ", traffic: null, revisionHistoryLimit: 10")
		s.releaseFully("web:v2", "web-v2")
		for _, image := range []string{"web:v3", "web:v4", "web:v5"} {
			s.release(image)
			s.awaitPods(image, 1)
		}
		s.awaitPause(2)

		s.editRollout("revisionHistoryLimit: 3")
		awaitRevisions("web-v2", "web-v4", "web-v5")
		s.editRollout("revisionHistoryLimit: 0")
		awaitRevisions("web-v2", "web-v5")
		s.Promote()
		s.awaitStable("web-v5")
		awaitRevisions("web-v5")
		s.Settle()
		assert.Equal(s.t, map[string]int{"Deployment": 1}, s.owners())
	})
}
