// Package activities does Sluice's reading, deciding and writing.
//
// An activity takes a key, never a weight or a count: one that has timed out may
// still be running, and must act on the intent that it reads now. It returns a
// verdict, never a manifest.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/metrics"
	"sluice.dev/sluice/internal/engine/reconcile"
)

// Key names an object or, with no name, a namespace.
type Key = reconcile.Key

// Cluster is what all activities work with.
type Cluster struct {
	// Name is the one by which Temporal knows the cluster.
	Name string
	reconcile.Kube
	Policies    *kube.Policies
	EventWriter *kube.Events
	Metrics     *metrics.Recorder
	// ReportsStaleAfter is how long a distribution report counts without being written again.
	ReportsStaleAfter time.Duration
	// Outbound and JobsAllowed bound what users can have the worker do for them.
	Outbound    egress.Policy
	JobsAllowed bool
}

// sender makes the requests that a namespace's objects ask for.
func (c *Cluster) sender(namespace string) egress.Sender {
	return egress.Sender{Policy: c.Outbound, Namespace: namespace, Addresses: c.Cache}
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

const maxPasses = reconcile.MaxPasses

// inlineWait is how long an activity waits for a change itself. Most come within
// seconds; for the others the workflow waits, which costs nothing.
const inlineWait = 10 * time.Second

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

// watch starts an activity's work on a key: it beats, and hears of the key's changes, until done is called.
func watch(ctx context.Context, waiters *reconcile.Waiters, key Key) (_ *reconcile.Watch, done func(anotherFollows bool)) {
	stop, w := heartbeat(ctx), waiters.Watch(key)
	w.Stop = activity.GetWorkerStopChannel(ctx)
	return w, func(anotherFollows bool) {
		stop()
		w.Close(anotherFollows)
	}
}

// breathe slows a run of passes down once it is longer than any plan needs.
func breathe(ctx context.Context, pass int) error {
	if pass > 10 {
		reconcile.System{}.Sleep(ctx, time.Duration(pass)*5*time.Millisecond)
	}
	return ctx.Err()
}

func stopping(ctx context.Context) bool {
	return (&reconcile.Watch{Stop: activity.GetWorkerStopChannel(ctx)}).Stopped()
}
