package analysisrun

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
)

// UsageError is a flag that does not fit the Rollout or its templates.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Selection narrows down what is measured. The zero value selects every check of every template that the Rollout names.
type Selection struct {
	Files             Files
	Templates, Checks []string
	// Args replace the Rollout's, in each template that has an argument of that name.
	Args map[string]string
}

// use is a template with its arguments, and the places in the Rollout that name it so.
type use struct {
	v1alpha1.AnalysisRef
	// afterPromotion sets a use apart because its variables differ from the others'.
	afterPromotion bool
	places         []string
	template       template
}

// uses lists the analyses to measure. Their templates have yet to be looked up.
func (s Selection) uses(rollout *v1alpha1.Rollout) []*use {
	named := namedBy(rollout.Spec.Steps, rollout.Spec.Analysis)
	if spec := s.Files.spec; spec != nil {
		named = namedBy(spec.Steps, spec.Analysis)
	} else if current := rollout.Status.Release; current.Position().Forward() {
		// A release keeps the names and arguments that it began with.
		if kept := namedBy(current.Steps, current.Analysis); len(kept) > 0 {
			named = kept
		}
	}
	wanted := s.Templates
	if len(wanted) == 0 {
		for _, t := range s.Files.templates {
			wanted = append(wanted, t.name)
		}
	}
	if len(wanted) == 0 {
		return named
	}
	named = slices.DeleteFunc(named, func(u *use) bool { return !slices.Contains(wanted, string(u.Template)) })
	for _, name := range wanted {
		if !slices.ContainsFunc(named, func(u *use) bool { return string(u.Template) == name }) {
			named = append(named, &use{AnalysisRef: v1alpha1.AnalysisRef{Template: v1alpha1.ObjectName(name)}})
		}
	}
	return named
}

// namedBy lists the analyses of a Rollout. Those that would send the same requests are listed once.
func namedBy(steps []v1alpha1.Step, others v1alpha1.Analyses) (uses []*use) {
	add := func(ref *v1alpha1.AnalysisRef, place string, afterPromotion bool) {
		if ref == nil {
			return
		}
		for _, u := range uses {
			if u.Template == ref.Template && maps.Equal(u.Args, ref.Args) && u.afterPromotion == afterPromotion {
				u.places = append(u.places, place)
				return
			}
		}
		uses = append(uses, &use{AnalysisRef: *ref.DeepCopy(), afterPromotion: afterPromotion, places: []string{place}})
	}
	for i, step := range steps {
		add(step.Analysis, fmt.Sprint("step ", i+1), false)
	}
	add(others.Background, "background", false)
	add(others.AfterPromotion, "after promotion", true)
	return uses
}

// checks returns the selected checks of a template.
func (s Selection) checks(t template) []*analysis.Check {
	if t.Template == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Checks), func(c *analysis.Check) bool { return len(s.Checks) > 0 && !slices.Contains(s.Checks, c.Name) })
}

// ref returns a use's template name and arguments, with those of the command line in place of the Rollout's.
func (s Selection) ref(u *use) v1alpha1.AnalysisRef {
	ref := v1alpha1.AnalysisRef{Template: u.Template, Args: map[string]v1alpha1.ArgumentValue{}}
	maps.Copy(ref.Args, u.Args)
	for _, arg := range u.template.Args {
		if value, given := s.Args[arg.Name]; given {
			ref.Args[arg.Name] = v1alpha1.ArgumentValue(value)
		}
	}
	return ref
}

// verify refuses a check or an argument that none of the templates has, since ignoring it would hide a typo.
func (s Selection) verify(uses []*use) error {
	var checks, args []string
	for _, u := range uses {
		if u.template.Template == nil {
			// The name may belong to this template, whose mistake is reported instead.
			return nil
		}
		for _, check := range u.template.Checks {
			checks = append(checks, check.Name)
		}
		for _, arg := range u.template.Args {
			args = append(args, arg.Name)
		}
	}
	for _, name := range s.Checks {
		if !slices.Contains(checks, name) {
			return UsageError(fmt.Sprintf("--check %q: no template has such a check; %s", name, choices(checks)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Args)) {
		if !slices.Contains(args, name) {
			return UsageError(fmt.Sprintf("--arg %q: no template has such an argument; %s", name, choices(args)))
		}
	}
	return nil
}

func choices(names []string) string {
	if len(names) == 0 {
		return "leave the flag out"
	}
	return "use one of " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}
