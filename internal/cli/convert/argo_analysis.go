package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// gate is what an analysis converts to.
type gate struct {
	refs []v1alpha1.AnalysisRef
	// partial is true if something that could have stopped the release is not among them.
	partial bool
}

func (a *argo) analysisStep(analysis *field) {
	g := a.gate(analysis)
	if a.analyse(g.refs); g.partial {
		a.stop(analysis)
	}
}

// beside converts an analysis that is no step. There is room for one template, so the rest become steps.
func (a *argo) beside(analysis *field, g gate) (first *v1alpha1.AnalysisRef) {
	if len(g.refs) > 0 {
		first = &g.refs[0]
		a.analyse(g.refs[1:])
	}
	if len(g.refs) > 1 {
		analysis.get("templates").differ("Sluice runs only one template here, so the others run as the last steps")
	}
	if g.partial {
		a.stop(analysis)
	}
	return first
}

// gate merges the metrics of an analysis' templates, which Argo runs side by side.
func (a *argo) gate(analysis *field) (g gate) {
	var checks []v1alpha1.Check
	var purpose string
	for _, ref := range analysis.get("templates").list() {
		name, kind := ref.require("templateName"), argoTemplate
		if ref.get("clusterScope").flag() {
			kind = argoShared
		}
		template, found := a.find(kind, a.meta.Namespace, name)
		if !found {
			g.refs = append(g.refs, a.missing(analysis, ref, name))
			continue
		}
		converted, partial := a.checks(template, analysis)
		checks, purpose, g.partial = append(checks, converted...), cmp.Or(purpose, name), g.partial || partial
	}
	if g.refs = append(a.template(purpose, checks), g.refs...); len(g.refs) == 0 {
		g.partial = true
		analysis.drop("none of its metrics could be converted. Fix what their notes say, or write an AnalysisTemplate and name it in the Rollout" + stopped)
	}
	return g
}

// missing keeps the name of a template that is not in the input. Sluice starts no release without it.
func (a *argo) missing(analysis, ref *field, name string) v1alpha1.AnalysisRef {
	ref.differ("template %s is not in the input, so releases stall until Sluice has an AnalysisTemplate of that name. Add it to the input and convert again, or write it yourself", name)
	kept := v1alpha1.AnalysisRef{Template: v1alpha1.ObjectName(name), Args: map[string]v1alpha1.ArgumentValue{}}
	for _, arg := range analysis.get("args").list() {
		if value := arg.get("value"); value.present() {
			kept.Args[strings.ReplaceAll(arg.require("name"), "-", "_")] = v1alpha1.ArgumentValue(value.loose())
		}
	}
	return kept
}

func (a *argo) checks(template source, analysis *field) (checks []v1alpha1.Check, partial bool) {
	spec := template.get("spec")
	args := a.arguments(spec.get("args"), analysis.get("args"))
	for _, f := range spec.get("metrics").list() {
		check, err := a.check(f, args)
		if err != nil {
			partial = true
			f.dropCheck(err)
			continue
		}
		checks = append(checks, check)
	}
	if nested := spec.get("templates"); len(nested.list()) > 0 {
		partial = true
		nested.drop("a template cannot include other templates. Name these in the Argo Rollout's analysis, and convert again" + stopped)
	}
	return checks, partial
}

// argument is a value for a template. With neither member, it has none that can be converted.
type argument struct {
	text   *string
	secret *v1alpha1.SecretKeyRef
}

type arguments map[string]argument

// arguments reads lists of them. A later value replaces an earlier one.
func (a *argo) arguments(lists ...*field) arguments {
	args := arguments{}
	for _, list := range lists {
		for _, f := range list.list() {
			args[f.require("name")] = a.argument(f)
		}
	}
	return args
}

func (a *argo) argument(f *field) argument {
	from := f.get("valueFrom")
	hash, path := from.get("podTemplateHashValue").text(), from.get("fieldRef", "fieldPath").text()
	switch secret := from.get("secretKeyRef"); {
	case f.get("value").present():
		return argument{text: new(f.get("value").loose())}
	case secret.present():
		return argument{secret: &v1alpha1.SecretKeyRef{Name: v1alpha1.ObjectName(secret.require("name")), Key: secret.require("key")}}
	case hash == "Latest":
		return argument{text: new("{{canary.hash}}")}
	case hash == "Stable":
		return argument{text: new("{{stable.hash}}")}
	case path == "metadata.name":
		return argument{text: &a.meta.Name}
	case path == "metadata.namespace":
		return argument{text: new("{{namespace}}")}
	}
	from.drop("Sluice has no variable with this value. Use another, such as {{canary.revision}}, or a fixed value")
	return argument{}
}

var argumentUse = regexp.MustCompile(`\{\{\s*args\.([^{}\s]+)\s*\}\}`)

// fill writes values in as plain text, as Argo does. Sluice's own arguments are
// escaped, and so could hold no address, threshold or regular expression.
func (args arguments) fill(text string) (_ string, err error) {
	filled := argumentUse.ReplaceAllStringFunc(text, func(use string) string {
		name := argumentUse.FindStringSubmatch(use)[1]
		switch arg := args[name]; {
		case arg.text != nil:
			return *arg.text
		case arg.secret != nil:
			err = fmt.Errorf("argument %s comes from a Secret, which a check can use only as a header's value or as a bearer token", name)
		default:
			err = fmt.Errorf("argument %s has no value that can be converted", name)
		}
		return use
	})
	return filled, err
}

// secret returns the Secret that a text consists of, if it does.
func (args arguments) secret(text string) *v1alpha1.SecretKeyRef {
	if found := argumentUse.FindStringSubmatch(text); found != nil && found[0] == text {
		return args[found[1]].secret
	}
	return nil
}
