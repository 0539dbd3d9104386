package sim

import (
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
)

// An image whose name has one of these endings gets that from the judge. Any other passes.
const (
	// Failing trips the tripwire.
	Failing = "-failing"
	// Worse is found worse at each attempt.
	Worse = "-worse"
	// Unlucky is found worse at the first attempt alone, some time after it has passed a judge step.
	Unlucky = "-unlucky"
	// Quiet gets too few requests for a verdict.
	Quiet = "-quiet"
)

const judgingTime = 5 * time.Second

// judgeCanary stands in for the reading of counters. It stores a first record at once, and a verdict once the release has been
// at its stage for a while.
func (c *Cluster) judgeCanary() {
	rollout := c.Rollout()
	if rollout == nil || !judge.Applies(rollout) {
		return
	}
	release := rollout.Status.Release
	record := v1alpha1.Judgement{Release: release.ID, Attempt: release.Attempt(), Looked: true}
	stored := rollout.Status.CurrentJudgement()
	if stored != nil {
		record = *stored.DeepCopy()
	}
	if record.Source, record.NotWatched = "simulated proxies", ""; !c.counters {
		record.Source, record.NotWatched = "", "the proxies export no counters"
	}
	switch result := c.resultFor(rollout); {
	case stored == nil || stored.Source != record.Source:
	case result == "":
		return
	case c.now.Before(release.Since.Add(judgingTime)):
		c.at(release.Since.Add(judgingTime), c.judgeCanary)
		return
	default:
		record.Verdict = &v1alpha1.JudgeVerdict{Result: result, Step: release.Step, Stage: release.Stage, Message: "the counts"}
	}
	status := rollout.Status.DeepCopy()
	status.Judgement = &record
	c.storeStatus("Judge", status)
}

// resultFor returns the judge's next result, if it has one.
func (c *Cluster) resultFor(rollout *v1alpha1.Rollout) v1alpha1.JudgeResult {
	status, s := &rollout.Status, judge.SituationOf(rollout)
	canary := viewOf[*revision.Revision](c.api.get(write.Revision, status.Release.To.Revision))
	if !c.counters || canary == nil || !s.HasPods || status.VerdictAgainst() != nil {
		return ""
	}
	is := func(ending string) bool { return strings.HasSuffix(imageOf(canary.Template.Fields()), ending) }
	switch {
	case is(Failing) && s.Weight > 0:
		return v1alpha1.JudgeTripped
	case is(Unlucky) && !s.Retrial && len(status.Release.Verdicts) > 0:
		return v1alpha1.JudgeWorse
	case (s.Stage != v1alpha1.StageJudging && s.Stage != v1alpha1.StageRejudging) || status.StageVerdict() != nil:
		return ""
	case is(Worse):
		return v1alpha1.JudgeWorse
	case is(Quiet):
		return v1alpha1.JudgeUndecided
	default:
		return v1alpha1.JudgePassed
	}
}

// SetCounters says whether the proxies export counters from now on.
func (c *Cluster) SetCounters(exported bool) {
	c.counters = exported
	c.judgeCanary()
}

func (c *Cluster) storeStatus(by string, status *v1alpha1.RolloutStatus) {
	encoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	must(nil, err)
	must(c.api.update(writer{name: by}, write.Rollout, app, nil, func(was fields) fields {
		is := maps.Clone(was)
		is["status"] = encoded
		return is
	}))
}
