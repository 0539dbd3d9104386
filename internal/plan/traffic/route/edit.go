package route

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/write"
)

// Edit is what one TrafficRouting wants of a route.
type Edit struct {
	// Owner is the TrafficRouting's name.
	Owner string `json:"owner"`
	// Intent is the TrafficRouting's UID and generation. It is the fence: a new
	// intent writes the route even when no rule changes.
	Intent string `json:"intent"`
	// Token makes the probe's paths unguessable. Without one, no probe is added.
	Token  string  `json:"token,omitempty"`
	Splits []Split `json:"splits,omitempty"`
	// Withdrawn names the Services that are no longer split, until proxies have confirmed that.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Orphaned is true when no release is left to wait for that confirmation.
	Orphaned bool `json:"orphaned,omitempty"`
	// Generation is the route's generation that this edit last changed. It is part
	// of the probe's answer, so a repair cannot be confirmed by a proxy that has
	// not yet seen the damage. Putting back the probe alone does not change it.
	Generation int64 `json:"generation"`
}

// Divides reports whether the edit splits a Service.
func (e Edit) Divides(service string) bool {
	return slices.ContainsFunc(e.Splits, func(s Split) bool { return s.Service == service })
}

// Split divides a Service's traffic with its canary.
type Split struct {
	Service string `json:"service"`
	Canary  string `json:"canary"`
	v1alpha1.Strategy
	// Subsets are those of the Service that are split, on a route whose backends can name one.
	Subsets []string `json:"subsets,omitempty"`
	// Mirror is the percentage of requests of which the canary gets a copy.
	Mirror int32 `json:"mirror,omitempty"`
	// Reach is the Service, with the same ports, that proxies must prove they can reach.
	Reach string `json:"reach"`
	// Shrunk is true if the Service has too few pods to do without the canary.
	Shrunk bool `json:"shrunk,omitempty"`
	// Rollout and Release say whose split it is.
	Rollout string `json:"rollout,omitempty"`
	Release string `json:"release,omitempty"`
}

// Plain reports whether the split is a weight and no more.
func (s Split) Plain() bool {
	return len(s.Matches) == 0 && s.RequestHeaderModifier.IsZero() && s.Mirror == 0
}

// EditRecord is the annotation that says which edits are in force on a route.
type EditRecord struct {
	// Scale is the factor by which the weights of split rules were multiplied. Scales holds the factor of each rule that has
	// another, by the rule's key.
	Scale  int64            `json:"scale,omitempty"`
	Scales map[string]int64 `json:"scales,omitempty"`
	Edits  []Edit           `json:"edits"`
	// Faults holds a digest of each fault that gateways reported before the first edit. It is nil in the record of an earlier version.
	Faults []string `json:"faults"`
	// Copies holds a digest of each rule that was added for a match.
	Copies []string `json:"copies,omitempty"`
	// Unweighted holds the rules whose only backend had no weight or a zero, by a digest.
	Unweighted map[string]*int64 `json:"unweighted,omitempty"`
	// Unsplit holds the route's latest generations that have led to no canary, up to Sluice's last write. It is nil while there is a split.
	Unsplit *Generations `json:"unsplit,omitempty"`
}

// Splits returns the splits of all edits.
func (rec EditRecord) Splits() []Split {
	var splits []Split
	for _, edit := range rec.Edits {
		splits = append(splits, edit.Splits...)
	}
	return splits
}

func (rec EditRecord) index(owner string) int {
	return slices.IndexFunc(rec.Edits, func(e Edit) bool { return e.Owner == owner })
}

// Record returns the edits that are in force.
func (r *Route) Record() (EditRecord, error) {
	var rec EditRecord
	if text, found := r.Annotations[v1alpha1.AnnotationEdits]; found {
		if err := json.Unmarshal([]byte(text), &rec); err != nil {
			return EditRecord{}, r.Problemf("RouteRecordDamaged",
				"annotation %s is damaged; label the route %s=%s, apply its manifest again, and then remove the annotation and the label",
				v1alpha1.AnnotationEdits, v1alpha1.LabelHold, v1alpha1.HoldLifted)
		}
	}
	return rec, nil
}

// EditBy returns the edit that a TrafficRouting has in force, if any.
func (r *Route) EditBy(owner string) (Edit, bool) {
	rec, err := r.Record()
	at := rec.index(r.qualify(owner))
	if err != nil || at < 0 {
		return Edit{}, false
	}
	return rec.Edits[at].renamed(r.unqualify), true
}

