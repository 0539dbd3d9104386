package sim

import (
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
)

// measure stands in for the Analysis workflow. It records each measurement when it is due, and fails those of a Faulty image.
func (c *Cluster) measure() {
	rollout := c.Rollout()
	if rollout == nil || len(rollout.Status.Analyses) == 0 {
		return
	}
	status := rollout.Status.DeepCopy()
	judged := viewOf[*revision.Revision](c.api.get(write.Revision, status.Release.To.Revision))
	for i := range status.Analyses {
		run := &status.Analyses[i]
		template := viewOf[*analysis.Template](c.api.get(write.AnalysisTemplate, string(run.Template)))
		if template == nil || judged == nil {
			continue
		}
		next, due := template.Checks[0].Next(run)
		switch {
		case !due || (next.After(c.now) && next.Equal(c.measureAt)):
			continue
		case next.After(c.now):
			c.measureAt = next
			c.at(next, c.measure)
			continue
		}
		reading := analysis.NewVerdict(v1alpha1.VerdictPassed, "no errors")
		if strings.HasSuffix(imageOf(judged.Template.Fields()), Faulty) {
			reading = analysis.NewVerdict(v1alpha1.VerdictFailed, "too many errors")
		}
		template.Record(run, template.Checks[0], reading, c.now)
		c.storeStatus("Analysis", status)
	}
}
