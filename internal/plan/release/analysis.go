package release

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/traffic"
)

// heldForLong is how many measurements in a row may say nothing before a release counts as stalled.
const heldForLong = 3

const reasonAnalysisInvalid = "AnalysisInvalid"

// The planner starts and stops each analysis's clock, and acts on its verdict. The Analysis workflow measures.

// Variables returns the built-in variables of a release's analysis.
func Variables(rollout *v1alpha1.Rollout, release *v1alpha1.Release, role v1alpha1.AnalysisRole) analysis.Variables {
	stable, canary := analysis.Side{RevisionRef: release.From}, analysis.Side{RevisionRef: release.To}
	if t := release.Traffic; t != nil {
		if stable.Service, canary.Service = string(t.Service), traffic.CanaryService(t); role == v1alpha1.RoleAfterPromotion {
			canary.Service = stable.Service
		}
	}
	return analysis.Builtin(rollout.Namespace, WorkloadName(rollout), stable, canary)
}

// Use is one use of an AnalysisTemplate in a release.
type Use struct {
	v1alpha1.AnalysisRef
	Role v1alpha1.AnalysisRole
}

// Uses lists the analyses of some steps, and then the others.
func Uses(steps []v1alpha1.Step, analyses v1alpha1.Analyses) (uses []Use) {
	add := func(ref *v1alpha1.AnalysisRef, role v1alpha1.AnalysisRole) {
		if ref != nil {
			uses = append(uses, Use{*ref, role})
		}
	}
	for _, step := range steps {
		add(step.Analysis, v1alpha1.RoleStep)
	}
	add(analyses.Background, v1alpha1.RoleBackground)
	add(analyses.AfterPromotion, v1alpha1.RoleAfterPromotion)
	return uses
}

// analysisProblem checks, before any traffic moves, that every analysis still to come can run.
func (p *planner) analysisProblem(t *v1alpha1.Traffic, steps []v1alpha1.Step, analyses v1alpha1.Analyses) *problem {
	// The two sides need only differ.
	release := &v1alpha1.Release{Traffic: t, From: v1alpha1.RevisionRef{Revision: "a", PodTemplateHash: "a"}, To: v1alpha1.RevisionRef{Revision: "b", PodTemplateHash: "b"}}
	for _, use := range Uses(steps, analyses) {
		template := named(p.Templates, string(use.Template))
		if template == nil {
			return problemf("AnalysisTemplateNotFound", "AnalysisTemplate %s does not exist; create it, or correct the Rollout", use.Template)
		}
		if _, err := template.Bind(use.AnalysisRef, Variables(p.Rollout, release, use.Role), p.JobsAllowed); err != nil {
			return problemf(reasonAnalysisInvalid, "%v", err)
		}
	}
	return nil
}

func (p *planner) startAnalysis(role v1alpha1.AnalysisRole, ref *v1alpha1.AnalysisRef) {
	if ref == nil {
		return
	}
	run := v1alpha1.AnalysisRun{AnalysisRef: *ref.DeepCopy(), Role: role, Release: p.Status.Release.ID, Verdict: v1alpha1.VerdictRunning}
	if role == v1alpha1.RoleStep {
		run.Step = p.Status.Release.Step
	}
	p.Status.Analyses = append(slices.DeleteFunc(p.Status.Analyses, func(r v1alpha1.AnalysisRun) bool { return r.Role == role }), run)
}

// analysis returns the run in a role, if it judges the current or last release.
func (p *planner) analysis(role v1alpha1.AnalysisRole) *v1alpha1.AnalysisRun {
	if run := p.Status.Analysis(role); run != nil && p.Status.Release != nil && run.Release == p.Status.Release.ID {
		return run
	}
	return nil
}

// keepClocks runs each analysis's clock for as long as the traffic that it judges is known to flow.
func (p *planner) keepClocks() {
	for i := range p.Status.Analyses {
		run := &p.Status.Analyses[i]
		running, template := run == p.analysis(run.Role) && p.flowing(run), named(p.Templates, string(run.Template))
		// After the promotion a check holds nothing up, and neither does one that `sluice promote --full` skips.
		limited := template != nil && run.Role != v1alpha1.RoleAfterPromotion && !p.Rollout.Requests().PromoteFull
		if !running {
			if limited && run.Since != nil && p.canaryLost() {
				template.Interrupt(run, p.now)
			}
			run.Since = nil
			continue
		}
		run.Since = cmp.Or(run.Since, new(metav1.NewMicroTime(p.now)))
		if template != nil {
			// An edit of the template may decide it without another measurement.
			template.Judge(run)
		}
		if limited {
			if next := template.LimitHolds(run, p.now); !next.IsZero() {
				p.elapsed(next)
			}
		}
	}
}

// canaryLost reports whether a canary that should have pods has no ready one.
func (p *planner) canaryLost() bool {
	release := p.Status.Release
	return release.Active() && release.Unwind == nil && !release.Committed && p.inControl() && p.Deployment.Replicas > 0 && !p.canaryRuns()
}

// keepWaivers acts on the waivers for the current step.
func (p *planner) keepWaivers() {
	release := p.Status.Release
	for _, waiver := range p.Rollout.Requests().Waive {
		run := p.analysis(waiver.Role)
		if run == nil || waiver.Step != release.Step || release.Unwind != nil || release.Committed {
			continue
		}
		if template := named(p.Templates, string(run.Template)); template != nil && template.Waive(run, waiver.Check) {
			waived := fmt.Sprintf("%s/%s at step %d", run.Template, waiver.Check, waiver.Step)
			release.Waived = append(release.Waived[:min(len(release.Waived), v1alpha1.MaxWaivers-1)], waived)
			p.warn("CheckWaived", "The release of %s goes on without the answer of check %s, as requested", release.To.Revision, waived)
		}
	}
}

