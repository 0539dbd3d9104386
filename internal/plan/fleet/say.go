package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
)

// This file says what a Fleet is doing, or what it waits for.

const (
	reasonAwaitingApproval = "AwaitingApproval"
	reasonAwaitingVersion  = "AwaitingVersion"
	// reasonAsking is the reason of a Fleet that waits for an answer that is not overdue.
	reasonAsking = "Asking"
)

func (p *planner) report() state.Report {
	current := p.status.Release
	switch {
	case p.problem != nil && (!current.Active() || current.Stage == v1alpha1.FleetChecking):
		return state.Stalled(p.problem)
	case !current.Active():
		return p.reportAtRest()
	case !current.Forward():
		return p.reportGoingBack()
	case current.Paused:
		return state.Reportf(v1alpha1.PhasePaused, "PausedByRequest", "Version %s is paused, because %s; resume it with %s",
			current.Version, p.requestedBy(v1alpha1.ActionPause, "that"), p.command("promote"))
	}
	switch current.Stage {
	case v1alpha1.FleetChecking:
		return p.mostUrgent(list.Filter(p.everywhere(), p.unchecked), func(c *v1alpha1.ClusterStatus) *cell { return p.find(cell.mistaken, c) })
	case v1alpha1.FleetApproving:
		return state.Reportf(v1alpha1.PhasePaused, reasonAwaitingApproval, "Version %s waits for approval before %s; give it with %s", current.Version, p.waveTitle(current.Wave), p.command("promote"))
	case v1alpha1.FleetConfirming:
		return p.mostUrgent(list.Filter(p.waves(1, current.Wave-1), p.unfinished), p.nextMember)
	case v1alpha1.FleetBaking:
		return p.reportBaking()
	default:
		return p.mostUrgent(list.Filter(p.wave(current.Wave), p.unfinished), p.holdingMember)
	}
}

// holdingMember returns the member of a cluster's current group that most needs attention.
func (p *planner) holdingMember(c *v1alpha1.ClusterStatus) *cell {
	next := p.nextMember(c)
	if next == nil {
		return nil
	}
	inGroup := func(match func(cell) bool) *cell {
		return p.find(func(member cell) bool { return member.group == next.group && match(member) }, c)
	}
	return cmp.Or(inGroup(func(m cell) bool { return m.mistaken() || m.is(v1alpha1.MemberStalled) }), inGroup(func(m cell) bool { return m.Gate > 0 }),
		inGroup(lacksVersion), inGroup(func(m cell) bool { return m.is(v1alpha1.MemberReleasing) }), next)
}

// mostUrgent says what some clusters are waiting for. It names the one that most needs a person.
func (p *planner) mostUrgent(clusters []*v1alpha1.ClusterStatus, waitsFor func(*v1alpha1.ClusterStatus) *cell) state.Report {
	var reports []state.Report
	for _, c := range clusters {
		switch member := waitsFor(c); {
		case c.Silent:
			reports = append(reports, state.Reportf(v1alpha1.PhaseStalled, "ClusterSilent", "%s%s", Silence(c), p.orSkip(string(c.Name))))
		case member != nil && member.is(v1alpha1.MemberWaiting) && member.group < c.Granted:
			// Its grant is on the way.
			member.State = v1alpha1.MemberReleasing
			reports = append(reports, p.reportMember(*member))
		case member == nil || (!c.Answered() && !member.is(v1alpha1.MemberReleasing, v1alpha1.MemberReverting)):
			reports = append(reports, state.Reportf(v1alpha1.PhaseProgressing, reasonAsking, "%s", p.title()))
		default:
			reports = append(reports, p.reportMember(*member))
		}
	}
	if len(reports) == 0 {
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAsking, "%s", p.title())
	}
	urgency := func(r state.Report) int {
		return slices.Index([]bool{
			r.Phase == v1alpha1.PhaseStalled, r.Reason == release.ReasonAwaitingPromotion, r.Reason == reasonAwaitingVersion, r.Reason == string(v1alpha1.MemberReleasing),
			r.Phase == v1alpha1.PhasePaused, r.Reason != reasonAsking, true,
		}, true)
	}
	return slices.MinFunc(reports, func(a, b state.Report) int { return cmp.Compare(urgency(a), urgency(b)) })
}

