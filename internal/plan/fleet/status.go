package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/condition"
	"sluice.dev/sluice/internal/plan/outbox"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
)

// maxWarnings is how many status holds.
const maxWarnings = 16

// summarise fills in the parts of status that follow from the rest.
func (p *planner) summarise(said state.Report) {
	status := &p.status
	status.ObservedGeneration, status.Phase, status.Message, status.Wave = p.fleet.Generation, said.Phase, text.Line(said.Message, 1024), ""
	if current := status.Release; current.Active() {
		status.Wave = fmt.Sprintf("%d/%d", min(max(current.Wave, 1), p.lastWave()), p.lastWave())
	}
	if was := meta.FindStatusCondition(p.fleet.Status.Conditions, v1alpha1.ConditionStalled); said.Phase == v1alpha1.PhaseStalled && (was == nil || was.Reason != said.Reason) {
		p.warn(said.Reason, "%s", status.Message)
	}
	condition.List{Conditions: &status.Conditions, Generation: p.fleet.Generation, Now: p.now}.SetPhase(said.Phase, said.Reason, status.Message)
	status.Outbox = outbox.Post(status.Outbox, p.fleet.Spec.Notify, news(&p.fleet.Status), append(p.newRequests(), news(status)...), p.now)
	warnings := slices.DeleteFunc(p.warnings(), func(warning string) bool { return strings.Contains(status.Message, warning) })
	status.Warnings = warnings[:min(len(warnings), maxWarnings)]
}

func (p *planner) warnings() []string {
	warnings := outbox.Warnings(p.status.Outbox)
	if p.problem != nil {
		warnings = append(warnings, p.problem.Message)
	}
	if current := p.status.Release; current != nil {
		if next := p.shownBy(p.firstWave()); current.Forward() && !slices.Contains([]string{"", current.Version, current.Previous}, next) {
			warnings = append(warnings, fmt.Sprintf("Version %s is next, once the release of version %s has ended. To get there sooner, run %s or %s",
				next, current.Version, p.command("promote", "--full"), p.command("abort")))
		}
		if member := p.edited(current.Version); member != nil {
			warnings = append(warnings, fmt.Sprintf("The pod template of %s has changed since version %s arrived. To release that change, give every member a new version", p.memberTitle(*member), current.Version))
		}
	}
	if member := p.find(func(m cell) bool { return m.label() == "" && !m.mistaken() && p.status.Release != nil }, p.everywhere()...); member != nil {
		warnings = append(warnings, fmt.Sprintf("The Deployment of %s has no label %s. Add it to the Deployment's own labels, and not to those of its pod template", p.memberTitle(*member), v1alpha1.LabelVersion))
	}
	for i := range p.status.Clusters {
		c := &p.status.Clusters[i]
		if c.Silent {
			warnings = append(warnings, Silence(c))
		}
		if len(c.Unreverted) > 0 {
			warnings = append(warnings, fmt.Sprintf("The revert of an earlier version is incomplete in cluster %s, which finishes it before it releases another", c.Name))
		}
		if failed := p.find(func(m cell) bool { return m.is(v1alpha1.MemberFailed) && m.Message != "" }, c); failed != nil && !p.status.Release.Active() {
			warnings = append(warnings, fmt.Sprintf("Version %s of %s has failed since the release: %s", p.status.Release.Version, p.memberTitle(*failed), failed.Message))
		}
	}
	return warnings
}

// news returns what a status has to tell.
func news(status *v1alpha1.FleetStatus) (notices []v1alpha1.Notice) {
	current, id := status.Release, ""
	tell := func(event v1alpha1.NoticeEvent, detail, format string, args ...any) {
		notices = append(notices, outbox.NewNotice(event, id, detail, fmt.Sprintf(format, args...)))
	}
	if current != nil {
		id = current.ID
		tell(v1alpha1.EventStarted, "", "Releasing version %s", current.Version)
	}
	switch {
	case current == nil || current.Forward():
	case current.Outcome == v1alpha1.OutcomeSucceeded:
		tell(v1alpha1.EventSucceeded, "", "Version %s has passed every wave", current.Version)
	case current.Active():
		tell(v1alpha1.EventAborted, string(current.Stage), "%s version %s, because %s", current.Stage, current.Version, current.Cause)
	default:
		tell(v1alpha1.EventAborted, string(current.Outcome), "Version %s has been %s, as every cluster has confirmed", current.Version, strings.ToLower(string(current.Outcome)))
	}
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
	case ready.Reason == reasonAwaitingApproval || ready.Reason == release.ReasonAwaitingPromotion:
		tell(v1alpha1.EventWaiting, status.Message, "%s", status.Message)
	case status.Phase == v1alpha1.PhaseStalled:
		tell(v1alpha1.EventStalled, ready.Reason+status.Wave, "%s", status.Message)
	}
	return notices
}

// newRequests returns a notice for each request that this status adds to the log.
func (p *planner) newRequests() (notices []v1alpha1.Notice) {
	for _, entry := range p.status.Log {
		logged := slices.ContainsFunc(p.fleet.Status.Log, func(old v1alpha1.LogEntry) bool { return state.Equal(old, entry) })
		if !logged && !entry.Action.IsOutcome() {
			notices = append(notices, outbox.RequestNotice(v1alpha1.EventRequested, fmt.Sprint(entry.Action, entry.Member, entry.At.UnixMicro()), entry, What(entry)))
		}
	}
	return notices
}

func (p *planner) progress() Progress {
	progress := Progress{Phase: p.status.Phase, Stage: v1alpha1.FleetFinished, Title: p.title(), Message: p.status.Message}
	if current := p.status.Release; current != nil {
		progress.Stage, progress.Wave = current.Stage, current.Wave
	}
	counts := make([]map[v1alpha1.MemberState]int, len(p.status.Waves))
	for _, c := range p.status.Clusters {
		if counts[c.Wave-1] == nil {
			counts[c.Wave-1] = map[v1alpha1.MemberState]int{}
		}
		counts[c.Wave-1][v1alpha1.MemberUnknown] += len(p.status.Members()) - len(c.Members)
		for _, member := range c.Members {
			counts[c.Wave-1][member.State]++
		}
	}
	for i, count := range counts {
		var states []string
		for _, name := range slices.Sorted(maps.Keys(count)) {
			if count[name] > 0 {
				states = append(states, fmt.Sprint(count[name], " ", name))
			}
		}
		progress.Waves = append(progress.Waves, p.waveTitle(int32(i+1))+": "+strings.Join(states, ", "))
	}
	return progress
}
