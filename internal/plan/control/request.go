package control

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// Request is something that is asked of one release through spec.control: Pause, Promote, PromoteFull, Abort, Cancel or Retry.
type Request interface {
	// apply adds the request to what has been asked of the release so far, and says what that does.
	apply(s RequestSnapshot, control *v1alpha1.Control) (message string, _ error)
}

// RequestSnapshot is what a request is decided on.
type RequestSnapshot struct {
	// Rollout is the Rollout as it is now.
	Rollout *v1alpha1.Rollout
	// Seen is the Rollout as it was when the request was made. The two differ after a conflict, and
	// the request then still means the release and the step that were seen.
	Seen *v1alpha1.Rollout
	// ReleaseID is the release that the request names, if it names one.
	ReleaseID string
	Requester Requester
}

// Decision is an accepted request.
type Decision struct {
	// Write stores the request. It is nil if the request changes nothing.
	Write *write.Request
	// Message says what the request does.
	Message string
}

// Decide accepts or refuses a request.
func Decide(s RequestSnapshot, request Request) (Decision, error) {
	rollout := s.Rollout
	if _, aborts := request.(Abort); !aborts && rollout.Status.Waiting != nil {
		return Decision{}, refuse("%s has no release in progress: %s. To start it now, run `sluice promote %[1]s --override --reason WHY`", rollout.Name, StatusMessage(rollout))
	}
	// After a restore there may be an abort to retry, and no release.
	if rollout.Status.Release == nil && rollout.Status.AbortedRevision == "" && rollout.Status.Waiting == nil && rollout.Spec.Fleet == nil {
		return Decision{}, refuse("%s has had no release; start one with `sluice start %[1]s --image IMAGE`", rollout.Name)
	}
	control := rollout.Requests()
	meant := cmp.Or(s.ReleaseID, s.Seen.Requests().Release)
	if meant != control.Release {
		return Decision{}, refuse("the current release of %s is %s, not %s; see `sluice status %[1]s`", rollout.Name, control.Release, meant)
	}
	message, err := request.apply(s, &control)
	if err != nil {
		return Decision{}, err
	}
	if equality.Semantic.DeepEqual(control, rollout.Requests()) {
		return Decision{Message: message}, nil
	}
	patch := controlPatch(s.Requester.sign(rollout, control))
	return Decision{Write: new(write.Patch(write.Rollout, rollout, nil, patch, "record the request")), Message: message}, nil
}

// controlPatch names every field of spec.control, so that a merge patch leaves none of an earlier release's behind.
func controlPatch(control v1alpha1.Control) write.Fields {
	fields := write.Fields{
		"release": control.Release, "pause": control.Pause, "promoteStep": control.PromoteStep, "promoteFull": control.PromoteFull,
		"abort": control.Abort, "force": control.Force, "retry": control.Retry, "undoTo": string(control.UndoTo),
	}
	for name, value := range fields {
		if value == false || value == int32(0) || value == "" {
			fields[name] = nil
		}
	}
	// A nil list is encoded as null, which removes the field too.
	fields["waive"], fields["log"] = control.Waive, control.Log
	return write.Fields{"control": fields}
}

// checkInSteps refuses a request to pause or promote a release that no longer runs its steps.
func checkInSteps(rollout *v1alpha1.Rollout) error {
	release := rollout.Status.Release
	switch {
	case !release.Active():
		return noRelease(rollout)
	case release.Unwind != nil || rollout.Requests().Abort:
		return refuse("release %s of %s is being rolled back; see `sluice status %[2]s`", release.ID, rollout.Name)
	case release.Committed:
		return refuse("release %s of %s has passed its last step and will finish by itself", release.ID, rollout.Name)
	default:
		return nil
	}
}

func noRelease(rollout *v1alpha1.Rollout) error {
	if rollout.Spec.Fleet != nil {
		return refuse("%s has no release in progress, and its Fleet decides when one begins; see %s", rollout.Name, FleetCommand(rollout, "status"))
	}
	return refuse("%s has no release in progress; see `sluice status %[1]s`", rollout.Name)
}