// Silence says what to do about a cluster that does not answer.
func Silence(c *v1alpha1.ClusterStatus) string {
	if c.Acknowledged == 0 {
		return fmt.Sprintf("Cluster %s has never answered; check that its worker has that clusterName and the hub's Temporal namespace", c.Name)
	}
	return fmt.Sprintf("Cluster %s does not answer; run `sluice doctor` there", c.Name)
}

func (p *planner) reportMember(member cell) state.Report {
	title, skip := p.memberTitle(member), p.orSkip(string(member.cluster.Name)+"/"+string(member.name))
	detail := cmp.Or(member.Message, "Its own status says why")
	switch {
	case member.is(v1alpha1.MemberMissing):
		namespace, name := member.name.Split(p.fleet.Namespace)
		return state.Reportf(v1alpha1.PhaseStalled, "MemberMissing", "Cluster %s has no Rollout %s in namespace %s that its worker manages; create it, or correct spec.rollouts%s",
			member.cluster.Name, name, namespace, skip)
	case member.is(v1alpha1.MemberNotAgreed) && member.Message != "":
		return state.Reportf(v1alpha1.PhaseStalled, "MemberOfAnotherFleet", "Rollout %s can be in only one Fleet, and %s; remove it from spec.rollouts, or give it `%s`%s",
			title, member.Message, p.agreement(member), skip)
	case member.is(v1alpha1.MemberNotAgreed):
		return state.Reportf(v1alpha1.PhaseStalled, "MemberNotAgreed", "Rollout %s has not agreed to be in this Fleet; add `%s` to its spec, or remove it from spec.rollouts%s",
			title, p.agreement(member), skip)
	case member.is(v1alpha1.MemberStalled):
		return state.Reportf(v1alpha1.PhaseStalled, "MemberStalled", "%s is stalled: %s. Fix that%s", title, detail, skip)
	case member.Gate > 0:
		return state.Reportf(v1alpha1.PhasePaused, release.ReasonAwaitingPromotion, "%s waits for promotion at step %d, with %d%% of its traffic; promote it with %s",
			title, member.Gate, member.Weight, p.command("promote"))
	case member.is(v1alpha1.MemberPaused):
		return state.Reportf(v1alpha1.PhasePaused, "MemberPaused", "%s is paused: %s", title, detail)
	case member.is(v1alpha1.MemberOtherVersion) && member.Arriving && member.Message == "":
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAwaitingVersion, "%s", p.lacking(member, p.status.Release.Version))
	case member.is(v1alpha1.MemberOtherVersion):
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAwaitingVersion, "%s; apply its manifests%s", p.lacking(member, p.status.Release.Version), skip)
	case !p.status.Release.Forward():
		return state.Reportf(v1alpha1.PhaseProgressing, string(v1alpha1.MemberReverting), "Taking %s back", title)
	case member.is(v1alpha1.MemberReverting):
		return state.Reportf(v1alpha1.PhaseProgressing, string(v1alpha1.MemberReverting), "Waiting for %s to take an earlier version back", title)
	case member.is(v1alpha1.MemberReleasing):
		return state.Reportf(v1alpha1.PhaseProgressing, string(v1alpha1.MemberReleasing), "Releasing version %s of %s", p.status.Release.Version, title)
	default:
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAsking, "%s", p.title())
	}
}

// agreement is the field with which a member agrees, without what it may leave out.
func (p *planner) agreement(member cell) string {
	fields := "name: " + p.fleet.Name
	if namespace, _ := member.name.Split(p.fleet.Namespace); namespace != p.fleet.Namespace {
		fields += ", namespace: " + p.fleet.Namespace
	}
	if member.cluster.Name != p.status.Hub {
		fields += ", cluster: " + string(p.status.Hub)
	}
	return "fleet: {" + fields + "}"
}

func (p *planner) lacking(member cell, version string) string {
	switch title := p.memberTitle(member); {
	case member.label() == "":
		return fmt.Sprintf("Waiting for %s to get version %s, because its workload has no label %s", title, version, v1alpha1.LabelVersion)
	case member.Arriving:
		return strings.TrimSuffix(fmt.Sprintf("Waiting for the manifests of %s to finish changing to version %s: %s", title, member.label(), member.Message), ": ")
	default:
		return fmt.Sprintf("Waiting for %s to get version %s, because it has version %s", title, version, member.label())
	}
}

