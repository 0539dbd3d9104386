package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/testing/proptest"
)

func TestCarry(t *testing.T) {
	for name, c := range map[string]struct {
		Capacity
		wanted, want int32
	}{
		"all pods":                        {Capacity{20, 20, 10}, 50, 50},
		"one canary pod":                  {Capacity{20, 20, 1}, 50, 5},
		"no canary pod":                   {Capacity{20, 20, 0}, 50, 0},
		"a quarter of stable missing":     {Capacity{20, 15, 2}, 10, 10},
		"more than that":                  {Capacity{20, 12, 10}, 10, 20},
		"one stable pod":                  {Capacity{20, 1, 10}, 50, 91},
		"no stable pod":                   {Capacity{20, 0, 1}, 5, 100},
		"no pod at all":                   {Capacity{20, 0, 0}, 50, 50},
		"an abort with one of two stable": {Capacity{2, 1, 1}, 0, 0},
		"an abort with few stable":        {Capacity{20, 9, 10}, 0, 40},
	} {
		assert.Equal(t, c.want, c.Carry(c.wanted), name)
	}
}

func TestNoSideGetsMoreThanItsPodsCarryUnlessBothAreShort(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		replicas, wanted := rapid.Int32Range(1, 100).Draw(t, "replicas"), rapid.Int32Range(0, 100).Draw(t, "wanted")
		c := Capacity{replicas, rapid.Int32Range(0, replicas).Draw(t, "stable"), rapid.Int32Range(0, replicas).Draw(t, "canary")}
		fits := func(weight int32) bool {
			return podsForWeight(replicas, weight) <= c.Canary && podsForWeight(c.enoughStable(), 100-weight) <= c.Stable
		}
		got := c.Carry(wanted)
		assert.Equal(t, got, c.Carry(got))
		assert.True(t, (got == 0 || c.Canary > 0 || c.Stable == 0) && (got == 100 || c.Stable > 0 || c.Canary == 0), "a side with no pod has a weight")
		for weight := range int32(101) {
			if fits(weight) {
				require.True(t, fits(got))
				require.LessOrEqual(t, max(got-wanted, wanted-got), max(weight-wanted, wanted-weight))
			}
		}
	})
}
