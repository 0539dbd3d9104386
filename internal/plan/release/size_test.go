package release

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/testing/proptest"
)

func TestCanarySize(t *testing.T) {
	for _, c := range []struct {
		steps                     string
		step, requested, replicas int32
		withRoute, withoutRoute   int32
	}{
		{"[]", 0, 0, 4, 4, 4},
		{"[{pause: {}}]", 1, 0, 4, 1, 0},
		{"[{pause: {}}]", 1, 0, 0, 0, 0},
		{"[{weight: 30}]", 0, 0, 10, 3, 4},
		{"[{weight: 1}]", 1, 1, 2, 1, 1},
		{"[{weight: 50}, {weight: 10}]", 2, 50, 10, 5, 1},
		{"[{replicas: 3}, {weight: 10}]", 2, 10, 10, 3, 1},
		{"[{weight: 50}, {replicas: 1}]", 2, 50, 10, 5, 1},
		{"[{replicas: 25%}]", 1, 0, 10, 3, 3},
		{"[{replicas: 99}]", 1, 0, 4, 4, 4},
		{"[{weight: 10}, {mirror: {percent: 50}}]", 2, 10, 10, 6, 1},
		{"[{weight: 10}]", 2, 10, 10, 10, 10},
	} {
		release := &v1alpha1.Release{Step: c.step}
		require.NoError(t, yaml.Unmarshal([]byte(c.steps), &release.Steps))
		assert.Equal(t, c.withoutRoute, canarySize(release, c.requested, c.replicas, false), "%+v", c)
		release.Traffic = &v1alpha1.Traffic{}
		assert.Equal(t, c.withRoute, canarySize(release, c.requested, c.replicas, false), "%+v", c)
	}
}

func TestAWeightHasItsCapacityAndNeverMoreThanTheReplicas(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		replicas, weight := rapid.Int32Range(0, math.MaxInt32).Draw(t, "replicas"), rapid.Int32Range(0, 100).Draw(t, "weight")
		assert.GreaterOrEqual(t, 100*int64(podsForWeight(replicas, weight)), int64(replicas)*int64(weight))
		for _, pods := range []int32{podsForWeight(replicas, weight), podsForShare(replicas, weight)} {
			assert.LessOrEqual(t, pods, replicas)
			assert.Equal(t, replicas > 0 && weight > 0, pods > 0)
			assert.Equal(t, pods > 0, share(pods, replicas) > 0)
		}
	})
}

func TestMatchesAndMarksLastAndAMirrorDoesNot(t *testing.T) {
	const match, mark = "{match: [{path: {value: /a}}]}", "{requestHeaderModifier: {remove: [a]}}"
	for steps, want := range map[string]string{
		match + ", {weight: 20}, {pause: {}}":    "20% and matching requests",
		"{weight: 20}, " + match:                 "20% and matching requests",
		match + ", {match: []}":                  "0%",
		"{weight: 5}, {mirror: {percent: 30}}":   "5% and copies of 30%",
		"{mirror: {percent: 30}}, {replicas: 2}": "0% and copies of 30%",
		"{mirror: {percent: 30}}, {weight: 5}":   "5%",
		mark + ", {weight: 5}":                   "5% marked",
		mark + ", {requestHeaderModifier: {}}":   "0%",
	} {
		var parsed []v1alpha1.Step
		require.NoError(t, yaml.Unmarshal([]byte("["+steps+"]"), &parsed))
		strategy, mirror := splitAfter(v1alpha1.Strategy{}, parsed)
		got := traffic.Describe(strategy, mirror)
		if !strategy.RequestHeaderModifier.IsZero() {
			got += " marked"
		}
		assert.Equal(t, want, got, steps)
	}
}

func TestPodsThatAreReplacedCanHaveAnyShare(t *testing.T) {
	release := &v1alpha1.Release{Step: 1, Steps: []v1alpha1.Step{{Weight: new(int32(80))}}}
	assert.EqualValues(t, 10, canarySize(release, 0, 10, false))
	assert.EqualValues(t, 8, canarySize(release, 0, 10, true))
}
