package autoscale

import (
	"testing"

	"github.com/stretchr/testify/assert"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func TestWhatIsWrittenForADemand(t *testing.T) {
	demand := func(value any) write.Fields {
		return write.Fields{"metadata": write.Fields{"annotations": write.Fields{v1alpha1.AnnotationDemand: value}}}
	}
	for name, c := range map[string]struct {
		recorded string
		loads    Loads
		want     []write.Fields
	}{
		"at the target":         {loads: Loads{"stable": {1, 1}}},
		"above it":              {loads: Loads{"stable": {2, 2}}, want: []write.Fields{demand("4")}},
		"above it, as recorded": {recorded: "4", loads: Loads{"stable": {2, 2}}},
		"back at it":            {recorded: "4", loads: Loads{"stable": {1, 1}}, want: []write.Fields{demand(nil)}},
		"above it, hidden by idle extras": {
			recorded: "4", loads: Loads{"stable": {2, 2}, "standby": {0, 0}},
			want: []write.Fields{{"metadata": write.Fields{}, "spec": write.Fields{"replicas": int32(4)}}},
		},
	} {
		hpa := &autoscalingv2.HorizontalPodAutoscaler{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{MaxReplicas: 10}}
		if c.recorded != "" {
			hpa.Annotations = map[string]string{v1alpha1.AnnotationDemand: c.recorded}
		}
		status := v1alpha1.RolloutStatus{Stable: &v1alpha1.RevisionRef{PodTemplateHash: "stable"}}
		var bodies []write.Fields
		for _, request := range Plan(Snapshot{Autoscaler: hpa, Deployment: &workload.Workload{Replicas: 2}, Rollout: status, Metrics: []Loads{c.loads}}) {
			bodies = append(bodies, request.Body)
		}
		assert.Equal(t, c.want, bodies, name)
	}
}
