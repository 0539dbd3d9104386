package control

import (
	"fmt"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// Override lets the release that a ReleasePolicy holds back start now. The request is its own log entry,
// because admission can then check in one place who makes it, that they may, and that they give a reason.
func Override(rollout *v1alpha1.Rollout, requester Requester) (Decision, error) {
	waiting := rollout.Status.Waiting
	switch {
	case waiting == nil:
		return Decision{}, refuse("no ReleasePolicy keeps a release of %s waiting, so there is nothing to override; see `sluice status %[1]s`", rollout.Name)
	case !holdIsEnforced(rollout):
		return Decision{}, refuse("nothing was done, because this cluster lacks the admission policy that checks who may override; run `sluice install --crds`")
	}
	message := fmt.Sprintf("Starting the release of %s despite ReleasePolicy %s", waiting.Revision, waiting.Policy)
	if Overridden(rollout, waiting.Revision) {
		return Decision{Message: message}, nil
	}
	control := rollout.Requests()
	control.Log = Append(control.Log, v1alpha1.MaxRequestLog, requester.Entry(v1alpha1.LogEntry{Action: v1alpha1.ActionOverride, Revision: waiting.Revision}, LogID(rollout)))
	return Decision{Write: new(write.Patch(write.Rollout, rollout, nil, controlPatch(control), "record the override")), Message: message}, nil
}

// Overridden reports whether a person with the right to do so has let the next release start, if it is of a revision.
func Overridden(rollout *v1alpha1.Rollout, revision string) bool {
	return holdIsEnforced(rollout) && slices.ContainsFunc(rollout.Requests().Log, func(e v1alpha1.LogEntry) bool {
		return e.Action == v1alpha1.ActionOverride && e.Release == LogID(rollout) && e.Revision == revision
	})
}

func holdIsEnforced(rollout *v1alpha1.Rollout) bool {
	return rollout.Status.Hold != nil && rollout.Status.Hold.Enforced
}
