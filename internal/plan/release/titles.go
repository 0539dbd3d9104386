package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
)

// DescribeSteps puts a release's steps in words, with the closing move to 100%.
func DescribeSteps(release *v1alpha1.Release) (steps []string) {
	for number := range int32(len(release.Steps)) + 1 {
		steps = append(steps, DescribeStep(v1alpha1.StepAt(release.Steps, number+1), release.To.Revision))
	}
	return steps
}

// DescribeStep puts a step in words.
func DescribeStep(step v1alpha1.Step, canary string) string {
	switch {
	case step.Judge != nil:
		return "Judge " + canary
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
		parts = append(parts, "stop routing by match")
	}
	if modifier := step.RequestHeaderModifier; modifier != nil && !modifier.IsZero() {
		parts = append(parts, "mark the canary's requests with "+text.List(modifier.Names()))
	} else if modifier != nil {
		parts = append(parts, "stop marking requests")
	}
	return capitalised(cmp.Or(strings.Join(parts, ", and "), "leave the routes as they are"))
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
	if row := rowOf(status.Release.Position()); row >= 0 {
		return stages[row].title(status)
	}
	return string(status.Release.Stage)
}

func titled(title string) func(*v1alpha1.RolloutStatus) string {
	return func(*v1alpha1.RolloutStatus) string { return title }
}

func titleOfCanary(format string) func(*v1alpha1.RolloutStatus) string {
	return func(status *v1alpha1.RolloutStatus) string { return fmt.Sprintf(format, status.Release.To.Revision) }
}

func titleOfJoining(status *v1alpha1.RolloutStatus) string {
	return fmt.Sprintf("Route to %s as TrafficRouting %s specifies", status.Release.To.Revision, status.Release.TrafficRouting)
}

func titleOfStep(status *v1alpha1.RolloutStatus) string {
	return DescribeStep(v1alpha1.StepAt(status.Release.Steps, status.Release.Step), status.Release.To.Revision)
}

func titleOfScaling(status *v1alpha1.RolloutStatus) string {
	switch release := status.Release; {
	case v1alpha1.StepAt(release.Steps, release.Step).Weight != nil:
		return fmt.Sprintf("Scale %s for %d%%", release.To.Revision, *v1alpha1.StepAt(release.Steps, release.Step).Weight)
	case v1alpha1.StepAt(release.Steps, release.Step).Routes():
		return fmt.Sprintf("Scale %s for step %d", release.To.Revision, release.Step)
	default:
		return titleOfStep(status)
	}
}

func titleOfHandingOver(status *v1alpha1.RolloutStatus) string {
	kind := workload.RefTo(ptr.Deref(status.Workload, v1alpha1.AdoptedWorkload{}).Kind, "").Kind
	return fmt.Sprintf("Move the pods of %s to the %s", status.Release.To.Revision, kind.Name)
}

func titleOfRefilling(status *v1alpha1.RolloutStatus) string {
	return "Restore the pods of " + status.Release.From.Revision
}

func titleOfDraining(status *v1alpha1.RolloutStatus) string {
	return "Drain " + outgoing(status.Release).Revision
}

// fateOfOutgoing says what becomes of the pods that no longer get traffic, if they stay.
func fateOfOutgoing(status *v1alpha1.RolloutStatus) string {
	switch ref := outgoing(status.Release); {
	case status.Standby != nil && status.Standby.RevisionRef == ref:
		return "keep pods of " + ref.Revision + " on standby"
	case state.Drain(status, ref.PodTemplateHash) != nil:
		return "leave the pods of " + ref.Revision + " to drain"
	default:
		return ""
	}
}

func titleOfRetiring(status *v1alpha1.RolloutStatus) string {
	return capitalised(cmp.Or(fateOfOutgoing(status), "remove the pods of "+outgoing(status.Release).Revision))
}

func capitalised(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

func titleOfReturning(status *v1alpha1.RolloutStatus) string {
	return fmt.Sprintf("Check that the proxies reach %s through Service %s", status.Release.To.Revision, status.Release.Traffic.Service)
}

func titleOfCleaningUp(status *v1alpha1.RolloutStatus) string {
	if fate := fateOfOutgoing(status); fate != "" {
		return "Clean up, and " + fate
	}
	return "Clean up"
}

func titleOfOutcome(status *v1alpha1.RolloutStatus) string {
	return fmt.Sprintf("%s: %s", status.Release.To.Revision, status.Release.Outcome)
}
