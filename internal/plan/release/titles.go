package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// DescribeStep puts a step in words.
func DescribeStep(step v1alpha1.Step, canary string) string {
	switch {
	case step.Analysis != nil:
		return fmt.Sprintf("Analyse %s with %s", canary, step.Analysis.Template)
	case step.Mirror != nil:
		return fmt.Sprintf("Mirror %d%% to %s", step.Mirror.Percent, canary)
	case step.Routes():
		return describeRouting(step, canary)
	case step.Replicas != nil && step.Replicas.Type == intstr.Int:
		return fmt.Sprintf("Scale %s to %s", canary, text.Count(step.Replicas.IntVal, "pod"))
	case step.Replicas != nil:
		return fmt.Sprintf("Scale %s to %s of the replicas", canary, step.Replicas.StrVal)
	case step.Pause != nil && step.Pause.Duration != "":
		return "Pause for " + string(step.Pause.Duration)
	default:
		return "Pause until promoted"
	}
}

// describeRouting leaves the values of matches and headers out, since they may be secrets.
func describeRouting(step v1alpha1.Step, canary string) string {
	var parts []string
	if step.Weight != nil {
		parts = append(parts, fmt.Sprintf("shift %d%% to %s", *step.Weight, canary))
	}
	if len(step.Match) > 0 {
		parts = append(parts, fmt.Sprintf("send requests that match on %s to %s", text.List(tested(step.Match)), canary))
	} else if step.Match != nil {
		parts = append(parts, "end the match")
	}
	if modifier := step.RequestHeaderModifier; modifier != nil && !modifier.IsZero() {
		parts = append(parts, "mark the canary's requests with "+text.List(modifier.Names()))
	} else if modifier != nil {
		parts = append(parts, "stop marking requests")
	}
	text := cmp.Or(strings.Join(parts, ", and "), "keep the routes")
	return strings.ToUpper(text[:1]) + text[1:]
}

// tested returns the names of what some matches test.
func tested(matches []v1alpha1.Match) []string {
	var names []string
	for _, match := range matches {
		for _, test := range slices.Concat(match.Headers, match.QueryParams) {
			names = append(names, string(test.Name))
		}
		for _, cookie := range match.Cookies {
			names = append(names, string(cookie.Name))
		}
		if match.Path != nil {
			names = append(names, "the path")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Title puts a release's stage in words, for status and for Temporal's UI.
func Title(status *v1alpha1.RolloutStatus) string {
	release := status.Release
	canary, outgoing := release.To.Revision, release.From
	if release.Unwind != nil {
		outgoing = release.To
	}
	switch release.Stage {
	case v1alpha1.StagePreparing:
		return "Start " + canary
	case v1alpha1.StageConnecting:
		return "Connect " + canary + " at 0%"
	case v1alpha1.StageJoining:
		return "Route to " + canary + " by TrafficRouting " + string(release.TrafficRouting)
	case v1alpha1.StageScaling, v1alpha1.StageShifting, v1alpha1.StageAnalysing, v1alpha1.StagePausing:
		step := StepAt(release.Steps, release.Step)
		if release.Stage == v1alpha1.StageScaling && step.Weight != nil {
			return fmt.Sprintf("Scale %s for %d%%", canary, *step.Weight)
		}
		if release.Stage == v1alpha1.StageScaling && step.Routes() {
			return fmt.Sprintf("Scale %s for step %d", canary, release.Step)
		}
		return DescribeStep(step, canary)
	case v1alpha1.StageRegistering:
		return "Add the pods of " + canary + " to the load balancer"
	case v1alpha1.StageSwitching:
		return "Point the Services at " + canary
	case v1alpha1.StageHandingOver:
		return "Hand " + canary + " to the Deployment"
	case v1alpha1.StageWithdrawing:
		return "Take all traffic off " + canary
	case v1alpha1.StageDraining:
		return "Drain " + outgoing.Revision
	case v1alpha1.StageRetiring:
		return retiringTitle(status, outgoing)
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

// retiringTitle says what becomes of the pods that no longer get traffic.
func retiringTitle(status *v1alpha1.RolloutStatus, outgoing v1alpha1.RevisionRef) string {
	switch {
	case status.Standby != nil && status.Standby.RevisionRef == outgoing:
		return "Keep pods of " + outgoing.Revision + " on standby"
	case drainOf(status, outgoing.PodTemplateHash) != nil:
		return "Leave the pods of " + outgoing.Revision + " to drain"
	default:
		return "Remove the pods of " + outgoing.Revision
	}
}