func (p *planner) flowing(run *v1alpha1.AnalysisRun) bool {
	release := p.Status.Release
	switch {
	case run.Role == v1alpha1.RoleAfterPromotion:
		return p.Status.Standby != nil && p.inControl() && p.Deployment.Replicas > 0 && run.Verdict != v1alpha1.VerdictPassed && run.Verdict != v1alpha1.VerdictFailed
	case !release.Active() || release.Committed || release.Unwind != nil || !p.inControl() || !p.canaryRuns():
		return false
	case run.Role == v1alpha1.RoleStep:
		return p.at(v1alpha1.StageAnalysing) && run.Step == release.Step && (run.Since != nil || p.landed())
	default:
		// Between two weights, the canary has the one or the other.
		return p.canaryHasTraffic() && (run.Since != nil || p.landed())
	}
}

func (p *planner) canaryRuns() bool {
	carried := p.Status.Release.Carried
	return p.Status.Pods != nil && p.Status.Pods.CanaryReady > 0 && (carried == nil || !carried.NoCanaryPod)
}

// landed reports whether the cursor's routing is in force.
func (p *planner) landed() bool {
	return p.Status.Release.Traffic == nil || p.confirmed() || (p.overdue() && p.Rollout.Spec.Confirm.OnTimeout == v1alpha1.OnTimeoutProceed)
}

// failedAnalysis returns the step's or the background's run, if it has failed.
func (p *planner) failedAnalysis() *v1alpha1.AnalysisRun {
	for _, role := range []v1alpha1.AnalysisRole{v1alpha1.RoleStep, v1alpha1.RoleBackground} {
		if run := p.analysis(role); run != nil && run.Verdict == v1alpha1.VerdictFailed {
			return run
		}
	}
	return nil
}

// passed reports whether a run has passed, and says what it waits for if not.
func (p *planner) passed(run *v1alpha1.AnalysisRun) bool {
	switch {
	case run == nil || run.Verdict == v1alpha1.VerdictPassed:
		return true
	case p.wantedCanary() == 0:
		p.stall("AnalysisNoData", "Analysis %s has no pod of %s to judge. Scale the Deployment up, put a weight before the analysis, or run `sluice promote %s --full`",
			run.Template, p.Status.Release.To.Revision, p.Rollout.Name)
	case !p.canaryRuns():
		p.working("Analysis %s waits for a ready pod of %s", run.Template, p.Status.Release.To.Revision)
	case slices.ContainsFunc(run.Checks, func(c v1alpha1.CheckStatus) bool { return c.Held >= heldForLong }):
		p.stall("Analysis"+string(run.Verdict), "Analysis %s holds the release, as its %s. The release goes on once the check can tell, "+
			"and is aborted after its holdTimeout. To waive that check, run `sluice promote %s --step %d`", run.Template, run.Message, p.Rollout.Name, p.Status.Release.Step)
	case run.Message != "":
		p.working("Analysis %s: %s", run.Template, run.Message)
	}
	return false
}

// backgroundAllows reports whether the background analysis lets a release leave its step. At the last it must have passed.
func (p *planner) backgroundAllows() bool {
	run := p.analysis(v1alpha1.RoleBackground)
	switch {
	case run == nil || p.Rollout.Requests().PromoteFull:
		return true
	case !closing(p.Status.Release) && (run.Since == nil || run.Verdict == v1alpha1.VerdictRunning):
		return true
	default:
		return p.passed(run)
	}
}

// warnUnfinished tells of an analysis that ends without having passed.
func (p *planner) warnUnfinished(role v1alpha1.AnalysisRole, why string) {
	if run := p.analysis(role); run != nil && run.Verdict != v1alpha1.VerdictPassed && run.Verdict != v1alpha1.VerdictFailed {
		p.warn("AnalysisUnfinished", "Analysis %s of %s has not passed, and ends because %s", run.Template, p.Status.Release.To.Revision, why)
	}
}

// reversal returns why the last release must be undone, if it must.
func (p *planner) reversal() string {
	run := p.analysis(v1alpha1.RoleAfterPromotion)
	if run == nil || run.Verdict != v1alpha1.VerdictFailed || p.Named(p.Status.Release.From.Revision) == nil {
		return ""
	}
	return "after promotion, in analysis " + string(run.Template) + ", " + run.Message
}

// AwaitsRun reports whether anything still depends on the run with an ID. A clock that has only stopped may start again.
func AwaitsRun(rollout *v1alpha1.Rollout, id string) bool {
	release := rollout.Status.Release
	return release != nil && slices.ContainsFunc(rollout.Status.Analyses, func(run v1alpha1.AnalysisRun) bool {
		current := release.Active() && release.Unwind == nil && !release.Committed && (run.Role == v1alpha1.RoleBackground || run.Step == release.Step)
		if run.Role == v1alpha1.RoleAfterPromotion {
			current = rollout.Status.Standby != nil
		}
		return current && run.Release == release.ID && run.Verdict != v1alpha1.VerdictFailed && analysis.RunID(&run) == id
	})
}