// orSkip ends a sentence that says how to fix something. Only a release under way can skip it.
func (p *planner) orSkip(target string) string {
	if current := p.status.Release; !current.Active() || slices.Contains(current.Skipped, target) {
		return ""
	}
	return ", or go on without it with " + p.command("promote", "--skip", target)
}

func (p *planner) reportBaking() state.Report {
	current := p.status.Release
	if member := p.analysing(); member != nil && !p.bakeTimeLeft() {
		return state.Reportf(v1alpha1.PhaseProgressing, string(v1alpha1.FleetBaking), "Waiting for the analysis after promotion of %s", p.memberTitle(*member))
	}
	if current.BakeUntil == nil {
		return state.Reportf(v1alpha1.PhaseProgressing, string(v1alpha1.FleetBaking), "%s", p.title())
	}
	return state.Reportf(v1alpha1.PhaseProgressing, string(v1alpha1.FleetBaking), "Version %s bakes in %s until %s",
		current.Version, p.waveTitle(current.Wave), current.BakeUntil.UTC().Format(time.RFC3339))
}

func (p *planner) reportGoingBack() state.Report {
	current, noun, doing := p.status.Release, "revert", "Reverting"
	if current.Halts() {
		noun, doing = "halt", "Halting"
	}
	var moving, stuck []*v1alpha1.ClusterStatus
	for i := len(p.status.Clusters) - 1; i >= 0; i-- {
		switch c := &p.status.Clusters[i]; {
		case !p.owesAnswer(c):
		case p.stillGoingBack(c):
			moving = append(moving, c)
		default:
			stuck = append(stuck, c)
		}
	}
	if len(moving) > 0 || len(stuck) == 0 || (current.Reverts() && current.Wave > 1) {
		return state.Reportf(v1alpha1.PhaseAborting, doing, "%s version %s, because %s", doing, current.Version, current.Cause)
	}
	obstacle := fmt.Sprintf("What was skipped in cluster %s is not back yet", stuck[0].Name)
	if member := p.notBack(stuck[0]); stuck[0].Silent {
		obstacle = Silence(stuck[0]) + ". It gets the order when it is back"
	} else if member != nil {
		obstacle = p.reportMember(*member).Message
	}
	return state.Reportf(v1alpha1.PhaseStalled, strings.ToUpper(noun[:1])+noun[1:]+"Incomplete", "The %s of version %s is incomplete. %s", noun, current.Version, obstacle)
}