// ProbeOf returns the probe of a TrafficRouting's edit, and whether the route carries it.
func (r *Route) ProbeOf(owner string) (Probe, bool) {
	edit, _ := r.EditBy(owner)
	probe, carried := r.Probe(r, edit.renamed(r.qualify))
	sides := make(map[string]Side, len(probe.Sides))
	for service, side := range probe.Sides {
		side.Service = r.unqualify(side.Service)
		sides[r.unqualify(service)] = side
	}
	probe.Sides = sides
	return probe, carried
}

// Drifted reports whether another writer has changed the rules since Sluice wrote them, or has put old edits back.
func (r *Route) Drifted() bool {
	was, err := r.Record()
	// Rules that an earlier version of Sluice wrote may differ from today's without anybody having changed them.
	if err != nil || (len(was.Edits) > 0 && was.Faults == nil) {
		return false
	}
	stored := *r
	stored.asStored = true
	changes, err := r.Render(&stored, was, was.Splits(), &EditRecord{Edits: was.Edits})
	return err == nil && len(changes.Spec) > 0
}

// Outcome is what it takes to put an edit in force.
type Outcome struct {
	// Writes are the next ones to make. There are none once the edit is in force.
	Writes []write.Request
	// Problems holds, by Service, why a split is not made as asked.
	Problems map[string]error
}

// Apply puts an edit in force. A split with a problem is cut down to its weight, or
// left out, so that it cannot hold up the abort of another.
func (r *Route) Apply(edit Edit) (Outcome, error) {
	current, found := r.EditBy(edit.Owner)
	edit = edit.renamed(r.qualify)
	if found {
		edit.Generation = current.Generation
		if outcome, changed, err := r.rewrite(edit.Owner, &edit); !changed {
			return outcome, err
		}
	}
	edit.Generation = r.Generation + 1
	outcome, _, err := r.rewrite(edit.Owner, &edit)
	return outcome, err
}

// Undo returns the next writes that remove a TrafficRouting's edits, recorded or not, and none when there are none.
func (r *Route) Undo(owner string) ([]write.Request, error) {
	_, found := r.EditBy(owner)
	_, edited := r.Annotations[v1alpha1.AnnotationEdits]
	guarded := len(r.storedGuards())+len(r.wantedGuards()) > 0
	if !found && len(r.Companions()) == 0 && (edited || !guarded) {
		return nil, nil
	}
	outcome, _, err := r.rewrite(r.qualify(owner), nil)
	// Other TrafficRoutings write their own edits, but any may delete a companion that no edit wants.
	return slices.DeleteFunc(outcome.Writes, func(w write.Request) bool { return !found && edited && w.Verb != write.VerbDelete }), err
}

// MetadataWrites returns the next write that changes only the route's metadata: first its guards, and then its field managers.
func (r *Route) MetadataWrites() []write.Request {
	if metadata := r.metadata(map[string]string{}); metadata != nil {
		return []write.Request{write.Patch(r.Kind, r, metadata, nil, "guard the route")}
	}
	_, edited := r.Annotations[v1alpha1.AnnotationEdits]
	return write.Disown(r.Kind, r, edited)
}

// Check says why a split cannot be made on this route, beside those of other Services, if it cannot.
func (r *Route) Check(owner string, split Split) error {
	if err := r.CheckShared(); err != nil {
		return err
	}
	owner, split = r.qualify(owner), split.renamed(r.qualify)
	if service := r.Resolve(split.Service); !r.LeadsTo(service.Namespace, service.Name) {
		return stall.Problemf("RouteMissesService", "%s has no backend for Service %s; add one, or correct spec.traffic", r.Ref(), split.Service)
	}
	was, err := r.Record()
	if err != nil {
		return err
	}
	if err := r.conflict(was, owner, split); err != nil {
		return err
	}
	others := slices.DeleteFunc(was.Splits(), func(s Split) bool { return s.Service == split.Service })
	others, _ = r.feasible(was, others)
	_, err = r.Render(r, was, append(others, split), &EditRecord{})
	return err
}

func (r *Route) conflict(was EditRecord, owner string, split Split) error {
	for _, edit := range was.Edits {
		if edit.Owner != owner && edit.Divides(split.Service) {
			return r.Problemf(ReasonConflict, "TrafficRoutings %s and %s both split Service %s; remove the Service from one of them", edit.Owner, owner, split.Service)
		}
	}
	return nil
}

