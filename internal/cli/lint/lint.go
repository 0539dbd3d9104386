// Package lint checks Sluice's objects without a cluster, by running the API
// server's own code on the CRDs. That code is large, so the worker must not import this.
package lint

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/releasepolicy"
	"sluice.dev/sluice/internal/plan/stall"
)

// Report is the outcome for some files.
type Report struct {
	// Checked counts Sluice's objects, and Skipped all others.
	Checked int32 `json:"checked"`
	Skipped int32 `json:"skipped"`
	// Findings are mistakes, by file and line.
	Findings []manifest.Remark `json:"findings"`
	// Hints are about skipped objects, and fail nothing.
	Hints []manifest.Remark `json:"hints,omitempty"`
}

// Check reports all that is wrong with an input.
func Check(input manifest.Input) Report {
	var report Report
	for _, object := range input.Objects {
		report.Add(object)
	}
	report.Finish(input.Problems)
	return report
}

// Add checks one object, and keeps nothing of it but the findings.
func (r *Report) Add(object manifest.Object) {
	if meantForSluice(object) {
		r.Checked++
		r.Findings = append(append(r.Findings, object.Duplicates()...), check(object)...)
		return
	}
	r.Skipped++
	if kind := object.GroupVersionKind().GroupKind().String(); kind == "Rollout.argoproj.io" || kind == "Canary.flagger.app" {
		r.Hints = append(r.Hints, object.Remarkf("", "skipped, because it is a %s; `sluice init --from FILE` converts it", kind))
	}
}

// Finish adds what could not be read, and puts the findings in order.
func (r *Report) Finish(problems []manifest.Remark) {
	r.Findings = manifest.Sort(append(append([]manifest.Remark{}, problems...), r.Findings...))
}

// meantForSluice is generous, because a slip in apiVersion must not pass for someone else's kind.
func meantForSluice(o manifest.Object) bool {
	group, _, _ := strings.Cut(strings.ToLower(o.GetAPIVersion()), "/")
	_, ours := kinds()[o.GetKind()]
	switch {
	case nearest(group, []string{v1alpha1.GroupVersion.Group}) != "":
		return true
	case ours:
		// Every custom group has a dot.
		return !strings.Contains(group, ".") || strings.Contains(group, "sluice")
	default:
		return group == "" && o.GetKind() == "" && o.Object["metadata"] != nil && o.Object["spec"] != nil
	}
}

func check(o manifest.Object) (found []manifest.Remark) {
	if want := v1alpha1.GroupVersion.String(); o.GetAPIVersion() != want {
		found = append(found, o.Remarkf("apiVersion", "%.80q is not Sluice's API version; write apiVersion: %s", o.GetAPIVersion(), want))
	}
	load, known := kinds()[o.GetKind()]
	if o.GetKind() == "" {
		return append(found, o.Remarkf("kind", "is required; add it"))
	}
	if !known {
		return append(found, o.Remarkf("kind", "unknown kind %.80q; %s", o.GetKind(), suggest(o.GetKind(), slices.Sorted(maps.Keys(kinds())))))
	}
	fields := o.DeepCopy()
	fields.SetAPIVersion(v1alpha1.GroupVersion.String())
	rules := load()
	unknown, errs := rules.create(fields)
	for _, path := range unknown {
		found = append(found, o.Remarkf(path, "unknown field; %s", rules.advise(path)))
	}
	for _, err := range errs {
		found = append(found, describe(o, err))
	}
	if o.GetKind() == "AnalysisTemplate" {
		found = append(found, checkTemplate(o, fields.Object, errs)...)
	}
	if len(found) > 0 {
		return found
	}
	fields.SetNamespace(o.GetNamespace())
	switch o.GetKind() {
	case "Rollout":
		return checkJudge(o, fields.Object)
	case "Fleet":
		return checkAs(o, fields.Object, fleet.Check)
	case "ReleasePolicy":
		return checkAs(o, fields.Object, releasepolicy.Check)
	default:
		return nil
	}
}

// checkAs finds what the worker would stall on, in an object that the API server takes.
func checkAs[T any](o manifest.Object, defaulted map[string]any, mistakes func(*T) []stall.Mistake) (found []manifest.Remark) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(defaulted, &typed); err != nil {
		return []manifest.Remark{o.Remarkf("spec", "%v", err)}
	}
	for _, mistake := range mistakes(&typed) {
		found = append(found, o.Remarkf(mistake.Field, "%s", mistake.Message))
	}
	return found
}
