package release

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/autoscale"
	"sluice.dev/sluice/internal/plan/write"
)

// An HPA multiplies the average of its metric by the number of pods that the Deployment's selector finds. Sluice's
// extra pods are among them, so it asks for more replicas, which brings more extra pods. While an HPA has the label
// sluice.dev/guarded, an admission policy lets it scale up only as far as there is demand. Package autoscale measures that.

// hpaMemory outlasts the five minutes for which an HPA keeps acting on its highest recommendation.
const hpaMemory = 6 * time.Minute

func (p *planner) keepAutoscalers() {
	for _, hpa := range p.Autoscalers {
		guard, until := p.guardOf(hpa)
		notes := map[string]string{v1alpha1.AnnotationGuardedUntil: until}
		if guard == "" {
			notes[v1alpha1.AnnotationDemand] = ""
		}
		labels, annotations := write.Difference(hpa.Labels, map[string]string{v1alpha1.LabelGuarded: guard}), write.Difference(hpa.Annotations, notes)
		if len(labels)+len(annotations) > 0 {
			p.write(write.Patch(write.Autoscaler, hpa, write.Fields{"labels": labels, "annotations": annotations}, nil, "keep it from counting extra pods"))
		}
	}
}

// guardOf returns the values of an HPA's label and of the annotation that says when that ends. Both are empty if it is to have none.
func (p *planner) guardOf(hpa *autoscalingv2.HorizontalPodAutoscaler) (guard, until string) {
	if len(p.extraHashes()) > 0 && autoscale.CountsPods(hpa) {
		return "true", ""
	}
	if hpa.Labels[v1alpha1.LabelGuarded] == "" || !p.inControl() || p.leaving() {
		return "", ""
	}
	end, err := time.Parse(time.RFC3339, hpa.Annotations[v1alpha1.AnnotationGuardedUntil])
	if err != nil {
		end = roundedUp(p.now.Add(hpaMemory)).Time
	}
	if p.elapsed(end) {
		return "", ""
	}
	return "true", end.UTC().Format(time.RFC3339)
}
