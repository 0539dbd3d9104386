package measure

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/text"
)

// The sides that a query can be about.
const (
	Canary = "canary"
	Stable = "stable"
)

// Trial is a query that is tried before a release starts.
type Trial struct {
	Sample
	Side string
}

// Trials lists the Prometheus queries of the Rollout's release. Other checks are not tried,
// because a request or a Job may have side effects, and may need the canary.
func (s Snapshot) Trials() (trials []Trial) {
	current, listed := s.Rollout.Status.Release, map[string]bool{}
	for _, use := range release.Uses(current.Steps, current.Analysis) {
		template, variables := s.bind(use.AnalysisRef, use.Role)
		if template == nil || listed[fmt.Sprint(use)] {
			continue
		}
		listed[fmt.Sprint(use)] = true
		for _, check := range template.Checks {
			if check.Prometheus == nil {
				continue
			}
			sample := Sample{Template: template, Check: check, Variables: variables}
			trials = append(trials, Trial{Sample: sample, Side: Canary})
			if check.Compare != nil {
				// The stable side has series, so its query shows mistakes that an empty answer hides.
				trials = append(trials, Trial{Sample: sample, Side: Stable})
			}
		}
	}
	return trials
}

// Failure says why an answer keeps the release from starting. It is empty if the answer does not.
func (t Trial) Failure(reading analysis.Reading) string {
	if !reading.Refused && (reading.Verdict != v1alpha1.VerdictError || t.Check.OnError == v1alpha1.TreatPass) {
		return ""
	}
	return fmt.Sprintf("AnalysisTemplate %s, check %s: %s", t.Template.Name, t.Check.Name, text.Line(reading.Message, 400))
}
