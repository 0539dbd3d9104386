package lint

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/judge"
)

// checkJudge finds what the worker would stall on, in the judge steps and the judge's queries of a Rollout that the API server takes.
func checkJudge(o manifest.Object, defaulted map[string]any) (found []manifest.Remark) {
	var rollout v1alpha1.Rollout
	if runtime.DefaultUnstructuredConverter.FromUnstructured(defaulted, &rollout) != nil {
		return nil
	}
	spec := rollout.Spec
	shared := spec.TrafficRoutingRef != ""
	routed := shared || spec.Traffic != nil
	if err := judge.CheckSteps(spec.Steps, spec.Judge, routed, shared); err != nil {
		found = append(found, o.Remarkf("spec.steps", "%v", err))
	}
	if spec.Judge.Prometheus == nil {
		return found
	}
	stable, canary := side("stable"), side("canary")
	if !routed {
		stable.Service, canary.Service = "", ""
	}
	if _, err := judge.Queries(spec.Judge.Prometheus, analysis.Builtin("default", "web", stable, canary)); err != nil {
		path, message, _ := strings.Cut(err.Error(), ": ")
		found = append(found, o.Remarkf(path, "%s", message))
	}
	return found
}
