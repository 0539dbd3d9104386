package fleet

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
)

const (
	// DefaultAnswerTimeout is how long a cluster may take to answer before it counts as silent.
	DefaultAnswerTimeout = 10 * time.Second
	// maxRecheck is the longest time between two visits to a cluster that a release is waiting for.
	maxRecheck = 2 * time.Minute
	// slowPlan is how long a plan may take before the reports that it rests on count as old.
	slowPlan = 2 * time.Second
)

// Carried is what one Exchange hands to the next, when a workflow continues as new.
type Carried struct {
	UID   types.UID `json:"uid,omitempty"`
	Epoch int64     `json:"epoch,omitempty"`
	// Changed are the clusters whose news the hub has not had.
	Changed []v1alpha1.ClusterName `json:"changed,omitempty"`
}

// An Exchange keeps the hub in touch with its clusters. It has one visit at most under way to each.
//
// Its rule is that failures are read before the next grant. When there is news, it waits for the visits that are
// under way at that moment, and only then has the hub plan. It does not wait for a cluster that has gone silent. A plan that
// cannot wait, because somebody has changed the Fleet, is marked as unread, and may only turn the release back.
//
// It holds nothing that is needed to go on: a new one starts by asking every cluster.
type Exchange struct {
	answerTimeout time.Duration
	uid           types.UID
	epoch, known  int64
	subject       Subject
	unlisted      string
	peers         map[v1alpha1.ClusterName]*peer

	// owed is true while the hub has yet to plan on all that is known, and urgent while it must plan without waiting.
	owed, urgent bool
	// roundBegan is when the visits were chosen that the next plan waits for. It is zero while there is no news.
	roundBegan time.Time
	// planBegan is that moment for the plan that is being made, and planAt when the hub wants to plan again.
	planBegan, planAt time.Time
	// surveying is true until every cluster has been read, and doubted after a plan has been set aside as too old.
	surveying, doubted bool
}

// peer is what an Exchange knows of one cluster.
type peer struct {
	// order is nil for a cluster that is in no wave.
	order *ClusterOrder
	// changed is true if it needs a visit once the one under way has ended, and superseded if that one is not worth waiting for.
	changed, superseded bool
	// visit is the request under way, and askedAt since when the cluster has not answered.
	visit   *Request
	askedAt time.Time
	// silent is true once the hub knows that.
	silent bool
	// awaited counts the answers that the next plan waits for. It is two if the cluster has had news since its visit began.
	awaited int
	// report is its last one, and fresh is true until the hub has had that.
	report Report
	fresh  bool
	// recheckAt is when to visit it unprompted, and recheckEvery how long the wait until then is.
	recheckAt    time.Time
	recheckEvery time.Duration
}

// NewExchange returns one that continues from another. Its first step is a plan.
func NewExchange(carried Carried) *Exchange {
	x := &Exchange{uid: carried.UID, epoch: carried.Epoch, peers: map[v1alpha1.ClusterName]*peer{}, urgent: true}
	x.Changed(carried.Changed...)
	return x
}

// Carry returns what the next Exchange needs.
func (x *Exchange) Carry() Carried {
	if x.surveying {
		return Carried{}
	}
	return Carried{UID: x.uid, Epoch: x.epoch, Changed: x.where(func(p *peer) bool { return p.changed || p.superseded || p.fresh || p.visit != nil })}
}

func (x *Exchange) peer(name v1alpha1.ClusterName) *peer {
	x.peers[name] = cmp.Or(x.peers[name], &peer{})
	return x.peers[name]
}

// where returns the names of some clusters, in an order that does not depend on the map's.
func (x *Exchange) where(match func(*peer) bool) []v1alpha1.ClusterName {
	//workflowcheck:ignore
	return slices.DeleteFunc(slices.Sorted(maps.Keys(x.peers)), func(name v1alpha1.ClusterName) bool { return !match(x.peers[name]) })
}

func (x *Exchange) each(do func(*peer)) {
	for _, name := range x.where(func(*peer) bool { return true }) {
		do(x.peers[name])
	}
}

