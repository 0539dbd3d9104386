package lint

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/analysis"
)

// checkTemplate finds what the worker would stall on, by binding each check to a made-up release.
func checkTemplate(o manifest.Object, defaulted map[string]any, refused field.ErrorList) (found []manifest.Remark) {
	refusedAt := func(path string) bool {
		return slices.ContainsFunc(refused, func(err *field.Error) bool { return err.Field == path || strings.HasPrefix(err.Field, path+".") })
	}
	// The worker relies on the schema's limits, and a wrong type has been reported already.
	if slices.ContainsFunc(refused, overLimit) {
		return nil
	}
	template, err := analysis.Decode(defaulted)
	if err != nil {
		return nil
	}
	ref := v1alpha1.AnalysisRef{Args: map[string]v1alpha1.ArgumentValue{}}
	for _, arg := range template.Args {
		if arg.Default == nil {
			// A digit may stand wherever a variable may.
			ref.Args[arg.Name] = "1"
		}
	}
	builtin := analysis.Builtin("default", "web", side("stable"), side("canary"))
	for i, check := range template.Checks {
		at := fmt.Sprintf("spec.checks[%d]", i)
		alone := analysis.Template{ObjectMeta: template.ObjectMeta, Args: template.Args, Checks: []*analysis.Check{check}}
		if _, err := alone.Bind(ref, builtin, true); err != nil && !refusedAt(at) {
			name, message, _ := strings.Cut(strings.TrimPrefix(err.Error(), fmt.Sprintf("AnalysisTemplate %s, check %s, ", template.Name, check.Name)), ": ")
			found = append(found, o.Remarkf(at+"."+fieldOf(check, name), "%s", message))
		}
	}
	return found
}

func overLimit(err *field.Error) bool {
	return err.Type == field.ErrorTypeTooMany || err.Type == field.ErrorTypeTooLong
}

func side(name string) analysis.Side {
	return analysis.Side{RevisionRef: v1alpha1.RevisionRef{Revision: name, PodTemplateHash: name}, Service: name}
}

// fieldOf turns the worker's name for a part of a check into its path.
func fieldOf(check *analysis.Check, name string) string {
	header, isHeader := strings.CutPrefix(name, "header ")
	named := func(h v1alpha1.Header) bool { return string(h.Name) == header }
	switch {
	case isHeader && check.HTTP != nil:
		return fmt.Sprintf("http.headers[%d].value", slices.IndexFunc(check.HTTP.Headers, named))
	case isHeader:
		return fmt.Sprintf("prometheus.headers[%d].value", slices.IndexFunc(check.Prometheus.Headers, named))
	case name == "http" && check.HTTP.Condition != "":
		return "http.condition"
	case name == "http":
		return "http.value"
	default:
		return name
	}
}
