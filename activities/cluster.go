// Package activities does Sluice's reading, deciding and writing.
//
// An activity takes a key, never a weight or a count: one that has timed out may
// still be running, and must act on the intent that it reads now. It returns a
// verdict, never a manifest.
package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.uber.org/zap"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/outbound"
	"sluice.dev/sluice/internal/engine/metrics"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/write"
)

// Key names an object or, with no name, a namespace.
type Key struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Cluster is what all activities work with.
type Cluster struct {
	// Name is the one by which Temporal knows the cluster.
	Name     string
	Client   *kube.Client
	Cache    *kube.Cache
	Policies *kube.Policies
	Events   *kube.Events
	Metrics  *metrics.Recorder
	// ReportsStaleAfter is how long a distribution report counts without being written again.
	ReportsStaleAfter time.Duration
	// Outbound and JobsAllowed bound what users can have the worker do for them.
	Outbound    egress.Policy
	JobsAllowed bool
	Log         *zap.Logger
}

// sender makes the requests that a namespace's objects ask for.
func (c *Cluster) sender(namespace string) outbound.Sender {
	return outbound.Sender{Policy: c.Outbound, Namespace: namespace, Addresses: c.Cache}
}

// Set is the activities of every area.
type Set struct {
	Rollouts      *Rollouts
	Routings      *Routings
	Revisions     *Revisions
	Components    *Components
	Dataplanes    *Dataplanes
	Distributions *Distributions
	Analyses      *Analyses
	Notifications *Notifications
	Gateways      *Gateways
}

// maxPasses bounds how often one activity reads, decides and writes without
// coming to rest, as when another controller keeps undoing its writes.
const maxPasses = 40

var errRestless = errors.New("its objects keep changing; another controller may be undoing Sluice's writes")

// apply makes independent writes: one that fails does not hold up the others. It
// returns the failures that planning again would not cure, and apart from them
// the last one that it might.
func (c *Cluster) apply(ctx context.Context, writes []write.Request) (outdated, failed error) {
	return sortOut(c.applyEach(ctx, writes))
}

func sortOut(results []error) (outdated, failed error) {
	for _, err := range results {
		if kube.Outdated(err) {
			outdated = err
		} else if err != nil {
			failed = errors.Join(failed, err)
		}
	}
	return outdated, failed
}

// applyEach makes independent writes, and returns the result of each.
func (c *Cluster) applyEach(ctx context.Context, writes []write.Request) []error {
	results := make([]error, len(writes))
	var writing panics.WaitGroup
	for i, write := range writes {
		writing.Go(func() { results[i] = c.Client.Do(ctx, write) })
	}
	writing.Wait()
	for i, write := range writes {
		if results[i] == nil {
			c.Log.Info("Wrote", zap.String("kind", write.Kind.Name), zap.Stringer("object", Key{write.Namespace, write.Name}), zap.String("to", write.Why))
			if write.Event != nil {
				c.Events.Record(*write.Event)
			}
		}
	}
	return results
}

// breathe slows a run of passes down once it is longer than any plan needs.
func breathe(ctx context.Context, pass int) error {
	if pass > 10 {
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(pass) * 5 * time.Millisecond):
		}
	}
	return ctx.Err()
}

// beatEvery is about half the workflows' heartbeat timeout. Beats are much of what a wait costs Temporal.
const beatEvery = 1200 * time.Millisecond

// heartbeat tells Temporal that this worker is alive, until the returned function is called.
func heartbeat(ctx context.Context) (stop func()) {
	beating, stop := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(beatEvery)
		defer ticker.Stop()
		for {
			select {
			case <-beating.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

// Due is what the cache says of an object's need for a workflow.
type Due struct {
	// Now is true when there is something to do.
	Now bool
	// Lagging is true, in place of Now, when all that is left is to ask proxies that have lagged for long.
	Lagging bool
	// At is when there will be, if nothing changes before.
	At time.Time
	// Release is the ID of a Rollout's release under way.
	Release string
}
