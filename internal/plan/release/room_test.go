package release_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/plan/release"
)

func TestTheRoomIsDividedBehindARoute(t *testing.T) {
	for name, c := range map[string]struct {
		room                         release.Room
		weight, wish, stable, canary int32
	}{
		"a canary that fits in the surge costs no stable pod": {release.Room{Replicas: 20, Surge: 5}, 25, 5, 20, 5},
		"stable gives up only what the canary needs":          {release.Room{Replicas: 20, Surge: 5}, 75, 15, 10, 15},
		"pods that get no traffic take none that do":          {release.Room{Replicas: 20, Surge: 5}, 0, 20, 20, 5},
		"stable keeps a pod until the commit":                 {release.Room{Replicas: 20, Surge: 1}, 100, 20, 1, 20},
		"with no surge, the sides share the replicas":         {release.Room{Replicas: 4}, 50, 2, 2, 2},
		"with no surge, a small weight takes one pod":         {release.Room{Replicas: 4}, 10, 1, 3, 1},
		"with no surge, the last stable pod stays":            {release.Room{Replicas: 4}, 100, 4, 1, 3},
		"no replicas": {release.Room{}, 50, 1, 0, 0},
	} {
		stable, canary := c.room.Divide(c.weight, c.wish)
		assert.Equal(t, [2]int32{c.stable, c.canary}, [2]int32{stable, canary}, name)
	}
}

func TestTheRoomIsDividedByPodCounts(t *testing.T) {
	for name, c := range map[string]struct {
		room                         release.Room
		weight, wish, stable, canary int32
	}{
		"the counts set the shares":          {release.Room{Replicas: 20, Surge: 5}, 75, 15, 5, 15},
		"short of 100%, a stable pod stays":  {release.Room{Replicas: 2, Surge: 1}, 90, 2, 1, 2},
		"with no surge, the canary lacks it": {release.Room{Replicas: 2}, 90, 2, 1, 1},
		"at 100% none stays":                 {release.Room{Replicas: 2}, 100, 2, 0, 2},
	} {
		stable, canary := c.room.DivideByCount(c.weight, c.wish)
		assert.Equal(t, [2]int32{c.stable, c.canary}, [2]int32{stable, canary}, name)
	}
}

func TestNoDivisionExceedsTheRoomOrLeavesTrafficWithoutPods(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	for range 20000 {
		room := release.Room{Replicas: 1 + random.Int32N(1+random.Int32N(1000))}
		room.Surge = random.Int32N(room.Replicas + 1)
		weight, wish := random.Int32N(101), random.Int32N(room.Replicas+1)
		for _, divide := range []func(weight, wish int32) (stable, canary int32){room.DivideByCount, room.Divide} {
			stable, canary := divide(weight, wish)
			require.True(t, room.Replicas <= stable+canary && stable+canary <= room.Replicas+room.Surge && canary <= wish, "%+v at %d%%, wishing %d: %d and %d", room, weight, wish, stable, canary)
		}
		if stable, _ := room.Divide(weight, wish); room.Surge > 0 {
			require.GreaterOrEqual(t, 100*stable, (100-weight)*room.Replicas, "%+v at %d%%, wishing %d", room, weight, wish)
		}
	}
}
