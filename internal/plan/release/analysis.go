package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// This package starts and stops each analysis's clock, and acts on its verdict. The Analysis workflow measures.

// heldForLong is how many measurements in a row may be inconclusive before a release counts as stalled.
const heldForLong = 3

const reasonAnalysisInvalid = "AnalysisInvalid"

// Variables returns the built-in variables of a release's analysis.
func Variables(rollout *v1alpha1.Rollout, release *v1alpha1.Release, role v1alpha1.AnalysisRole) analysis.Variables {
	stable, canary := analysis.Side{RevisionRef: release.From}, analysis.Side{RevisionRef: release.To}
	if t := release.Traffic; t != nil {
		if stable.Service, canary.Service = string(t.Service), traffic.CanaryService(t); role == v1alpha1.RoleAfterPromotion {
			canary.Service = stable.Service
		}
	}
	return analysis.Builtin(rollout.Namespace, state.WorkloadOf(rollout).Name, stable, canary)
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

// anyRelease is enough to check a text's variables. Its two sides need only differ.
func anyRelease(t *v1alpha1.Traffic) *v1alpha1.Release {
	return &v1alpha1.Release{Traffic: t, From: v1alpha1.RevisionRef{Revision: "a", PodTemplateHash: "a"}, To: v1alpha1.RevisionRef{Revision: "b", PodTemplateHash: "b"}}
}

// AnalysisProblem checks, before any traffic moves, that every analysis still to come can run.
func AnalysisProblem(s *state.State, t *v1alpha1.Traffic, steps []v1alpha1.Step, analyses v1alpha1.Analyses) *stall.Problem {
	for _, use := range Uses(steps, analyses) {
		template := list.Named(s.Templates, string(use.Template))
		if template == nil {
			return stall.Problemf("AnalysisTemplateNotFound", "AnalysisTemplate %s does not exist; create it, or correct the Rollout", use.Template)
		}
		if _, err := template.Bind(use.AnalysisRef, Variables(s.Rollout, anyRelease(t), use.Role), s.JobsAllowed); err != nil {
			return stall.Problemf(reasonAnalysisInvalid, "%v", err)
		}
	}
	return nil
}

// StartAnalysis puts a new run in a role, if a template is named.
func StartAnalysis(s *state.State, role v1alpha1.AnalysisRole, ref *v1alpha1.AnalysisRef) {
	if ref == nil {
		return
	}
	run := v1alpha1.AnalysisRun{AnalysisRef: *ref.DeepCopy(), Role: role, Release: s.Status.Release.ID, Verdict: v1alpha1.VerdictRunning}
	if role == v1alpha1.RoleStep {
		run.Step = s.Status.Release.Step
	}
	s.Status.Analyses = append(slices.DeleteFunc(s.Status.Analyses, func(r v1alpha1.AnalysisRun) bool { return r.Role == role }), run)
}

// startStepAnalysis lets a run go on that the step had before the canary's pods were replaced.
func startStepAnalysis(r run) state.Decision {
	if last := r.Analysis(v1alpha1.RoleStep); last == nil || last.Step != r.At().Step {
		StartAnalysis(r.State, v1alpha1.RoleStep, currentStep(r).Analysis)
	}
	return state.Decision{}
}

func announceAnalysis(r run) state.Decision {
	return state.Decision{Events: r.Announce("AnalysisPassed", "%s has passed step %d", r.Release.To.Revision, r.At().Step)}
}

// KeepAnalysisClocks starts an analysis's clock once the proxies have confirmed its traffic, and stops it while the
// canary has no ready pod. It returns when a check will have blocked the release for too long.
func KeepAnalysisClocks(s *state.State) (limits []time.Time) {
	r := runOf(s)
	for i := range s.Status.Analyses {
		judged := &s.Status.Analyses[i]
		template := list.Named(s.Templates, string(judged.Template))
		// After the promotion a check blocks nothing, and neither does one that `sluice promote --full` skips.
		limited := template != nil && judged.Role != v1alpha1.RoleAfterPromotion && !s.Rollout.Requests().PromoteFull
		if r.stage == nil || judged != s.Analysis(judged.Role) || !receivesTraffic(r, judged) {
			if limited && judged.Since != nil && s.At().Course == v1alpha1.Stepping && s.InControl() && s.Workload.Replicas > 0 && !canaryRuns(r) && !s.At().Suspended() {
				template.Interrupt(judged, s.Now)
			}
			judged.Since = nil
			continue
		}
		judged.Since = cmp.Or(judged.Since, new(metav1.NewMicroTime(s.Now)))
		if template != nil {
			// An edit of the template may decide it without another measurement.
			template.Judge(judged)
		}
		if limited {
			limits = append(limits, template.LimitHolds(judged, s.Now))
		}
	}
	return limits
}

// receivesTraffic reports whether the pods that an analysis judges are known to get their requests.
func receivesTraffic(r run, judged *v1alpha1.AnalysisRun) bool {
	switch {
	case judged.Role == v1alpha1.RoleAfterPromotion:
		return r.Status.Standby != nil && r.InControl() && r.Workload.Replicas > 0 && Unfinished(judged)
	case r.At().Course != v1alpha1.Stepping || !r.InControl() || !canaryRuns(r) || r.At().Suspended():
		return false
	case judged.Role == v1alpha1.RoleStep:
		return r.At().Stage == v1alpha1.StageAnalysing && judged.Step == r.At().Step && (judged.Since != nil || routingInForce(r))
	default:
		// Between two weights, the canary has the one or the other.
		return canaryHasTraffic(r) && (judged.Since != nil || routingInForce(r))
	}
}

// Unfinished reports whether there is a run, and it has neither passed nor failed.
func Unfinished(judged *v1alpha1.AnalysisRun) bool {
	return judged != nil && judged.Verdict != v1alpha1.VerdictPassed && judged.Verdict != v1alpha1.VerdictFailed
}

func canaryRuns(r run) bool {
	carried := r.Release.Carried
	return r.Status.Pods != nil && r.Status.Pods.CanaryReady > 0 && (carried == nil || !carried.NoCanaryPod)
}

// keepWaivers acts on the waivers for the current step.
func keepWaivers(r run) (events []write.Event) {
	release := r.Release
	for _, waiver := range r.Rollout.Requests().Waive {
		judged := r.Analysis(waiver.Role)
		if judged == nil || waiver.Step != r.At().Step || r.At().Course != v1alpha1.Stepping {
			continue
		}
		if template := list.Named(r.Templates, string(judged.Template)); template != nil && template.Waive(judged, waiver.Check) {
			waived := fmt.Sprintf("%s/%s at step %d", judged.Template, waiver.Check, waiver.Step)
			release.Waived = append(release.Waived[:min(len(release.Waived), v1alpha1.MaxWaivers-1)], waived)
			events = append(events, r.Warn("CheckWaived", "The release of %s continues without the result of check %s, as requested", release.To.Revision, waived)...)
		}
	}
	return events
}

func analysisPassed(r run) verdict { return passed(r, r.Analysis(v1alpha1.RoleStep)) }

// backgroundAllows is open while the background analysis lets a release leave its step. At the last it must have passed.
func backgroundAllows(r run) verdict {
	judged := r.Analysis(v1alpha1.RoleBackground)
	if judged == nil || r.Rollout.Requests().PromoteFull || (!closing(r) && (judged.Since == nil || judged.Verdict == v1alpha1.VerdictRunning)) {
		return open
	}
	return passed(r, judged)
}

// backgroundAllowsPodCounts is backgroundAllows for a release with no route, whose steps end with their pods.
var backgroundAllowsPodCounts = unless(hasRoute, backgroundAllows)

func passed(r run, judged *v1alpha1.AnalysisRun) verdict {
	switch to := r.Release.To.Revision; {
	case judged == nil || judged.Verdict == v1alpha1.VerdictPassed:
		return open
	case wantedCanary(r) == 0:
		return stalled("AnalysisNoData", "Analysis %s has no pod of %s to measure. Scale the %s up, put a weight step before the analysis, or run `sluice promote %s --full`",
			judged.Template, to, r.Driver.Kind().Name, r.Rollout.Name)
	case !canaryRuns(r):
		return waiting("Analysis %s waits for a ready pod of %s", judged.Template, to)
	case slices.ContainsFunc(judged.Checks, func(c v1alpha1.CheckStatus) bool { return c.Held >= heldForLong }):
		return stalled("Analysis"+string(judged.Verdict), "Analysis %s blocks the release, because %s. The release continues once the check passes, "+
			"and is aborted if the check stays inconclusive for its holdTimeout. To waive the check, run `sluice promote %s --step %d`", judged.Template, judged.Message, r.Rollout.Name, r.At().Step)
	case judged.Message != "":
		return waiting("Analysis %s: %s", judged.Template, judged.Message)
	default:
		return closed
	}
}

// WarnUnfinished tells of an analysis that ends without having passed.
func WarnUnfinished(s *state.State, role v1alpha1.AnalysisRole, why string) []write.Event {
	if judged := s.Analysis(role); Unfinished(judged) {
		return s.Warn("AnalysisUnfinished", "Analysis %s of %s has not passed, and ends because %s", judged.Template, s.Status.Release.To.Revision, why)
	}
	return nil
}

// AwaitsRun reports whether anything still depends on the run with an ID. A clock that has only stopped may start again.
func AwaitsRun(rollout *v1alpha1.Rollout, id string) bool {
	release := rollout.Status.Release
	return release != nil && slices.ContainsFunc(rollout.Status.Analyses, func(run v1alpha1.AnalysisRun) bool {
		current := release.Position().Course == v1alpha1.Stepping && (run.Role == v1alpha1.RoleBackground || run.Step == release.Step)
		if run.Role == v1alpha1.RoleAfterPromotion {
			current = rollout.Status.Standby != nil
		}
		return current && run.Release == release.ID && run.Verdict != v1alpha1.VerdictFailed && analysis.RunID(&run) == id
	})
}
