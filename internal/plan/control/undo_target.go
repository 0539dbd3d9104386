package control

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/revision"
)

// UndoTarget returns the revision that an undo goes back to. That is the one named by to, or else
// that of an undo that has been interrupted, or else the one before the present one.
func (s Subject) UndoTarget(to string) (*revision.Revision, error) {
	target, err := s.chooseTarget(to)
	switch {
	case err != nil:
		return nil, err
	case target == nil:
		return nil, refuse("%s has no earlier revision to go back to; choose one from `sluice history %[1]s` with --to", s.Name)
	case s.Component != nil && target.Manifest.Empty():
		return nil, refuse("%s has no manifest of Component %s to pin; choose another with --to", target.Name, s.Component.Name)
	case s.Component == nil && target.Template.Empty():
		return nil, refuse("%s holds no pod template; choose another with --to", target.Name)
	}
	if s.Rollout != nil {
		if lost := config.LostCopy(s.Rollout, target.Name, target.Template); lost != nil {
			return nil, refuse("nothing was changed. %s", lost.Message)
		}
	}
	return target, nil
}

func (s Subject) chooseTarget(to string) (*revision.Revision, error) {
	switch {
	case to != "":
		return s.Find(to)
	case s.Rollout == nil:
		return s.previousApplied(), nil
	case s.Workload == nil:
		return nil, nil
	}
	if record := s.unfinishedUndo(); record != nil {
		return s.Find(record.To)
	}
	if last := s.lastUndoTarget(); last != nil {
		return nil, refuse("%s has already gone back to %s, and a second undo could bring back the version that was undone; "+
			"choose a revision from `sluice history %[1]s` with --to", s.Name, last.Name)
	}
	return s.previousStable(), nil
}

// lastUndoTarget returns the revision that the last undo went back to, for as long as the workload has its template.
func (s Subject) lastUndoTarget() *revision.Revision {
	target, release := s.Named(string(s.Rollout.Requests().UndoTo)), s.Rollout.Status.Release
	if target == nil && release != nil && release.Undo && release.Unwind == nil {
		target = s.Named(release.To.Revision)
	}
	if target == nil || !target.Template.Equal(s.Workload.Template) {
		return nil
	}
	return target
}

func (s Subject) previousStable() *revision.Revision {
	status := s.Rollout.Status
	if status.Stable == nil {
		return nil
	}
	stable := s.Named(status.Stable.Revision)
	switch {
	case stable == nil:
		return nil
	case s.Of(s.Workload.Template) != stable && !stable.Template.Equal(s.Workload.Template):
		return stable
	case status.Release.Active() && status.Release.Unwind != nil:
		// The stable template is back already. A second undo must not go further by accident.
		return stable
	case status.Release.Active() && status.Release.To.Revision == stable.Name:
		return s.Named(status.Release.From.Revision)
	case s.Named(status.PreviousRevision) != nil:
		return s.Named(status.PreviousRevision)
	}
	return s.Newest(func(r *revision.Revision) bool {
		return r.Passed() && r.Number < stable.Number && !r.Template.Equal(stable.Template)
	})
}

// previousApplied returns the last revision with another manifest before the one that a Component has applied.
func (s Subject) previousApplied() *revision.Revision {
	if s.Component.Status.Workload == nil {
		return nil
	}
	applied := s.Named(s.Component.Status.Workload.Revision)
	if applied == nil {
		return nil
	}
	return s.Newest(func(r *revision.Revision) bool {
		return r.Number < applied.Number && r.Content() != "" && r.Manifest != applied.Manifest
	})
}

// DescribeUndo says what an undo to a revision does.
func (o Objects) DescribeUndo(target *revision.Revision) string {
	if o.Rollout == nil {
		return o.describePin(target)
	}
	message := "Going back to " + target.Name
	switch {
	case target.Annotations[v1alpha1.AnnotationPassed] == "false":
		message += ", through all steps, since it has been undone"
	case !target.Passed():
		message += ", through all steps, since it has never been stable"
	}
	if o.Component != nil {
		message += ". " + o.describePin(target)
	}
	return message
}

func (o Objects) describePin(target *revision.Revision) string {
	return fmt.Sprintf("Component %s is pinned to %s; remove its spec.revisionName to apply newer revisions again", o.Component.Name, target.Name)
}
