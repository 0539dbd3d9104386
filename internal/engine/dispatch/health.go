package dispatch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/workflows"
)

// pingEvery is how often Temporal is pinged without cause, and pingTimeout how long it may then take.
const pingEvery, pingTimeout = 30 * time.Second, 10 * time.Second

// healthMonitor tells an outage of Temporal from one request that has failed.
type healthMonitor struct {
	temporal client.Client
	cluster  workflows.ClusterName
	log      *zap.Logger
	// requests holds at most one request for a health check.
	requests chan struct{}

	outage   atomic.Bool
	lastPing atomic.Pointer[error]
}

// unreachable reports whether Temporal has stopped answering.
func (h *healthMonitor) unreachable() bool { return h.outage.Load() }

// requestHealthCheck has Temporal pinged soon. It does not wait.
func (h *healthMonitor) requestHealthCheck() {
	select {
	case h.requests <- struct{}{}:
	default:
	}
}

// serveHealthChecks pings Temporal on each request, until the context ends. It calls a function when an outage begins and when it ends.
func (h *healthMonitor) serveHealthChecks(ctx context.Context, changed func()) {
	defer h.outage.Store(false)
	answers := func(ctx context.Context) (bool, error) { return h.ping(ctx, temporalTimeout) == nil, nil }
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.requests:
		}
		err := h.ping(ctx, temporalTimeout)
		if err == nil || ctx.Err() != nil {
			continue
		}
		h.log.Error("Cannot reach Temporal: releases cannot advance, but aborts, scaling and repairs still work", zap.Error(err))
		h.outage.Store(true)
		changed()
		if wait.PollUntilContextCancel(ctx, time.Second, false, answers) != nil {
			return
		}
		h.log.Info("Temporal is reachable again")
		h.outage.Store(false)
		changed()
	}
}

// pingRegularly notices an outage while there is nothing to signal.
func (h *healthMonitor) pingRegularly(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if h.ping(ctx, pingTimeout) != nil {
			h.requestHealthCheck()
		}
	}, pingEvery)
}

// ping signals a workflow that does not exist. Temporal needs its database to answer that.
func (h *healthMonitor) ping(parent context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	err := h.temporal.SignalWorkflow(ctx, string(h.cluster)+"/ping", "", workflows.SignalWake, nil)
	if _, answered := errors.AsType[*serviceerror.NotFound](err); answered {
		err = nil
	}
	if parent.Err() == nil {
		h.lastPing.Store(&err)
	}
	return err
}
