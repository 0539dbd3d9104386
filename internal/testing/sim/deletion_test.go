package sim

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/write"
)

func TestRemovalHandsBackTheReplicaSetsThatPassed(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		first := s.ReplicaSets()[0]
		s.pauseHalfway()
		s.abort()
		s.awaitAborted()
		s.release("web:v3")
		s.awaitPause(2)
		s.Promote()
		s.awaitStable("web-v3")
		pods := s.podsOf("")

		s.remove(write.Rollout, app)
		s.assertPodsStay("", pods)
		assert.Equal(s.t, map[string]int{"Deployment": 2}, s.owners())
		s.release("web:v1")
		assert.Contains(s.t, s.awaitPods("web:v1", 4)[0], first.Name, "the Deployment goes back to its first ReplicaSet")
	})
}

func permutations[T any](items []T) [][]T {
	if len(items) <= 1 {
		return [][]T{items}
	}
	var all [][]T
	for i, first := range items {
		for _, rest := range permutations(slices.Delete(slices.Clone(items), i, i+1)) {
			all = append(all, append([]T{first}, rest...))
		}
	}
	return all
}

func TestEverythingCanBeDeletedMidReleaseInAnyOrder(t *testing.T) {
	for _, order := range permutations([]write.Kind{write.Deployment, write.Service, write.HTTPRoute, write.Rollout}) {
		t.Run(strings.Join([]string{order[0].Name, order[1].Name, order[2].Name, order[3].Name}, ","), func(t *testing.T) {
			play(t, Config{Replicas: 2}, func(s *scenario) {
				s.pauseHalfway()
				for _, kind := range order {
					s.remove(kind, app)
				}
				s.Settle()
				for _, kind := range []write.Kind{write.Pod, write.ReplicaSet, write.Revision, write.Service, write.TrafficRouting} {
					assert.Empty(s.t, s.names(kind), kind.Name)
				}
			})
		})
	}
}
