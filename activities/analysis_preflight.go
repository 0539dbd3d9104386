package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/text"
)

// preflight tries each Prometheus query of a release that has yet to start, if that is due, and records the first that fails.
// Other checks are not tried: a request or a Job may do something, and may need the canary.
func (a *Analyses) preflight(ctx context.Context, rollout *v1alpha1.Rollout) error {
	if at, pending := release.NextPreflight(rollout); !pending || at.After(time.Now()) {
		return nil
	}
	templates, err := a.Cache.Templates.List(ctx, rollout.Namespace, nil)
	if err != nil {
		return err
	}
	current := rollout.Status.Release
	result := a.tryQueries(ctx, rollout, templates)
	result.Digest, result.At = release.PreflightDigest(current, templates), new(metav1.Now())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.amend(ctx, rollout, func(status *v1alpha1.RolloutStatus) {
		if status.Release.ID == current.ID && status.Release.Step == 0 {
			status.Release.Preflight = &result
		}
	})
}

func (a *Analyses) tryQueries(ctx context.Context, rollout *v1alpha1.Rollout, templates []*analysis.Template) v1alpha1.Preflight {
	current, tried := rollout.Status.Release, map[string]bool{}
	for _, use := range release.Uses(current.Steps, current.Analysis) {
		at := slices.IndexFunc(templates, func(t *analysis.Template) bool { return t.Name == string(use.Template) })
		if at < 0 || tried[fmt.Sprint(use)] {
			continue
		}
		tried[fmt.Sprint(use)] = true
		template := templates[at]
		// The Rollout's status tells of a mistake.
		variables, mistake := template.Bind(use.AnalysisRef, release.Variables(rollout, current, use.Role), a.JobsAllowed)
		for _, check := range template.Checks {
			if check.Prometheus == nil || mistake != nil {
				continue
			}
			// The stable side has series, so its query shows mistakes that an empty answer hides.
			for _, side := range []string{"canary", "stable"} {
				reading := a.ask(ctx, sample{template: template, check: check, variables: variables}, side, time.Time{})
				if reading.Refused || (reading.Verdict == v1alpha1.VerdictError && check.OnError != v1alpha1.TreatPass) {
					failure := fmt.Sprintf("AnalysisTemplate %s, check %s: %s", template.Name, check.Name, text.Line(reading.Message, 400))
					return v1alpha1.Preflight{Failure: failure, Refused: reading.Refused}
				}
				if check.Compare == nil {
					break
				}
			}
		}
	}
	return v1alpha1.Preflight{}
}