// Changed notes that some clusters have news.
func (x *Exchange) Changed(clusters ...v1alpha1.ClusterName) {
	for _, name := range clusters {
		x.peer(name).changed = true
	}
}

// Wake notes that the Fleet itself has changed.
func (x *Exchange) Wake() { x.urgent = true }

// Visits returns the requests to send now. Each takes the place of any that is under way to its cluster.
func (x *Exchange) Visits(now time.Time) (requests []Request) {
	for _, name := range x.where(func(*peer) bool { return true }) {
		p := x.peers[name]
		if !p.recheckAt.IsZero() && !now.Before(p.recheckAt) {
			p.changed, p.recheckAt = true, time.Time{}
		}
		if x.subject.Fleet.Name == "" || (!p.superseded && (!p.changed || p.visit != nil)) {
			continue
		}
		request := Request{Subject: Subject{Fleet: x.subject.Fleet}, ClusterOrder: ClusterOrder{Cluster: name}, Problem: x.unlisted}
		if p.order != nil {
			request = Request{Subject: x.subject, ClusterOrder: *p.order, ReadOnly: x.surveying}
		}
		if p.askedAt.IsZero() {
			p.askedAt = now
		}
		p.visit, p.changed, p.superseded = &request, false, false
		requests = append(requests, request)
	}
	return requests
}

// Answer takes the report of the last visit to a cluster.
func (x *Exchange) Answer(report Report, now time.Time) {
	p := x.peer(report.Cluster)
	p.visit, p.askedAt, p.awaited = nil, time.Time{}, max(p.awaited-1, 0)
	if p.order == nil {
		return
	}
	same := p.report
	same.PromotedFor = report.PromotedFor
	//workflowcheck:ignore // A report holds no map.
	if p.silent || !reflect.DeepEqual(same, report) {
		p.report, p.fresh, p.silent, p.recheckEvery = report, true, false, min(p.recheckEvery, x.answerTimeout)
		x.owed = true
		// No cluster that is slow to answer may delay a revert.
		x.urgent = x.urgent || slices.ContainsFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberFailed && m.Message != "" })
	} else if p.recheckEvery > 0 {
		p.recheckEvery = max(min(2*p.recheckEvery, maxRecheck), x.answerTimeout)
	}
	if p.recheckEvery > 0 {
		p.recheckAt = now.Add(p.recheckEvery)
	}
}

// Fail notes that the last visit to a cluster has ended with no report. The cluster is asked again after a while.
func (x *Exchange) Fail(cluster v1alpha1.ClusterName, now time.Time) {
	p := x.peer(cluster)
	p.visit, p.recheckAt = nil, now.Add(x.answerTimeout)
}

func (x *Exchange) overdue(p *peer, now time.Time) bool {
	return !p.askedAt.IsZero() && !now.Before(p.askedAt.Add(x.answerTimeout))
}

// expected reports whether a cluster's answer is worth waiting for.
func (x *Exchange) expected(p *peer, now time.Time) bool {
	return p.order != nil && !p.askedAt.IsZero() && !p.silent && !x.overdue(p, now)
}

// Ready reports whether the hub should plan now. Call it after Visits.
func (x *Exchange) Ready(now time.Time) bool {
	newlySilent := len(x.where(func(p *peer) bool { return p.order != nil && !p.silent && x.overdue(p, now) })) > 0
	x.owed = x.owed || newlySilent || (!x.planAt.IsZero() && !now.Before(x.planAt))
	if (x.owed || x.urgent) && x.roundBegan.IsZero() {
		x.roundBegan = now
		x.each(func(p *peer) {
			switch {
			case !x.expected(p, now):
				p.awaited = 0
			case p.changed:
				p.awaited = 2
			default:
				p.awaited = 1
			}
		})
	}
	return x.urgent || (x.owed && !x.unread(now))
}

func (x *Exchange) unread(now time.Time) bool {
	return len(x.where(func(p *peer) bool {
		return (p.awaited > 0 && x.expected(p, now)) || (p.changed && x.subject.Fleet.Name == "")
	})) > 0
}

