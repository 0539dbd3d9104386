package release

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/phrase"
)

// DescribeStep puts a step in words.
func DescribeStep(step v1alpha1.Step, canary string) string {
	switch {
	case step.Weight != nil:
		return fmt.Sprintf("Shift %d%% to %s", *step.Weight, canary)
	case step.Replicas != nil && step.Replicas.Type == intstr.Int:
		return fmt.Sprintf("Scale %s to %s", canary, phrase.Count(step.Replicas.IntVal, "pod"))
	case step.Replicas != nil:
		return fmt.Sprintf("Scale %s to %s of the replicas", canary, step.Replicas.StrVal)
	case step.Pause != nil && step.Pause.Duration != "":
		return "Pause for " + string(step.Pause.Duration)
	default:
		return "Pause until promoted"
	}
}

// Title puts a release's stage in words, for status and for Temporal's UI.
func Title(release *v1alpha1.Release) string {
	canary, outgoing := release.To.Revision, release.From.Revision
	if release.Unwind != nil {
		outgoing = canary
	}
	switch release.Stage {
	case v1alpha1.StagePreparing:
		return "Start " + canary
	case v1alpha1.StageConnecting:
		return "Connect " + canary + " at 0%"
	case v1alpha1.StageScaling, v1alpha1.StageShifting, v1alpha1.StagePausing:
		step := StepAt(release.Steps, release.Step)
		if release.Stage == v1alpha1.StageScaling && step.Weight != nil {
			return fmt.Sprintf("Scale %s for %d%%", canary, *step.Weight)
		}
		return DescribeStep(step, canary)
	case v1alpha1.StageSwitching:
		return "Point the Services at " + canary
	case v1alpha1.StageHandingOver:
		return "Hand " + canary + " to the Deployment"
	case v1alpha1.StageWithdrawing:
		return "Take all traffic off " + canary
	case v1alpha1.StageDraining:
		return "Drain " + outgoing
	case v1alpha1.StageRetiring:
		return "Remove the pods of " + outgoing
	case v1alpha1.StageReturning:
		return "Reach " + canary + " through Service " + string(release.Traffic.Service)
	case v1alpha1.StageRestoring:
		return "Restore the routes"
	case v1alpha1.StageCleaningUp:
		return "Clean up"
	default:
		return fmt.Sprintf("%s: %s", canary, release.Outcome)
	}
}
