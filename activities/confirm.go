package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// pollFor is how long one poll lasts at most. The next one goes on where it stopped.
	pollFor = 4 * time.Minute
	// longLag is how long activities ask proxies that lag. After that the dispatcher does, because
	// the wait may last for days, and Temporal Cloud bills each of an activity's heartbeats.
	longLag = time.Minute
	// The interval between rounds starts short, since most proxies are quick, and grows with the wait and with the number of polls.
	minInterval, maxInterval = 10 * time.Millisecond, time.Second
	// tellAfter is how long proxies may lag before status says so, which spares most changes two writes.
	tellAfter = 300 * time.Millisecond
	// rereadAfter is how long a poll trusts what it has read, should the cache fail to tell of a change.
	rereadAfter = 4 * time.Second
	// maxProbes is how many proxies are asked at once.
	maxProbes = 32
)

// Tally is the verdict of FollowClaims.
type Tally struct {
	Gone bool `json:"gone,omitempty"`
	// Claims is the claims in words. With none, there was nothing to confirm.
	Claims  string `json:"claims,omitempty"`
	Message string `json:"message,omitempty"`
	// Next is what another activity should do at once, if anything.
	Next Follow `json:"next,omitempty"`
}

// Follow says how FollowClaims begins.
type Follow string

// The values of Follow. With none it begins with the routes, and returns early if the proxies take long.
const (
	// FollowProxies goes on asking proxies that lag.
	FollowProxies Follow = "proxies"
	// FollowChange first waits a while for the next change, which then needs no signal.
	FollowChange Follow = "change"
)

// FollowInput names a TrafficRouting.
type FollowInput struct {
	Key
	Follow Follow `json:"follow,omitempty"`
}

// FollowClaims writes a TrafficRouting's claims into its routes, repairs drift or restores them.
// It then asks every proxy until all have confirmed that or some have lagged for long, and keeps the tally in status meanwhile.
func (r *Routings) FollowClaims(ctx context.Context, in FollowInput) (tally Tally, err error) {
	defer heartbeat(ctx)()
	changes, leave := r.Waiters.join(in.Key)
	defer func() { leave(tally.Next != "") }()
	if in.Follow == FollowChange && !r.awaitChange(ctx, in.Key, changes) {
		return Tally{}, ctx.Err()
	}
	r.polls.Add(1)
	defer r.polls.Add(-1)

	poll := &poll{Routings: r, key: in.Key, changes: changes, started: time.Now(), confirmed: map[string]bool{}}
	limit := patience
	if in.Follow == FollowProxies {
		limit = pollFor
	}
	for tally.Next = FollowProxies; time.Since(poll.started) < limit && ctx.Err() == nil && !stopping(ctx); {
		began := time.Now()
		l, err := r.render(ctx, in.Key)
		if err != nil || l.Routing == nil || !l.Active() {
			return Tally{Gone: err == nil && l.Routing == nil}, err
		}
		if poll.generation != l.Routing.Generation {
			poll.generation, poll.rendered = l.Routing.Generation, began
		}
		tally.Claims = describeClaims(l.Claims())
		if in.Follow == FollowProxies && unchangedForLong(l.Routing) {
			return Tally{Claims: tally.Claims}, nil
		}
		if tally.Message, err = poll.run(ctx, l); err != nil && !kube.Outdated(err) {
			// A tally whose answer was lost may have been stored, and a report of failure would wipe it.
			return Tally{}, err
		}
		if tally.Message != "" {
			// With nothing new to tell, the cache was behind, and would be again.
			if tally.Next = ""; poll.told {
				tally.Next = FollowChange
			}
			break
		}
	}
	return tally, ctx.Err()
}

// unchangedForLong reports whether a TrafficRouting has had the same claims, and the same result, for longLag.
func unchangedForLong(routing *v1alpha1.TrafficRouting) bool {
	tally := routing.Status.Confirmation
	return routing.Status.ObservedGeneration == routing.Generation && tally != nil && time.Since(tally.Since.Time) > longLag
}

