package route

import "slices"

// Once a split has been withdrawn, the probe is all that Sluice has in a route, and each apply of the user's manifest
// takes it out. That sends no request to the canary, so it must not make confirmation, settling and drain begin again.
// Otherwise a tool that applies more often than those take would keep a release from ever ending.

// Generations is a run of a route's generations, with both ends included.
type Generations struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// EarliestEquivalent returns the first generation that a proxy may have in place of the present one. While edits are
// withdrawn, that is the first since which the route is known to have led to no canary. Otherwise it is the present one.
func (r *Route) EarliestEquivalent() int64 {
	if first, known := r.unsplitSince(); known {
		return first
	}
	return r.Generation
}

// unsplitSince knows of Sluice's own last write and of one that follows it. If more have followed, one of them
// may have put an old split back, and a proxy may have that one still to come.
func (r *Route) unsplitSince() (first int64, known bool) {
	rec, _ := r.Record()
	if rec.Unsplit == nil || r.Generation < rec.Unsplit.Last || r.Generation > rec.Unsplit.Last+1 {
		return 0, false
	}
	return rec.Unsplit.First, !slices.ContainsFunc(r.storedGuards(), func(guard Guard) bool {
		canary := r.Resolve(guard.Canary)
		return r.Mentions(canary.Namespace, canary.Name)
	})
}

// stillUnsplit reports whether some edits are those on record, and the route has led to no canary since they were written.
func (r *Route) stillUnsplit(was EditRecord, edits []Edit) bool {
	_, known := r.unsplitSince()
	return known && Digest(was.Edits) == Digest(edits)
}

// nextUnsplit returns what the record next says of the route's generations, once some changes have been written with it.
func (r *Route) nextUnsplit(was, next EditRecord, changes Changes) *Generations {
	switch written := r.Generation + 1; {
	case len(next.Splits()) > 0:
		return nil
	case len(changes.Spec) == 0:
		return was.Unsplit
	case r.stillUnsplit(was, next.Edits):
		return &Generations{First: was.Unsplit.First, Last: written}
	default:
		return &Generations{First: written, Last: written}
	}
}
