// Package analysis says what an analysis asks its sources, when, and what their answers mean.
package analysis

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
)

// MaxRequestTimeout is the longest timeout of a Prometheus or HTTP check.
const MaxRequestTimeout = time.Minute

// Template is a view of an AnalysisTemplate, with its expressions compiled.
type Template struct {
	metav1.ObjectMeta
	Args   []v1alpha1.Argument
	Checks []*Check
}

// Check is one of a template's checks.
type Check struct {
	v1alpha1.Check
	program cel.Program
	// JobSpec is the Job's spec, decoded.
	JobSpec batchv1.JobSpec
	problem error
}

// Decode makes a view of an unstructured AnalysisTemplate.
func Decode(object map[string]any) (*Template, error) {
	var stored v1alpha1.AnalysisTemplate
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &stored); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	t := &Template{ObjectMeta: stored.ObjectMeta, Args: stored.Spec.Args}
	for _, spec := range stored.Spec.Checks {
		check := &Check{Check: spec}
		check.problem = check.compile()
		t.Checks = append(t.Checks, check)
	}
	return t, nil
}

func (c *Check) compile() error {
	switch {
	case c.Interval.Value() < time.Second:
		return errors.New("interval: it must be at least 1s")
	case c.Job != nil:
		var fields map[string]any
		err := json.Unmarshal(c.Job.Raw, &fields)
		if err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, &c.JobSpec, true)); err != nil {
			return fmt.Errorf("job: it is not the spec of a Job: %w", err)
		}
		if len(c.JobSpec.Template.Spec.Containers) == 0 {
			return errors.New("job: it has no template.spec.containers; add one")
		}
		return nil
	case c.Timeout.Value() > MaxRequestTimeout:
		return errors.New("timeout: it must be at most 1m")
	case c.HTTP == nil || c.expression() == "":
		return nil
	}
	var err error
	if c.program, err = compileExpression(c.expression()); err != nil {
		return fmt.Errorf("http: %w", err)
	}
	return nil
}

func (c *Check) expression() string { return c.HTTP.Condition + c.HTTP.Value }

func (c *Check) interval() time.Duration { return max(c.Interval.Value(), time.Second) }

// Deadline is how long its source may take.
func (c *Check) Deadline() time.Duration {
	if c.Job != nil {
		return max(cmp.Or(c.Timeout.Value(), 10*time.Minute), time.Second)
	}
	return cmp.Or(c.Timeout.Value(), 10*time.Second)
}

// HoldLimit is how long it may be inconclusive before the release is aborted.
func (c *Check) HoldLimit() time.Duration {
	if c.HoldTimeout == "" {
		return 10 * time.Minute
	}
	return c.HoldTimeout.Value()
}

// Request is what a check sends, with its variables filled in.
type Request struct {
	URL, Query, Body string
	// Access has its headers' values filled in.
	Access v1alpha1.Access
}

// Request returns what the check sends. A Job sends nothing.
func (c *Check) Request(v Variables) (r Request, _ error) {
	var errs []error
	fill := func(field, filled string, err error) string {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", field, err))
		}
		return filled
	}
	if source := c.Prometheus; source != nil {
		address, err := v.URL(source.Address)
		// Prometheus' client unescapes the path and resolves its dots, so a value could leave its segment.
		if path, _, _ := strings.Cut(address, "?"); strings.Contains(path, "%2F") {
			err = errors.New("its path must not contain an escaped slash, or a variable whose value has a slash")
		}
		r.URL, r.Access = fill("prometheus.address", address, err), source.Access
		query, err := v.PromQL(source.Query)
		r.Query = fill("prometheus.query", query, err)
	}
	if source := c.HTTP; source != nil {
		address, err := v.URL(source.URL)
		r.URL, r.Access = fill("http.url", address, err), source.Access
		body, err := v.JSON(source.Body)
		r.Body = fill("http.body", body, err)
	}
	r.Access.Headers = slices.Clone(r.Access.Headers)
	for i, header := range r.Access.Headers {
		value, err := v.Header(header.Value)
		r.Access.Headers[i].Value = fill("header "+string(header.Name), value, err)
	}
	return r, cmp.Or(errs...)
}

// Bind returns all variables for a use of the template, or the first mistake in either.
func (t *Template) Bind(ref v1alpha1.AnalysisRef, builtin Variables, jobsAllowed bool) (Variables, error) {
	v := maps.Clone(builtin)
	for _, name := range slices.Sorted(maps.Keys(ref.Args)) {
		if !slices.ContainsFunc(t.Args, func(arg v1alpha1.Argument) bool { return arg.Name == name }) {
			return nil, fmt.Errorf("AnalysisTemplate %s has no argument %.60q; correct the Rollout's args", t.Name, name)
		}
	}
	for _, arg := range t.Args {
		value, given := ref.Args[arg.Name]
		if !given && arg.Default == nil {
			return nil, fmt.Errorf("AnalysisTemplate %s needs the argument %s; add it to the Rollout's args", t.Name, arg.Name)
		} else if !given {
			value = *arg.Default
		}
		v["args."+arg.Name] = string(value)
	}
	for _, check := range t.Checks {
		request, err := check.Request(v.For(check, "canary"))
		other, _ := check.Request(v.For(check, "stable"))
		switch {
		case check.problem != nil || err != nil:
			err = cmp.Or(check.problem, err)
		case check.Job != nil && !jobsAllowed:
			err = errors.New("job: the worker is not allowed to run Jobs; its operator can allow them with --analysis-jobs (analysis.jobs in the chart)")
		case check.Compare != nil && request.URL+request.Query+request.Body == other.URL+other.Query+other.Body &&
			slices.EqualFunc(request.Access.Headers, other.Access.Headers, func(a, b v1alpha1.Header) bool { return a.Value == b.Value }):
			err = errors.New("compare: the request is the same for both sides; use {{side.service}}, {{side.revision}} or {{side.hash}}")
		}
		if err != nil {
			return nil, fmt.Errorf("AnalysisTemplate %s, check %s, %w", t.Name, check.Name, err)
		}
	}
	return v, nil
}
