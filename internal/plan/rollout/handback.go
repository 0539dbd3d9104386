package rollout

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/neighbour"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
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
		case s.Workload.AdoptedBy() != s.Rollout.UID:
		case config.Applies(s.Rollout, s.Workload) && !config.Observed(s.Rollout, s.Config):
			d.Report.Message += " once its configuration has been checked"
			return d
		default:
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

// returnWorkload lifts the hold. It ships no template and no configuration that did not pass, unless that came with the removal.
//
// The template loses its stamp, or no edit of a ConfigMap would ever reach a pod again. The pods that serve lose theirs too if
// the originals have the same content, so that the workload is at rest. Otherwise new pods go on getting the copies.
func returnWorkload(s *state.State) []write.Request {
	w, kind, serving := s.Workload, s.Driver.Kind(), servingSet(s)
	shippable, template := s.Status.Stable != nil && s.Runs(*s.Status.Stable), w.Template
	if serving != nil {
		shippable, template = shippable || serving.Template.Unstamped().Equal(w.Template.Unstamped()), serving.Template
	}
	var unpassed []string
	// New content ships with the removal only together with a new template.
	ships := s.ShipsWithRemoval() && !shippable
	for _, o := range config.Differing(s.Rollout, template) {
		unpassed, ships = append(unpassed, o.String()), ships && s.CameWithRemoval(o.Since.Time)
	}
	if serving != nil && template.Stamped() && len(unpassed) == 0 {
		if writes := s.Driver.Unstamp(serving); len(writes) > 0 {
			return writes
		}
	}
	stayPaused := ((w.Paused && !shippable) || len(unpassed) > 0) && !ships
	writes, last := s.Driver.HandBack(s.Status.Stable, stayPaused)
	resume := w.Ref().ResumeCommand()
	switch {
	case last && stayPaused && len(unpassed) > 0:
		writes[0].Event = new(write.Warning(kind, w, "LeftPaused", "Rollout %s no longer manages the %s, but has left it %s because the content of %s has not passed a release. "+
			"Its pods keep getting the stable content. Run `%s` to roll out the present content and template, or put the stable ones back first", s.Rollout.Name, kind.Name, w.Ref().Held(), text.List(unpassed), resume))
	case last && stayPaused:
		writes[0].Event = new(write.Warning(kind, w, "LeftPaused", "Rollout %s no longer manages the %s, but has left it %s because its template has not passed a release. "+
			"Run `%s` to roll that template out, or put the stable template back first", s.Rollout.Name, kind.Name, w.Ref().Held(), resume))
	case last:
		writes[0].Event = new(write.Normal(kind, w, "HandedBack", "Rollout %s no longer manages the %s", s.Rollout.Name, kind.Name))
	}
	return writes
}
