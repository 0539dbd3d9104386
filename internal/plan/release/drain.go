package release

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Outgoing pods stay until the requests that they have been given can have finished. A release either waits
// for that in its stage Draining, or lists them in status.draining and goes on, while the pin hides them.

// shortDrain is the least that pods stay by default. Some proxies confirm a change a moment before all their workers have it.
const shortDrain = 2 * time.Second

// drainTime is how long a revision's pods stay after their last request was routed.
func (p *planner) drainTime(ref v1alpha1.RevisionRef) time.Duration {
	if written := p.Rollout.Spec.Confirm.Drain; written != "" {
		return written.Value()
	}
	if rs := p.replicaSet(ref); rs != nil {
		return max(rs.Template.GracePeriod, shortDrain)
	}
	return shortDrain
}

// drain reports whether the release may go on from its outgoing pods: they have had their time, or now drain in the background.
func (p *planner) drain(outgoing v1alpha1.RevisionRef) bool {
	since, wait := p.lastRouted(), p.drainTime(outgoing)
	byDefault, hideable := p.Rollout.Spec.Confirm.Drain == "", p.worthHiding(outgoing)
	if byDefault && !hideable {
		wait = shortDrain
	}
	others := filter(p.Status.Draining, func(d v1alpha1.Drain) bool { return d.PodTemplateHash != outgoing.PodTemplateHash })
	background := hideable && (byDefault || p.nextReleaseWaits()) && since.Add(wait).Sub(p.now) > shortDrain
	if !background || len(others) == v1alpha1.MaxDrains {
		return p.elapsed(since.Add(wait))
	}
	drain := v1alpha1.Drain{RevisionRef: outgoing, Since: metav1.NewMicroTime(since), Until: roundedUp(since.Add(wait))}
	p.Status.Draining = slices.Concat(others, []v1alpha1.Drain{drain})
	p.Status.Release.Witnessed = p.Status.Release.Unwind == nil
	p.announce("Draining", "The pods of %s get no new request, and stay for %s to finish those that they have", outgoing.Revision, wait)
	// The drain is stored before anything is written for it.
	return p.at(v1alpha1.StageDraining)
}

// lastRouted is the last moment at which a request may have been routed to the outgoing pods.
func (p *planner) lastRouted() time.Time {
	release, settle := p.Status.Release, p.Rollout.Spec.Confirm.Settle
	var moments []time.Time
	if p.at(v1alpha1.StageDraining) {
		moments = append(moments, release.Since.Time)
		if unmanaged := p.unmanagedRoutes(); len(unmanaged) > 0 && release.Unwind == nil {
			moments = append(moments, release.Since.Add(settle.Value()))
			p.working("%s, after allowing %s for %s, which Sluice does not manage", Title(&p.Status), settle, text.List(unmanaged))
		}
	}
	switch tally := p.tally(); {
	case tally == nil:
	case tally.Result == v1alpha1.ResultConfirmed:
		moments = append(moments, tally.Since.Time)
	case tally.Result == v1alpha1.ResultUnverifiable && tally.Reason != traffic.ReasonRouteGone:
		moments = append(moments, tally.Since.Add(settle.Value()))
	}
	return slices.MaxFunc(append(moments, time.Time{}), time.Time.Compare)
}

// worthHiding reports whether some outgoing pods may have requests, and a pin can keep new ones from them.
func (p *planner) worthHiding(outgoing v1alpha1.RevisionRef) bool {
	release, rs := p.Status.Release, p.replicaSet(outgoing)
	if !release.Routed || !p.canHidePods() || rs == nil {
		return false
	}
	served := release.Unwind == nil || release.Unwind.Reason == v1alpha1.UnwindRestored || hadTraffic(release, 0)
	return served && slices.ContainsFunc(p.Pods, func(pod *workload.Pod) bool {
		return workload.Owner(pod) == rs.UID && pod.IP != "" && pod.Trouble.Severity == workload.MayMend
	})
}

// nextReleaseWaits reports whether the Deployment has a template that will be released as soon as this release has ended.
func (p *planner) nextReleaseWaits() bool {
	if release := p.Status.Release; p.Deployment.Template.Digest() == release.Template {
		return release.Unwind != nil && p.Rollout.Requests().Retry
	}
	return !p.runs(*p.Status.Stable)
}

func roundedUp(moment time.Time) metav1.Time {
	return metav1.NewTime(moment.Add(time.Second - 1).Truncate(time.Second))
}

func drainOf(status *v1alpha1.RolloutStatus, hash string) *v1alpha1.Drain {
	if at := slices.IndexFunc(status.Draining, func(d v1alpha1.Drain) bool { return d.PodTemplateHash == hash }); at >= 0 {
		return &status.Draining[at]
	}
	return nil
}

// draining reports whether the pods with a hash must still stay.
func (p *planner) draining(hash string) bool {
	drain := drainOf(&p.Status, hash)
	return drain != nil && (!p.elapsed(drain.Until.Time) || p.stillReleasing(drain.RevisionRef))
}

// endDrains forgets a drain once its pods have gone, or once no pin can hide them. Its
// time follows confirm.drain, and begins again after the repair of a pin.
func (p *planner) endDrains() {
	var left []v1alpha1.Drain
	for i, drain := range p.Status.Draining {
		rs := p.replicaSet(drain.RevisionRef)
		if rs == nil || !p.canHidePods() || p.isStable(rs) {
			continue
		}
		since := slices.MaxFunc([]time.Time{drain.Since.Time, p.lastRepairSettled()}, time.Time.Compare)
		p.Status.Draining[i].Until = roundedUp(since.Add(p.drainTime(drain.RevisionRef)))
		release := p.Status.Release
		releasedAgain := release.Active() && release.Unwind == nil && release.To.PodTemplateHash == rs.Hash
		if (rs.Replicas > 0 && p.draining(rs.Hash)) || (!releasedAgain && !p.retired(rs)) {
			left = append(left, p.Status.Draining[i])
		}
	}
	p.Status.Draining = left
}

// stillReleasing reports whether the release that began a drain has yet to end. Its stages count on the pods being there.
func (p *planner) stillReleasing(ref v1alpha1.RevisionRef) bool {
	release := p.Status.Release
	return release.Active() && release.Committed && release.From == ref && !p.at(v1alpha1.StageCleaningUp)
}

func (p *planner) drainingRevisions() string {
	var names []string
	for _, drain := range p.Status.Draining {
		names = append(names, drain.Revision)
	}
	slices.Sort(names)
	return text.List(names)
}

// holdResultForDrain keeps a release's result back while pods drain, where a tool may follow that
// result with a server-side apply, which removes the pin. Hold mode Always cannot correct such a write, and refuses it.
func (p *planner) holdResultForDrain(phase v1alpha1.Phase) {
	if hold := p.Status.Hold; len(p.Status.Draining) > 0 && hold != nil && hold.Mode == v1alpha1.HoldAlways && slices.ContainsFunc(p.Rollout.ManagedFields, write.Applies) {
		p.report(phase, "Draining", "Waiting for the pods of %s to drain, since an apply would be refused until then", p.drainingRevisions())
	}
}
