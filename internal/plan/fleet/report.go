package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/text"
)

// These bound the messages in a report, and with that the size of a Fleet's status.
const maxMessages, maxMessage = 3, 300

// Report says how a cluster's members stand.
func (v Visit) Report(now time.Time) Report {
	report := Report{Cluster: v.Cluster, Subject: v.Digest(), Members: make([]v1alpha1.MemberStatus, len(v.Rollouts))}
	if !v.ReadOnly {
		report.Epoch = v.Epoch
	}
	var versions []string
	var messages int
	for i, rollout := range v.Rollouts {
		member := v.memberStatus(rollout)
		if member.Message != "" {
			if messages++; messages > maxMessages && member.State != v1alpha1.MemberFailed {
				member.Message = ""
			}
		}
		report.Members[i] = member
		if !v.Agrees(rollout) {
			continue
		}
		m := rollout.Membership()
		versions, report.Behind = append(versions, member.Version), report.Behind || v.behind(rollout)
		report.Latest = furthest(report.Latest, m.Order)
		if m.PromotedAt != nil && v.follows(rollout) {
			age := max(now.Sub(m.PromotedAt.Time), 0)
			report.PromotedFor = new(min(age, *cmp.Or(report.PromotedFor, &age)))
		}
	}
	if versions = slices.Compact(versions); len(versions) == 1 {
		report.Version = versions[0]
		for i := range report.Members {
			report.Members[i].Version = ""
		}
	}
	return report
}

func furthest(a, b v1alpha1.Order) v1alpha1.Order {
	order := a
	if cmp.Or(cmp.Compare(b.Release, a.Release), cmp.Compare(b.Action.Rank(), a.Action.Rank())) > 0 {
		order = b
	}
	order.Epoch, order.Pause, order.PromoteStep = max(a.Epoch, b.Epoch), (a.Pause && a.Release == order.Release) || (b.Pause && b.Release == order.Release), 0
	return order
}

func (r Request) memberStatus(rollout *v1alpha1.Rollout) v1alpha1.MemberStatus {
	switch {
	case rollout == nil:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberMissing}
	case rollout.Spec.Fleet == nil:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberNotAgreed}
	case !r.Agrees(rollout):
		return v1alpha1.MemberStatus{State: v1alpha1.MemberNotAgreed, Message: "its spec.fleet names " + describeFleet(rollout.Spec.Fleet.From(rollout.Namespace, r.Cluster))}
	}
	member := Standing(rollout)
	switch {
	case r.behind(rollout) && member.State != v1alpha1.MemberStalled:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberReverting, Version: member.Version, Arriving: member.Arriving}
	case !r.behind(rollout) && !r.follows(rollout):
		return v1alpha1.MemberStatus{State: v1alpha1.MemberUnknown, Version: member.Version, Arriving: member.Arriving}
	default:
		return member
	}
}

// Standing says where a member stands with the order that it has.
func Standing(rollout *v1alpha1.Rollout) (member v1alpha1.MemberStatus) {
	m := rollout.Membership()
	switch {
	case m.Order.Release == 0:
		member.State = v1alpha1.MemberIdle
	case m.Order.Action.Stops():
		member = standingOnTheWayBack(rollout, m)
		member.Outdated = outdated(rollout, m)
	default:
		member = standingOnTheWayForward(rollout, m)
	}
	member.Version, member.Arriving, member.Edited = m.Version, m.Version != "" && m.RevisionOf(m.Version) == "", m.Edited
	if member.Arriving && rollout.Status.Phase == v1alpha1.PhaseStalled && !rollout.Status.Release.Active() {
		// This is what keeps the version from getting its revision.
		member.Message = cmp.Or(member.Message, rollout.Status.Message)
	}
	member.Message = text.Line(member.Message, maxMessage)
	return member
}

func standingOnTheWayForward(rollout *v1alpha1.Rollout, m *v1alpha1.Membership) v1alpha1.MemberStatus {
	status := &rollout.Status
	hasGrant := m.Order.Action == v1alpha1.OrderRelease
	switch {
	case m.Result == v1alpha1.ResultFailed:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberFailed, Message: m.Cause}
	case status.Release.Active() && !status.Release.Undo && status.Release.Version == m.Order.Version:
		return atWork(rollout, v1alpha1.MemberReleasing)
	case m.Result == v1alpha1.ResultPromoted:
		return afterPromotion(status, m)
	case m.Result == v1alpha1.ResultUnchanged:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberUnchanged}
	case m.Offered() == "":
		return v1alpha1.MemberStatus{State: v1alpha1.MemberOtherVersion}
	case status.Stable != nil && status.Stable.Revision == m.Offered() && !status.Release.Active():
		return v1alpha1.MemberStatus{State: v1alpha1.MemberUnchanged}
	case hasGrant:
		return atWork(rollout, v1alpha1.MemberReleasing)
	default:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberWaiting}
	}
}