// Deadline returns when Visits or Ready will give another answer, if nothing happens before. It is zero if they never will.
func (x *Exchange) Deadline(now time.Time) (first time.Time) {
	consider := func(moment time.Time) {
		if moment.After(now) && (first.IsZero() || moment.Before(first)) {
			first = moment
		}
	}
	consider(x.planAt)
	x.each(func(p *peer) {
		consider(p.recheckAt)
		if x.expected(p, now) {
			consider(p.askedAt.Add(x.answerTimeout))
		}
	})
	return first
}

// Quiet reports whether nothing is under way but visits to silent clusters.
func (x *Exchange) Quiet(now time.Time) bool {
	return !x.owed && !x.urgent && len(x.where(func(p *peer) bool { return p.visit != nil && !p.silent && !x.overdue(p, now) })) == 0
}

// Observe returns what the hub is to plan on.
func (x *Exchange) Observe(now time.Time) Observation {
	seen := Observation{UID: x.uid, Epoch: x.epoch, Known: x.known, Unread: x.unread(now)}
	for _, name := range x.where(func(p *peer) bool { return p.order != nil }) {
		p := x.peers[name]
		if p.fresh {
			seen.Reports, p.fresh = append(seen.Reports, p.report), false
		}
		if p.silent = p.silent || x.overdue(p, now); p.silent {
			seen.Silent = append(seen.Silent, name)
		}
	}
	x.planBegan, x.roundBegan, x.owed, x.urgent = cmp.Or(x.roundBegan, now), time.Time{}, seen.Unread, false
	if x.surveying && !seen.Unread {
		// The visits so far have stored no order.
		x.surveying = false
		x.each(func(p *peer) { p.superseded = p.order != nil })
	}
	return seen
}

// Follow takes the hub's answer to the last observation. Tell it first of the signals that have come meanwhile.
func (x *Exchange) Follow(d Directive, now time.Time) {
	x.owed, x.planAt, x.answerTimeout = x.owed || d.Moved, time.Time{}, cmp.Or(d.AnswerTimeout, DefaultAnswerTimeout)
	if d.WaitFor > 0 {
		x.planAt = now.Add(d.WaitFor)
	}
	// The hub may have been down between the reports and the plan. A grant must then wait until the news of that time has been read.
	hasNews := len(x.where(func(p *peer) bool { return p.order != nil && !p.silent && (p.changed || p.visit != nil) })) > 0
	if x.doubted = !x.doubted && hasNews && !d.Back && !d.Survey && d.UID != "" && now.Sub(x.planBegan) > slowPlan; x.doubted {
		x.owed = true
		return
	}
	if d.Survey || d.Subject.Digest() != x.subject.Digest() {
		// Each cluster that is still in a wave gets a new order below. The others are told that they are not.
		x.each(func(p *peer) { p.order, p.superseded = nil, p.superseded || p.order != nil })
	}
	x.uid, x.epoch, x.known, x.subject, x.unlisted = d.UID, d.Epoch, d.Epoch, d.Subject, d.Unlisted
	for _, next := range d.Orders {
		p := x.peer(next.Cluster)
		if p.order == nil && p.askedAt.IsZero() && !p.fresh {
			p.silent = next.Silent
		}
		p.order, p.superseded = &next.ClusterOrder, p.superseded || !next.Acknowledged || d.Survey || next.Silent
	}
	if d.Survey {
		x.surveying, x.owed = true, true
		x.each(func(p *peer) { p.report = Report{} })
	}
	if x.surveying && d.Back {
		x.surveying = false
		x.each(func(p *peer) { p.superseded = p.superseded || p.order != nil })
	}
	for _, name := range x.where(func(*peer) bool { return true }) {
		switch p := x.peers[name]; {
		case !slices.Contains(d.Awaited, name):
			p.recheckEvery = 0
			if p.askedAt.IsZero() {
				p.recheckAt = time.Time{}
			}
		case p.recheckEvery == 0:
			p.recheckEvery, p.recheckAt = x.answerTimeout, now.Add(x.answerTimeout)
		}
	}
}
