package release

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestAnUndoKeepsTheWeightsAndStartsWithWhatWarmPodsCarry(t *testing.T) {
	for _, c := range []struct {
		steps          string
		warm, replicas int32
		want           []int32
	}{
		{"[{weight: 0}, {weight: 10}, {pause: {}}, {replicas: 100%}, {weight: 50}]", 0, 4, []int32{10, 50}},
		{"[{weight: 10}]", 1, 4, []int32{10}},
		{"[{weight: 50}]", 1, 3, []int32{33, 50}},
		{"[{pause: {}}]", 1, 4, []int32{25}},
		{"[{pause: {}}]", 4, 4, nil},
		{"[{pause: {}}]", 1, 200, nil},
	} {
		var weights []int32
		for _, step := range undoSteps(*parse[[]v1alpha1.Step](t, "%s", c.steps), c.warm, c.replicas) {
			weights = append(weights, *step.Weight)
		}
		assert.Equal(t, c.want, weights, "%+v", c)
	}
}