func afterPromotion(status *v1alpha1.RolloutStatus, m *v1alpha1.Membership) v1alpha1.MemberStatus {
	run := status.Analysis(v1alpha1.RoleAfterPromotion)
	if run != nil && (status.Release == nil || run.Release != status.Release.ID) {
		run = nil
	}
	switch {
	case run != nil && run.Verdict == v1alpha1.VerdictFailed:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberFailed, Message: fmt.Sprintf("after promotion, in analysis %s, %s", run.Template, run.Message)}
	case m.UnavailableTooLong:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberFailed, Message: "it has had no ready pod for its whole progress deadline, since its promotion"}
	case m.UnavailableSince != nil:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberStalled, Message: "It has been promoted, but has no ready pod that Sluice controls"}
	case release.Unfinished(run) && status.Standby != nil:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberAnalysing}
	default:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberReleased}
	}
}

func standingOnTheWayBack(rollout *v1alpha1.Rollout, m *v1alpha1.Membership) v1alpha1.MemberStatus {
	switch {
	case busy(rollout) || (m.Replaced != "" && m.Order.Action == v1alpha1.OrderRevert):
		return atWork(rollout, v1alpha1.MemberReverting)
	case m.Replaced != "":
		return v1alpha1.MemberStatus{State: v1alpha1.MemberReleased}
	case m.Result == v1alpha1.ResultFailed:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberFailed}
	case m.Result == v1alpha1.ResultPromoted:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberReverted}
	case m.Result == v1alpha1.ResultStopped:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberAborted}
	case m.Result == v1alpha1.ResultUnchanged || (rollout.Status.Stable != nil && rollout.Status.Stable.Revision == m.RevisionOf(m.Order.Version)):
		return v1alpha1.MemberStatus{State: v1alpha1.MemberUnchanged}
	default:
		return v1alpha1.MemberStatus{State: v1alpha1.MemberNotStarted}
	}
}

// outdated reports whether a member has the manifests of the version before its order's, and has come to rest on another revision.
// A revert restores what the member had, which is older than that version if the member joined the Fleet later or was skipped.
func outdated(rollout *v1alpha1.Rollout, m *v1alpha1.Membership) bool {
	stable, previous := rollout.Status.Stable, m.RevisionOf(m.Order.Previous)
	return m.Version == m.Order.Previous && previous != "" && isBack(rollout) && stable != nil && stable.Revision != previous
}

// atWork returns a state, unless the Rollout is stalled, or paused for more than a timed step. Its phase counts only once that describes the present order.
func atWork(rollout *v1alpha1.Rollout, moving v1alpha1.MemberState) v1alpha1.MemberStatus {
	status, m := &rollout.Status, rollout.Membership()
	member := v1alpha1.MemberStatus{State: moving}
	if current := status.Release; current.Active() && moving == v1alpha1.MemberReleasing {
		member.Weight = status.ConfirmedWeight
	}
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case m.ObservedEpoch != m.Order.Epoch:
	case status.Phase == v1alpha1.PhaseStalled:
		member.State, member.Message = v1alpha1.MemberStalled, status.Message
	case status.Phase == v1alpha1.PhasePaused && ready != nil && ready.Reason != release.ReasonPausedForDuration:
		member.State, member.Message = v1alpha1.MemberPaused, status.Message
		if m.Grants(status.Release) && !m.Order.Pause && m.Order.PromoteStep != status.Release.Step {
			member.Gate = control.GateStep(rollout)
		}
	}
	return member
}

// News is all about a member that its hub must hear of. The hub is woken whenever it changes.
type News struct {
	Fleet    v1alpha1.FleetRef
	Standing v1alpha1.MemberStatus
	// Unheard is true while the member needs a visit for its own sake.
	Unheard, Dismissed bool
}

// NewsOf returns the news of a Rollout in a cluster. They are empty if the Rollout is nil or names no Fleet.
func NewsOf(rollout *v1alpha1.Rollout, cluster v1alpha1.ClusterName) News {
	if rollout == nil || rollout.Spec.Fleet == nil {
		return News{}
	}
	m := rollout.Membership()
	return News{Fleet: rollout.Spec.Fleet.From(rollout.Namespace, cluster), Standing: Standing(rollout), Unheard: m.CutOff || m.Order.Epoch == 0, Dismissed: m.Problem != ""}
}
