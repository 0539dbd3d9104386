package neighbour

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/autoscale"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// An HPA multiplies the average of its metric by the number of pods that the workload's selector finds. Sluice's
// extra pods are among them, so it asks for more replicas, which brings more extra pods. While an HPA has the label
// sluice.dev/guarded, an admission policy lets it scale up only as far as there is demand. Package autoscale measures that.

// hpaMemory outlasts the five minutes for which an HPA keeps acting on its highest recommendation.
const hpaMemory = 6 * time.Minute

func keepAutoscalers(s *state.State) (writes []write.Request) {
	for _, hpa := range s.Autoscalers {
		guard, until := guardOf(s, hpa)
		notes := map[string]string{v1alpha1.AnnotationGuardedUntil: until}
		if guard == "" {
			notes[v1alpha1.AnnotationDemand] = ""
		}
		labels, annotations := write.Difference(hpa.Labels, map[string]string{v1alpha1.LabelGuarded: guard}), write.Difference(hpa.Annotations, notes)
		if len(labels)+len(annotations) > 0 {
			writes = append(writes, write.Patch(write.Autoscaler, hpa, write.Fields{"labels": labels, "annotations": annotations}, nil, "keep it from counting extra pods"))
		}
	}
	return writes
}

// guardOf returns the values of an HPA's label and of the annotation that says when that ends. Both are empty if it is to have none.
func guardOf(s *state.State, hpa *autoscalingv2.HorizontalPodAutoscaler) (guard, until string) {
	if len(extraHashes(s)) > 0 && autoscale.CountsPods(hpa) {
		return "true", ""
	}
	if hpa.Labels[v1alpha1.LabelGuarded] == "" || !s.InControl() || s.Leaving() {
		return "", ""
	}
	end, err := time.Parse(time.RFC3339, hpa.Annotations[v1alpha1.AnnotationGuardedUntil])
	if err != nil {
		end = state.RoundUp(s.Now.Add(hpaMemory)).Time
	}
	if s.Reached(end) {
		return "", ""
	}
	return "true", end.UTC().Format(time.RFC3339)
}

// Deadlines returns when each HPA's guard ends.
func Deadlines(s *state.State) (ends []time.Time) {
	for _, hpa := range s.Autoscalers {
		// An HPA with no such time gives the zero time, which is long past.
		end, _ := time.Parse(time.RFC3339, hpa.Annotations[v1alpha1.AnnotationGuardedUntil])
		ends = append(ends, end)
	}
	return ends
}
