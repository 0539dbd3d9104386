package scaffold

import "sluice.dev/sluice/api/v1alpha1"

// AddJudge has the judge take the place of the proposal's timed pause, unless there is a reason why it would have no counters.
func (p *Proposal) AddJudge(whyNot string) {
	if whyNot != "" {
		p.notef("Step 2 is a pause and not `judge: {}`, because the judge may have no counters to read: %s.", whyNot)
		return
	}
	p.Rollout.Spec.Steps[1] = v1alpha1.Step{Judge: &v1alpha1.JudgeStep{}}
	p.notef("Step 2 compares the canary's errors and latency with the stable side's, by the proxies' own counters. `sluice doctor %s` checks that they can be read.", p.Rollout.Name)
}
