package rollout

import (
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/neighbour"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// handBack undoes an adoption, because the Rollout is being deleted, names another
// workload now, or has lost this one. Any release has ended by now.
func handBack(s *state.State) state.Decision {
	d := state.Decision{Report: progressing("HandingBack", "Giving up control of %s", s.WorkloadTitle())}
	adopted := s.Status.Workload != nil && s.Rival == ""
	if adopted {
		leftovers, tidy := release.Tidy(s)
		d.Writes = slices.Concat(release.KeepRevisions(s), neighbour.Keep(s), leftovers)
		switch {
		case !tidy || len(d.Writes) > 0:
			return d
		case len(s.Status.Draining) > 0:
			d.Report.Message += " once the pods of " + drainingRevisions(s) + " have drained"
			return d
		case s.WorkloadGone():
			d.Writes = s.Driver.DeleteLeftovers()
		case s.Workload.AdoptedBy() == s.Rollout.UID:
			d.Writes = returnWorkload(s)
		}
	}
	if len(d.Writes) > 0 {
		return d
	}
	if s.OwnRouting() != nil {
		d.Writes = release.KeepOwnRouting(s, nil, nil)
		return d
	}
	if adopted && s.Status.Stable == nil && !s.WorkloadGone() {
		// The mark of an unfinished adoption may still be on its way.
		d.Fences = write.Fence(s.Driver.Kind(), s.Workload)
	}
	if finalizers, changed := write.Finalizers(s.Rollout, v1alpha1.FinalizerHandBack, false); changed && s.Rollout.DeletionTimestamp != nil {
		d.Writes = []write.Request{write.Patch(write.Rollout, s.Rollout, write.Fields{"finalizers": finalizers}, nil, "remove the finalizer")}
		return d
	}
	forgetWorkload(&s.Status)
	return d
}

// returnWorkload lifts the hold. It ships no template that did not pass, unless that came with the removal.
func returnWorkload(s *state.State) []write.Request {
	w, kind := s.Workload, s.Driver.Kind()
	shippable := !s.Driver.Rolling() && slices.ContainsFunc(s.Managed(workload.ByWorkload), func(set *workload.PodSet) bool {
		return set.Template.Equal(w.Template) && (set.HasPods || w.Replicas == 0)
	})
	if stable := s.Status.Stable; stable != nil {
		shippable = s.Runs(*stable)
	}
	stayPaused := w.Paused && !shippable && !s.ShipsWithRemoval()
	writes, last := s.Driver.HandBack(s.Status.Stable, stayPaused)
	switch {
	case last && stayPaused:
		writes[0].Event = new(write.Warning(kind, w, "LeftPaused", "Rollout %s no longer manages the %s, but has left it paused because its template has not passed a release. "+
			"Run `kubectl rollout resume %s/%s` to roll that template out, or put the stable template back first", s.Rollout.Name, kind.Name, strings.ToLower(kind.Name), w.Name))
	case last:
		writes[0].Event = new(write.Normal(kind, w, "HandedBack", "Rollout %s no longer manages the %s", s.Rollout.Name, kind.Name))
	}
	return writes
}