// FollowLagging goes on where FollowClaims has left proxies that lag for long. It returns when the
// claims or the result change, which is the workflow's business again. It is not an activity.
func (r *Routings) FollowLagging(ctx context.Context, key Key) error {
	changes, leave := r.Waiters.join(key)
	defer leave(false)
	poll := &poll{Routings: r, key: key, changes: changes, confirmed: map[string]bool{}}
	for began := time.Now(); time.Since(began) < pollFor && ctx.Err() == nil; {
		l, err := r.render(ctx, key)
		if err != nil || l.Routing == nil || !l.Active() || !unchangedForLong(l.Routing) {
			return err
		}
		since := l.Routing.Status.Confirmation.Since.Time
		poll.started, poll.rendered = since, since
		if message, err := poll.run(ctx, l); message != "" || (err != nil && !kube.Outdated(err)) {
			return err
		}
	}
	return nil
}

func (r *Routings) awaitChange(ctx context.Context, key Key, changes <-chan struct{}) bool {
	var wakeAt time.Time
	isDue := func() bool {
		due, err := r.Due(ctx, key)
		wakeAt = due.At
		return err != nil || due.Now
	}
	return isDue() || awaitDue(ctx, changes, wakeAt, time.Now().Add(patience), isDue)
}

func stopping(ctx context.Context) bool {
	select {
	case <-activity.GetWorkerStopChannel(ctx):
		return true
	default:
		return false
	}
}

type poll struct {
	*Routings
	key     Key
	changes <-chan struct{}
	started time.Time
	// rendered is when it began on the generation that it asks about.
	rendered   time.Time
	generation int64
	// confirmed holds the questions that need not be asked again.
	confirmed map[string]bool
	// told is true once it has changed the status.
	told bool
}

// run asks about rendered routes round after round. It returns the final status
// message, or nothing when they should be read again.
func (p *poll) run(ctx context.Context, l look) (_ string, err error) {
	if l.survey, err = p.survey(ctx, p.Client.Live, l.Snapshot, l.rendering); err != nil {
		return "", p.reportFailure(ctx, p.key, err)
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	go func(asked look) {
		// After a panic the routes are read again, by the goroutine that can report it.
		defer stop()
		p.Cache.Panics.Contain(write.TrafficRouting.Name, p.key.String(), func() { p.awaitOvertaking(asking, asked) })
	}(l)

	for read := time.Now(); time.Since(read) < rereadAfter; {
		replies := p.round(asking, l.survey.Questions)
		if asking.Err() != nil {
			break
		}
		status := traffic.Status(l.Snapshot, l.survey, replies, time.Now())
		// A gateway that seems to block the probe may only be slow, and gets the benefit of the doubt.
		final := !traffic.AwaitsReplies(l.survey, status) && (!traffic.SeemsBlocked(status) || time.Since(p.started) > time.Minute)
		// A tally of this generation may be a confirmation that no longer holds.
		if final || time.Since(p.started) > tellAfter || l.Routing.Status.ObservedGeneration == l.Routing.Generation {
			stored, err := p.store(ctx, l.Routing, status)
			if err != nil {
				return "", err
			}
			p.Metrics.TallyStored(l.Routing.Status, status, p.rendered)
			if p.told, l.Routing = p.told || stored != l.Routing, stored; final {
				return status.Message, nil
			}
		}
		select {
		case <-asking.Done():
		case <-time.After(min(max(time.Since(p.started)/50, minInterval*time.Duration(p.polls.Load())), maxInterval)):
		}
	}
	return "", nil
}

// awaitOvertaking returns when a round has been overtaken and should end, so that a hanging proxy cannot delay an abort.
func (p *poll) awaitOvertaking(ctx context.Context, asked look) {
	digest := asked.survey.Digest()
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.changes:
		}
		l, err := p.look(ctx, p.Cache.View, p.key)
		if err != nil || l.Routing == nil || l.Routing.Generation > asked.Routing.Generation || (!l.predates(asked) && (l.unrendered() || l.survey.Digest() != digest)) {
			return
		}
	}
}

func (p *poll) round(ctx context.Context, questions []traffic.Question) []traffic.Reply {
	replies := make([]traffic.Reply, len(questions))
	var group panics.WaitGroup
	group.SetLimit(maxProbes)
	for i, question := range questions {
		if p.confirmed[question.Key()] {
			replies[i].Result = traffic.Current
			continue
		}
		group.Go(func() { replies[i] = probe.Ask(ctx, question) })
	}
	group.Wait()
	for i, question := range questions {
		p.confirmed[question.Key()] = replies[i].Result == traffic.Current
	}
	return replies
}
