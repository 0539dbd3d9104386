package control

import (
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Undo is a return to a revision. With a Rollout it takes these writes, in this order:
//
//  1. The Rollout gets the record of the undo, and the request that makes the next release an undo.
//  2. The workload gets the revision's template.
//  3. The fields that this has changed go back to their managers.
//  4. A Component is pinned to the revision, and the worker applies it.
//  5. The record is removed.
//
// The template comes before the pin, because an apply keeps what others have added to a template, such
// as a restart's mark. The pin alone would then start an ordinary release of nearly the old template.
type Undo struct {
	// To names the revision.
	To string
	// Template is the revision's template as the API server would store it now, with new defaults and whatever
	// admission adds. It is empty if the revision holds only a Component's manifest.
	Template  workload.Template
	Requester Requester
}

// UndoAction is what an undo does next.
type UndoAction string

// The values of UndoAction.
const (
	// ActionWrite makes the step's write.
	ActionWrite UndoAction = "Write"
	// ActionReplaceTemplate gives the workload the revision's template, on condition that it is still as it was read.
	ActionReplaceTemplate UndoAction = "ReplaceTemplate"
	// ActionAwaitComponent waits until the worker has applied the pinned revision.
	ActionAwaitComponent UndoAction = "AwaitComponent"
	// ActionFinish makes the step's write, which is the last one.
	ActionFinish UndoAction = "Finish"
)

// UndoStep is one step of an undo.
type UndoStep struct {
	Action UndoAction
	Write  write.Request
}

// Next derives an undo's next step from the stored objects alone, so it goes on from wherever an earlier attempt has stopped.
func (u Undo) Next(o Objects) (UndoStep, error) {
	if o.Rollout == nil {
		return UndoStep{ActionFinish, u.pinAndLog(o.Component)}, nil
	}
	if err := CheckAdopted(o.Rollout, o.Workload); err != nil {
		return UndoStep{}, err
	}
	// This comes first, because the record may be that of another undo, which this one is about to overwrite.
	if stored := recordOf(o.Rollout); stored != nil {
		if writes := write.HandBack(o.Workload.Kind, o.Workload, stored.Owners, FieldManager, true); len(writes) > 0 {
			return UndoStep{ActionWrite, writes[0]}, nil
		}
	}
	record := o.unfinishedUndo()
	replaced := u.Template.Empty() || u.Template.Equal(o.Workload.Template)
	switch {
	case record == nil || record.To != u.To || record.Template != u.digest():
		return UndoStep{ActionWrite, u.begin(o)}, nil
	case !replaced && (record.encode() != u.record(o).encode() || !u.requested(o.Rollout)):
		// The record must describe the very template and owners that the next write replaces.
		return UndoStep{ActionWrite, u.begin(o)}, nil
	case !replaced:
		return UndoStep{Action: ActionReplaceTemplate}, nil
	case RequestedUndo(o.Rollout) == u.To && !u.requested(o.Rollout) && !u.underWay(o):
		// A release has begun since the request, which names the one before.
		return UndoStep{ActionWrite, write.Patch(write.Rollout, o.Rollout, nil, u.request(o.Rollout), "renew the request")}, nil
	case o.Component != nil && string(o.Component.Spec.RevisionName) != u.To:
		return UndoStep{ActionWrite, u.pin(o.Component)}, nil
	case o.Component != nil && !o.applied(u.To):
		return UndoStep{Action: ActionAwaitComponent}, nil
	default:
		annotations := write.Fields{"annotations": write.Fields{v1alpha1.AnnotationUndo: nil}}
		return UndoStep{ActionFinish, write.Patch(write.Rollout, o.Rollout, annotations, nil, "finish the undo")}, nil
	}
}

// begin returns the write that stores the record and the request together.
func (u Undo) begin(o Objects) write.Request {
	var spec write.Fields
	if !u.underWay(o) {
		spec = u.request(o.Rollout)
	}
	annotations := write.Fields{"annotations": write.Fields{v1alpha1.AnnotationUndo: u.record(o).encode()}}
	return write.Patch(write.Rollout, o.Rollout, annotations, spec, "record the request")
}

func (u Undo) record(o Objects) *undoRecord {
	return &undoRecord{
		To: u.To, Template: u.digest(), From: o.Workload.Template.Digest(),
		Release: releaseNumber(o.Rollout), Owners: write.TemplateAppliers(o.Workload),
	}
}

func (u Undo) digest() string {
	if u.Template.Empty() {
		return ""
	}
	return u.Template.Digest()
}

func (u Undo) request(rollout *v1alpha1.Rollout) write.Fields {
	control := rollout.Requests()
	control.UndoTo = v1alpha1.ObjectName(u.To)
	// Asking for the aborted revision by name is a retry.
	control.Retry = rollout.Status.AbortedRevision == u.To
	return controlPatch(u.Requester.sign(rollout, control))
}

func (u Undo) requested(rollout *v1alpha1.Rollout) bool {
	return string(rollout.Requests().UndoTo) == u.To
}

// underWay reports whether this undo is being released already. A request would then apply to the release after it.
func (u Undo) underWay(o Objects) bool {
	release := o.Rollout.Status.Release
	return release.Active() && release.Undo && release.Unwind == nil && release.To.Revision == u.To &&
		(u.Template.Empty() || u.Template.Equal(o.Workload.Template))
}

func (u Undo) pin(component *v1alpha1.Component) write.Request {
	return write.Patch(write.Component, component, nil, write.Fields{"revisionName": u.To}, "pin it to "+u.To)
}

// pinAndLog is the whole undo of a Component that has no Rollout to keep a log.
func (u Undo) pinAndLog(component *v1alpha1.Component) write.Request {
	entry := u.Requester.Entry(v1alpha1.LogEntry{Action: v1alpha1.ActionUndo, Revision: u.To}, v1alpha1.ReleaseID(component.UID, 0))
	spec := write.Fields{"revisionName": u.To, "log": Append(UndoLog(component), v1alpha1.MaxRequestLog, entry)}
	return write.Patch(write.Component, component, nil, spec, "pin it to "+u.To)
}

// applied reports whether a Component has last applied a revision to the workload.
func (o Objects) applied(revision string) bool {
	return o.Workload.Annotations[v1alpha1.AnnotationApplied] == revision
}
