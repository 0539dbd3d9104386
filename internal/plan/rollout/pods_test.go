package rollout

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"sluice.dev/sluice/internal/plan/state"
)

// Every pod event leads to a decision, so its time must grow no faster than the number of pods.
func BenchmarkADecisionWithManyPods(b *testing.B) {
	for _, pods := range []int{100, 1000, 10000} {
		s := confirmedHalfway(b)
		for i := range pods {
			pod := *s.Pods[0]
			pod.Name = fmt.Sprint("canary-", i)
			s.Pods = append(s.Pods, &pod)
			s.Slices[0].Endpoints = append(s.Slices[0].Endpoints, discoveryv1.Endpoint{TargetRef: &corev1.ObjectReference{Name: pod.Name}})
		}
		b.Run(fmt.Sprint(pods), func(b *testing.B) {
			for b.Loop() {
				decide(s, state.Everything, now)
			}
		})
	}
}
