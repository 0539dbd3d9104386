package activities

import (
	"context"
	"time"

	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/routes"
)

// pollFor is how long one poll lasts at most. The next one goes on where it stopped.
const pollFor = 4 * time.Minute

// Routings holds the activities of the TrafficRouting workflow.
type Routings struct{ *routes.Controller }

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

// FollowClaims writes a TrafficRouting's claims into its routes, and asks the proxies to confirm them.
func (r *Routings) FollowClaims(ctx context.Context, in FollowInput) (tally Tally, _ error) {
	changes, done := watch(ctx, &r.Waiters, in.Key)
	defer func() { done(tally.Next != "") }()
	poll := routes.Poll{Watch: changes, Limit: patience}
	switch {
	case in.Follow == FollowChange && !r.awaitChange(ctx, in.Key, changes):
		return Tally{}, ctx.Err()
	case in.Follow == FollowProxies:
		poll.Limit, poll.Since = pollFor, time.Now()
	}
	result, err := r.Confirm(ctx, in.Key, poll)
	tally = Tally{Gone: result.Gone, Claims: result.Claims, Message: result.Answer}
	switch {
	case result.Lagging:
		tally.Next = FollowProxies
	case result.Stored:
		tally.Next = FollowChange
	}
	return tally, err
}

func (r *Routings) awaitChange(ctx context.Context, key Key, changes *reconcile.Watch) bool {
	ask := func() reconcile.Due {
		due, err := r.Due(ctx, key)
		due.Now = due.Now || err != nil
		return due
	}
	due := ask()
	return due.Now || changes.AwaitDue(ctx, due.At, time.Now().Add(patience), ask)
}
