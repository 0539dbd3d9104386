package autoscale

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/testing/proptest"
)

func TestDemand(t *testing.T) {
	for name, c := range map[string]struct {
		stable, canary Side
		want           int32
	}{
		"both sides at or below the target":       {Side{50, 6, 4.8}, Side{50, 3, 3}, 0},
		"twice the demand":                        {Side{50, 6, 6}, Side{50, 3, 4.2}, 9},
		"a busy canary with all the traffic":      {Side{0, 6, 3.6}, Side{100, 6, 9}, 9},
		"a hot canary with no traffic":            {Side{100, 6, 6}, Side{0, 6, 30}, 0},
		"a hot canary with a little":              {Side{90, 6, 5.4}, Side{10, 1, 5}, 0},
		"a busy stable side":                      {Side{90, 6, 12}, Side{10, 1, 1}, 12},
		"a canary whose new pods are yet to come": {Side{0, 6, 0}, Side{100, 6, 6}, 0},
	} {
		assert.Equal(t, c.want, Demand(6, c.stable, c.canary), name)
	}
}

func TestNoSplitOfADemandThatTheReplicasMeetCallsForMore(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		replicas, weight := rapid.Int32Range(1, 200).Draw(t, "replicas"), rapid.Int32Range(0, 100).Draw(t, "weight")
		idle := rapid.Float64Range(0, 1).Draw(t, "idle")
		side := func(percent, size int32, demand float64) Side {
			return Side{percent, size, idle*float64(size) + demand*float64(percent)/100}
		}
		met, size := (1-idle)*float64(replicas), max((replicas*weight+99)/100, 1)
		assert.Zero(t, Demand(replicas, side(100-weight, replicas, met), side(weight, size, met)))
		more := met + 2*float64(replicas)
		assert.Greater(t, Demand(replicas, side(100-weight, replicas, more), side(weight, size, more)), replicas)
	})
}

func TestTarget(t *testing.T) {
	var pod corev1.Pod
	require.NoError(t, yaml.Unmarshal([]byte(`spec: {containers: [{name: app, resources: {requests: {cpu: 1}}}],
  initContainers: [{name: once, resources: {requests: {cpu: 8}}}, {name: proxy, restartPolicy: Always, resources: {requests: {cpu: 200m}}}]}`), &pod))
	for metric, want := range map[string]float64{
		"resource: {name: cpu, target: {averageUtilization: 50}}":                          0.6,
		"resource: {name: cpu, target: {averageValue: 250m}}":                              0.25,
		"containerResource: {name: cpu, container: app, target: {averageUtilization: 50}}": 0.5,
		"resource: {name: memory, target: {averageUtilization: 50}}":                       0,
	} {
		var spec autoscalingv2.MetricSpec
		require.NoError(t, yaml.Unmarshal([]byte(metric), &spec))
		assert.InDelta(t, want, Target(ResourceMetric(spec), &pod), 1e-9, metric)
	}
}

func TestOverlooked(t *testing.T) {
	for name, c := range map[string]struct {
		spec  string
		loads []float64
		want  int32
	}{
		"busy pods beside idle ones": {"maxReplicas: 9", []float64{2, 2, 0, 0}, 4},
		"up to the maximum":          {"maxReplicas: 3", []float64{2, 2, 0, 0}, 3},
		"a high average":             {"maxReplicas: 9", []float64{3, 3, 0, 0}, 0},
		"a low average":              {"maxReplicas: 9", []float64{1.5, 1.5, 0, 0}, 0},
		"no pod":                     {"maxReplicas: 9", nil, 0},
		"scale-ups switched off":     {"{maxReplicas: 9, behavior: {scaleUp: {selectPolicy: Disabled}}}", []float64{2, 2, 0, 0}, 0},
	} {
		var hpa autoscalingv2.HorizontalPodAutoscaler
		require.NoError(t, yaml.Unmarshal([]byte(c.spec), &hpa.Spec))
		assert.Equal(t, c.want, Overlooked(&hpa, c.loads), name)
	}
}
