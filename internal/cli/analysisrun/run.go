// Package analysisrun measures a Rollout's AnalysisTemplates once, from outside the cluster and with the user's own rights.
// It renders, measures and judges with the worker's code, and differs only in how it connects and who reads the Secrets.
package analysisrun

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	typedauthorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	typedbatchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/analyses"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/measure"
)

// Runner measures templates.
type Runner struct {
	Config *rest.Config
	Client *kube.Client
	// WorkerNamespace is where the worker's Deployment is, from which its rules are read.
	WorkerNamespace string
	// Prometheus, if set, takes the place of the address in every Prometheus check.
	Prometheus string
	// AllowHosts and AllowSecrets are those that the user has agreed to let a template use.
	AllowHosts, AllowSecrets []string
	// RunJobs runs the Jobs of checks, which are otherwise only validated.
	RunJobs bool

	core          typedcorev1.CoreV1Interface
	batch         typedbatchv1.BatchV1Interface
	authorization typedauthorizationv1.AuthorizationV1Interface
	worker        worker
}

// Run takes one measurement of each selected check. It does not write to the Rollout.
func (r *Runner) Run(ctx context.Context, rollout *v1alpha1.Rollout, selection Selection) (Report, error) {
	report := Report{Namespace: rollout.Namespace, Rollout: rollout.Name}
	if rollout.Status.Stable == nil {
		return report, fmt.Errorf("there is no stable revision to measure, because Rollout %s has not adopted its workload; `sluice status %[1]s` says why", rollout.Name)
	}
	uses, err := r.load(ctx, rollout, selection)
	if err != nil {
		return report, err
	}
	traffic, err := r.traffic(ctx, rollout)
	if err != nil {
		return report, err
	}
	if err := r.connect(); err != nil {
		return report, err
	}
	if r.worker, err = findWorker(ctx, r.Client, r.WorkerNamespace); err != nil {
		report.Warnings = append(report.Warnings, safe(fmt.Sprintf("The worker's settings are unknown, so its default outbound rules were applied: %v", err)))
	}
	if current, pods := rollout.Status.Release, rollout.Status.Pods; current.Position().Course == v1alpha1.Stepping && (pods == nil || pods.CanaryReady == 0) {
		report.Warnings = append(report.Warnings, safe(fmt.Sprintf("The canary, %s, has no ready pod. A release would not measure it yet.", current.To.Revision)))
	}
	for _, u := range uses {
		if result := r.analyse(ctx, rollout, variablesOf(rollout, traffic, u.afterPromotion), u, selection); len(result.Checks)+len(result.Mistakes) > 0 {
			report.Analyses = append(report.Analyses, result)
		}
	}
	report.Passed = report.Count(Failed)+report.Count(Inconclusive)+report.Count(Invalid)+report.Count(Skipped) == 0
	return report, nil
}

func (r *Runner) connect() (err error) {
	if r.core, err = typedcorev1.NewForConfig(r.Config); err != nil {
		return fmt.Errorf("configure the core client: %w", err)
	}
	if r.batch, err = typedbatchv1.NewForConfig(r.Config); err != nil {
		return fmt.Errorf("configure the batch client: %w", err)
	}
	if r.authorization, err = typedauthorizationv1.NewForConfig(r.Config); err != nil {
		return fmt.Errorf("configure the authorization client: %w", err)
	}
	return nil
}

// load returns the selected analyses, each with its template from the files or else from the cluster.
func (r *Runner) load(ctx context.Context, rollout *v1alpha1.Rollout, selection Selection) ([]*use, error) {
	uses := selection.uses(rollout)
	if len(uses) == 0 {
		return nil, UsageError(fmt.Sprintf("Rollout %s names no AnalysisTemplate; choose one with --template NAME or -f FILE", rollout.Name))
	}
	for _, u := range uses {
		name := string(u.Template)
		if given := selection.Files.template(name); given != nil {
			u.template = *given
			continue
		}
		stored, err := r.Client.Live.Templates.Get(ctx, rollout.Namespace, name)
		if err != nil {
			return nil, err
		}
		u.template = template{Template: stored, name: name}
		if stored == nil {
			u.template.mistakes = []string{safe(fmt.Sprintf("AnalysisTemplate %s does not exist in namespace %s; create it, or give its file with -f", name, rollout.Namespace))}
		}
	}
	return uses, selection.verify(uses)
}