// feasible returns as much of each split as can be made beside those before it.
func (r *Route) feasible(was EditRecord, wanted []Split) ([]Split, map[string]error) {
	var splits []Split
	problems := map[string]error{}
	for _, split := range wanted {
		plain := Split{Service: split.Service, Canary: split.Canary, Subsets: split.Subsets, Strategy: v1alpha1.Strategy{Weight: split.Weight}, Reach: split.Reach}
		for _, candidate := range []Split{split, plain} {
			_, err := r.Render(r, was, append(splits, candidate), &EditRecord{})
			if err == nil {
				splits = append(splits, candidate)
				break
			}
			if problems[split.Service] == nil {
				problems[split.Service] = err
			}
		}
	}
	return splits, problems
}

// rewrite undoes every edit, replaces the owner's, and makes them all again. It
// reports whether that is a change that the proxies must confirm anew.
func (r *Route) rewrite(owner string, edit *Edit) (_ Outcome, changed bool, _ error) {
	was, err := r.Record()
	if err != nil {
		return Outcome{}, false, err
	}
	outcome, edits := Outcome{Problems: map[string]error{}}, slices.Clone(was.Edits)
	if edit != nil {
		edit = new(*edit)
		edit.Splits = slices.DeleteFunc(slices.Clone(edit.Splits), func(split Split) bool {
			err := r.conflict(was, owner, split)
			if err != nil {
				outcome.Problems[r.unqualify(split.Service)] = err
			}
			return err != nil
		})
	}
	switch at := was.index(owner); {
	case at >= 0 && edit == nil:
		edits = slices.Delete(edits, at, at+1)
	case at >= 0:
		edits[at] = *edit
	case edit != nil:
		edits = append(edits, *edit)
	}
	next := EditRecord{Edits: edits}
	changes, err := r.Render(r, was, next.Splits(), &next)
	if _, problem := errors.AsType[*stall.Problem](err); problem {
		splits, problems := r.feasible(was, next.Splits())
		for service, problem := range problems {
			if edit != nil && edit.Divides(service) {
				outcome.Problems[r.unqualify(service)] = problem
			}
		}
		next = EditRecord{Edits: edits}
		changes, err = r.Render(r, was, splits, &next)
	}
	if err != nil {
		return Outcome{}, false, err
	}
	next.Faults, next.Unsplit = r.faultsBeforeEdits(was), r.nextUnsplit(was, next, changes)
	request, err := r.patch(next, changes)
	// The route is written before its companions, because other TrafficRoutings render the companions from its record.
	outcome.Writes = changes.Companions
	if request != nil {
		outcome.Writes = []write.Request{*request}
	}
	return outcome, request != nil && !r.stillUnsplit(was, edits), err
}

// patch returns the write that stores a record and some changes of the spec, or nil when nothing differs.
func (r *Route) patch(rec EditRecord, changes Changes) (*write.Request, error) {
	annotations := map[string]string{v1alpha1.AnnotationEdits: "", v1alpha1.AnnotationWeights: "", v1alpha1.AnnotationRollout: "", v1alpha1.AnnotationRelease: "", v1alpha1.AnnotationShrunk: ""}
	if len(rec.Edits) > 0 {
		encoded, err := json.Marshal(rec)
		if err != nil {
			return nil, fmt.Errorf("encode the edits of %s: %w", r.Ref(), err)
		}
		annotations[v1alpha1.AnnotationEdits], annotations[v1alpha1.AnnotationWeights] = string(encoded), changes.Weights
	}
	for _, split := range rec.Splits() {
		// The admission policies name this release when they refuse a write. They refuse one only while the canary gets requests.
		if split.Weight > 0 || len(split.Matches) > 0 {
			annotations[v1alpha1.AnnotationRollout], annotations[v1alpha1.AnnotationRelease] = split.Rollout, split.Release
		}
		if split.Shrunk {
			annotations[v1alpha1.AnnotationShrunk] = "true"
		}
	}
	metadata, spec := r.metadata(annotations), changes.Spec
	if len(spec) == 0 {
		spec = nil
	}
	if metadata == nil && spec == nil {
		return nil, nil
	}
	return new(write.PatchUsers(r.Kind, r, metadata, spec, "route traffic")), nil
}
