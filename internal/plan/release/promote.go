package release

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// commit is the point after which the release only goes forward.
func commit(r run) []write.Event {
	at := r.At()
	at.Course, r.Release.Carried, r.Release.PinLabel = v1alpha1.Promoting, nil, ""
	r.Release.MoveTo(at)
	return append(WarnUnfinished(r.State, v1alpha1.RoleBackground, "the release was promoted with --full"),
		r.Announce("Committed", "Promoting %s; the release can no longer be aborted", r.Release.To.Revision)...)
}

// servicesSwitched is open when the Services' endpoints hold new pods and no others.
func servicesSwitched(r run) verdict {
	var behind []string
	for _, pinned := range backend.Pinned(r.State) {
		matching, others := r.Endpoints(pinned.Name, r.Release.To.PodTemplateHash)
		if others > 0 || (matching == 0 && r.Status.Pods.CanaryReady > 0 && pinned.Name == string(r.Release.Traffic.Service)) {
			behind = append(behind, pinned.Name)
		}
	}
	if len(behind) == 0 {
		return open
	}
	slices.Sort(behind)
	return waiting("Waiting for Service %s to list only pods of %s", text.List(behind), r.Release.To.Revision)
}

// makeStable also records which of the outgoing pods stay warm, if any do.
func makeStable(r run) state.Decision {
	status, release, spec := &r.Status, r.Release, r.Rollout.Spec.Standby
	status.Stable, status.PreviousRevision, status.Standby = new(release.To), release.From.Revision, nil
	if release.Undo {
		status.PreviousRevision = ""
	}
	switch old := r.PodSet(release.From); {
	case spec == nil || !hasRoute(r) || old == nil || release.Reverses != "":
	case r.Driver.Replacement() == workload.ReplacesPods:
		// No old pod can stay, but the analysis after the promotion still gets its time.
		if release.Analysis.AfterPromotion != nil {
			status.Standby = NewStandby(r.State, release.From, 0)
		}
	default:
		size := old.Replicas
		if release.Shrunk {
			size = r.Workload.Replicas
		}
		if pods := min(workload.PodCount(size, &spec.Replicas), old.Replicas); pods > 0 {
			status.Standby, release.Witnessed = NewStandby(r.State, release.From, pods), true
		}
	}
	return state.Decision{}
}

func handedOver(r run) verdict {
	if !r.InControl() {
		return open
	}
	_, done := r.Driver.Promote(*r.Status.Stable)
	return openIf(done)
}

// witnessListsPods is open when the witness Service, if the release needs one, lists the new pods.
func witnessListsPods(r run) verdict {
	t := r.Release.Traffic
	if !r.Release.Witnessed || list.Named(r.Services, string(t.Service)) == nil || r.Status.Pods.CanaryReady == 0 {
		return open
	}
	listed, _ := r.Endpoints(backend.Witness(t), r.Release.To.PodTemplateHash)
	return openIf(listed > 0)
}

func finish(r run) state.Decision {
	release := r.Release
	release.Outcome = Outcome(release)
	if release.Unwind != nil {
		r.Status.ConfirmedWeight = 0
		return state.Decision{Events: r.Announce("ReleaseUnwound", "Release %s: %s has been removed", release.ID, release.To.Revision)}
	}
	r.Status.ConfirmedWeight = 100
	StartAnalysis(r.State, v1alpha1.RoleAfterPromotion, release.Analysis.AfterPromotion)
	return state.Decision{Events: r.Announce("ReleaseSucceeded", "Release %s: %s is stable", release.ID, release.To.Revision)}
}

// Outcome returns how a release will end if it stays on its course.
func Outcome(release *v1alpha1.Release) v1alpha1.Outcome {
	if release.Unwind == nil {
		return v1alpha1.OutcomeSucceeded
	}
	return release.Unwind.Reason.Outcome()
}