// analyse measures the checks of one template at the same time, as a release does.
func (r *Runner) analyse(ctx context.Context, rollout *v1alpha1.Rollout, builtin variables, u *use, selection Selection) Analysis {
	checks := selection.checks(u.template)
	result := Analysis{
		Template: safe(u.template.name), File: safe(u.template.file), UsedIn: u.places, Mistakes: u.template.mistakes, Checks: []Check{},
		Sides: Sides{Release: safe(builtin.Release), Stable: safe(builtin.Stable), Canary: safe(builtin.Canary)},
	}
	if len(checks) == 0 {
		return result
	}
	ref := selection.ref(u)
	// only returns the template with some of its checks. Bind stops at the first mistake, which must not hide the other checks.
	only := func(checks ...*analysis.Check) *analysis.Template {
		return &analysis.Template{ObjectMeta: u.template.ObjectMeta, Args: u.template.Args, Checks: checks}
	}
	if _, err := only().Bind(ref, builtin.inRelease, true); err != nil {
		result.Mistakes = []string{safe(err.Error())}
		return result
	}
	result.Checks = make([]Check, len(checks))
	reconcile.System{}.Parallel(len(checks), func(i int) {
		bound, err := only(checks[i]).Bind(ref, builtin.inRelease, r.worker.runsJobs())
		if err != nil {
			result.Checks[i] = Check{Name: checks[i].Name, Verdict: Invalid, Message: safe(err.Error())}
			return
		}
		maps.Copy(bound, builtin.now)
		result.Checks[i] = r.check(ctx, rollout, measure.Sample{Template: u.template.Template, Check: checks[i], Variables: bound})
		if checks[i].Compare != nil && builtin.Release == "" && result.Checks[i].Verdict == Passed {
			result.Checks[i].Notes = append(result.Checks[i].Notes, "The stable pods were compared with themselves. This shows that the check gives a number, but does not test its limit.")
		}
	})
	return result
}

// attempt is one measurement of one check.
type attempt struct {
	*Runner
	// mu guards result, since the two sides of a comparison may be asked at once.
	mu     sync.Mutex
	result Check
}

func (r *Runner) check(ctx context.Context, rollout *v1alpha1.Rollout, sample measure.Sample) Check {
	a := &attempt{Runner: r, result: Check{Name: sample.Check.Name}}
	var reading analysis.Reading
	if sample.Check.Job != nil {
		reading = a.job(ctx, rollout, sample)
	} else {
		reading = a.measure(ctx, sample)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	result := a.result
	result.Verdict, result.Message = verdictOf(reading.Verdict, reading.Refused), safe(reading.Message)
	if reading.Verdict == "" {
		result.Verdict = Skipped
	}
	if result.Verdict == Inconclusive {
		result.Notes = append(result.Notes, explainInconclusive(sample.Check, reading.Verdict)...)
	}
	slices.SortFunc(result.Requests, func(a, b Request) int { return strings.Compare(a.Side, b.Side) })
	return result
}

// explainInconclusive says what to look at, and what a release would do instead of waiting.
func explainInconclusive(check *analysis.Check, verdict v1alpha1.Verdict) (notes []string) {
	what, field := "an error", "onError"
	if verdict == v1alpha1.VerdictNoData {
		what, field = "an answer with no data", "onNoData"
		if check.Prometheus != nil {
			notes = append(notes, "Check the metric's name and labels, and that the pods get requests.")
		}
	}
	if treatment := check.Treatment(verdict); treatment != v1alpha1.TreatHold {
		counts := map[v1alpha1.Treatment]string{v1alpha1.TreatPass: "passed", v1alpha1.TreatFail: "failed"}[treatment]
		notes = append(notes, fmt.Sprintf("A release counts %s as %s, because the check has %s: %s.", what, counts, field, treatment))
	}
	return notes
}

// measure asks the source of a Prometheus or HTTP check.
func (a *attempt) measure(ctx context.Context, sample measure.Sample) analysis.Reading {
	if sample.Check.Prometheus != nil && a.Prometheus != "" {
		a.checkReplacedAddress(ctx, sample)
		replaced := *sample.Check
		replaced.Prometheus = replaced.Prometheus.DeepCopy()
		replaced.Prometheus.Address = v1alpha1.URL(a.Prometheus)
		sample.Check = &replaced
	}
	return analyses.Sources{
		Secrets: a, Sender: egress.Sender{Policy: a.worker.outbound, Dial: a.dial}, Parallel: reconcile.System{}.Parallel,
		Observe: func(side string, sent analysis.Request, answer analysis.Reading) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.result.Requests = append(a.result.Requests, describeRequest(sample.Check, side, sent, answer))
		},
	}.Measure(ctx, sample)
}

func describeRequest(check *analysis.Check, side string, sent analysis.Request, answer analysis.Reading) Request {
	request := Request{
		URL: safe(sent.URL), Query: strings.Join(safeLines(sent.Query), "\n"), Body: strings.Join(safeLines(sent.Body), "\n"), Status: answer.Status,
	}
	if check.Compare != nil {
		request.Side = side
	}
	if check.HTTP != nil {
		request.Method = http.MethodGet
		if sent.Body != "" {
			request.Method = http.MethodPost
		}
	}
	if answer.Verdict == "" {
		request.Value = &answer.Value
	}
	return request
}

// note records something that the user should know about the measurement.
func (a *attempt) note(format string, args ...any) { a.add(&a.result.Notes, format, args...) }

// warn records a reason why a release may not get the same result.
func (a *attempt) warn(format string, args ...any) { a.add(&a.result.Warnings, format, args...) }

func (a *attempt) add(lines *[]string, format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if line := safe(fmt.Sprintf(format, args...)); !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}