func (p *planner) reportAtRest() state.Report {
	last, shown := p.status.Release, p.shownBy(p.firstWave())
	for _, c := range p.everywhere() {
		if member := p.find(cell.mistaken, c); member != nil && !c.Silent {
			return p.reportMember(*member)
		}
		if c.Silent && (c.Acknowledged == 0 || !slices.ContainsFunc(p.firstWave(), func(c *v1alpha1.ClusterStatus) bool { return !c.Silent })) {
			return state.Reportf(v1alpha1.PhaseStalled, "ClusterSilent", "%s", Silence(c))
		}
	}
	unheard := slices.ContainsFunc(p.everywhere(), func(c *v1alpha1.ClusterStatus) bool { return !c.Silent && len(c.Members) == 0 })
	isNew := shown != "" && (last == nil || (shown != last.Previous && (shown != last.Version || last.Withdrawn || p.requests().Retry)))
	switch lagging := p.laggard(); {
	case unheard || isNew || (last != nil && shown == last.Previous && p.retriesPrevious()):
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAsking, "Asking the clusters for their members")
	case lagging != nil && lagging.Arriving:
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAwaitingVersion, "%s", p.lacking(*lagging, p.arriving()))
	case lagging != nil:
		return state.Reportf(v1alpha1.PhaseProgressing, reasonAwaitingVersion, "%s. A release begins when every member of the first wave has the version", p.lacking(*lagging, p.arriving()))
	case last == nil:
		return state.Reportf(v1alpha1.PhaseHealthy, "NoVersion", "No version has been released yet; a release begins when every member of the first wave has the label %s", v1alpha1.LabelVersion)
	case last.Outcome == v1alpha1.OutcomeSucceeded && shown == last.Previous && shown != "":
		return state.Reportf(v1alpha1.PhasePaused, "AwaitingRevert", "The first wave has gone back to version %s. Version %s is reverted once every cluster has, or when you run %s",
			shown, last.Version, p.command("abort", "--revert"))
	case last.Outcome == v1alpha1.OutcomeSucceeded && len(last.Skipped) > 0:
		return state.Reportf(v1alpha1.PhaseHealthy, "Released", "Version %s is stable, but %s was skipped; release it there with %s", last.Version, text.List(last.Skipped), p.command("retry"))
	case last.Outcome == v1alpha1.OutcomeSucceeded && p.leftBehind() != nil:
		return state.Reportf(v1alpha1.PhaseHealthy, "Released", "Version %s is stable, but %s does not run it; release it there with %s", last.Version, p.memberTitle(*p.leftBehind()), p.command("retry"))
	case last.Outcome == v1alpha1.OutcomeSucceeded:
		return state.Reportf(v1alpha1.PhaseHealthy, "Released", "Version %s is stable", last.Version)
	case last.Withdrawn && shown == last.Previous && p.leftBehind() != nil:
		return state.Reportf(v1alpha1.PhaseHealthy, "Released", "Version %s has been reverted. Version %s is stable, but %s does not run it; release it there with %s",
			last.Version, shown, p.memberTitle(*p.leftBehind()), p.command("retry"))
	case last.Reverts() && shown == last.Previous && shown != "":
		return state.Reportf(v1alpha1.PhaseHealthy, "Released", "Version %s is stable, and version %s has been reverted", shown, last.Version)
	case last.Reverts():
		return state.Reportf(v1alpha1.PhaseAborted, string(last.Outcome), "Version %s was reverted, because %s. Release a new version, or run %s", last.Version, last.Cause, p.command("retry"))
	default:
		return state.Reportf(v1alpha1.PhaseAborted, string(last.Outcome), "Version %s was halted, because %s. The members that were promoted keep it. Release a new version, run %s, or take them back with %s",
			last.Version, last.Cause, p.command("retry"), p.command("abort", "--revert"))
	}
}

// arriving returns a version that some member of the first wave shows, and that the Fleet has no release of.
func (p *planner) arriving() string {
	last := cmp.Or(p.status.Release, &v1alpha1.FleetRelease{})
	if member := p.find(func(m cell) bool { return !slices.Contains([]string{"", last.Version, last.Previous}, m.label()) }, p.firstWave()...); member != nil {
		return member.label()
	}
	return ""
}

// laggard returns a member of the first wave that lacks that version, or nil.
func (p *planner) laggard() *cell {
	version := p.arriving()
	return p.find(func(m cell) bool { return version != "" && m.shows() != version && !m.mistaken() && !m.cluster.Silent }, p.firstWave()...)
}

func (p *planner) command(verb string, flags ...string) string {
	return "`" + strings.Join(append([]string{"sluice", verb, "fleet/" + p.fleet.Name}, flags...), " ") + "`"
}

func (p *planner) waveTitle(number int32) string {
	return fmt.Sprintf("wave %d (%s)", number, text.List(p.status.Waves[number-1].Clusters))
}

// title names the stage, as a step of the process.
func (p *planner) title() string {
	current := p.status.Release
	switch {
	case !current.Active():
		return "Wait for a new version"
	case current.Stage == v1alpha1.FleetChecking:
		return "Check every cluster's members for version " + current.Version
	case current.Stage == v1alpha1.FleetHalting:
		return "Halt version " + current.Version
	case current.Stage == v1alpha1.FleetConfirming:
		return fmt.Sprintf("Confirm that version %s still serves, up to %s", current.Version, p.waveTitle(current.Wave-1))
	}
	format := map[v1alpha1.FleetStage]string{
		v1alpha1.FleetApproving: "Wait for approval of version %s in %s", v1alpha1.FleetReleasing: "Release version %s in %s",
		v1alpha1.FleetBaking: "Bake version %s in %s", v1alpha1.FleetReverting: "Revert version %s in %s",
	}[current.Stage]
	return fmt.Sprintf(format, current.Version, p.waveTitle(current.Wave))
}
