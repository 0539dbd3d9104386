package gateways

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"sluice.dev/sluice/internal/adapter/apisixadmin"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/secrets"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// pushTimeout bounds the push to one instance.
	pushTimeout = time.Minute
	// waitAfterChange is how long a round waits for slow instances once another is due.
	waitAfterChange = 250 * time.Millisecond
)

// adminFunc returns the client of an instance's Admin API.
type adminFunc func(traffic.Instance) apisixadmin.Client

// admins returns how to reach the instances of APISIX, or the problem that keeps a round from being made.
func (c *Controller) admins(ctx context.Context, s snapshot) (adminFunc, *stall.Problem) {
	if s.problem != nil {
		return nil, s.problem
	}
	spec, reader := s.proxy.Spec.APISIX, secrets.Reader{Source: c.Client, Namespace: s.proxy.Namespace}
	adminKey, err := reader.HeaderValue(ctx, spec.AdminKey)
	if err != nil {
		return nil, stall.Problemf("SecretUnusable", "spec.apisix.adminKey: %v", err)
	}
	config, err := reader.TLS(ctx, spec.TLS)
	if err != nil {
		return nil, stall.Problemf("SecretUnusable", "spec.apisix.tls.ca: %v", err)
	}
	return func(instance traffic.Instance) apisixadmin.Client {
		return apisixadmin.Client{Address: net.JoinHostPort(instance.Host(), strconv.Itoa(int(spec.AdminPort))), Key: adminKey, TLS: config}
	}, nil
}

// push returns a result for each instance, also for those that it has stopped waiting for. Its error is the context's, or that of storing the state.
func (c *Controller) push(ctx context.Context, key reconcile.Key, s snapshot, admins adminFunc, changes <-chan struct{}) ([]apisix.Result, error) {
	// The state was read before the routes, so a round that has read older routes cannot get a higher version.
	stored, state := s.stored, s.state
	var reserving sync.Once
	var version int64
	var reserveErr error
	reserve := func() int64 {
		reserving.Do(func() {
			state = state.Reserve(s.digest, c.Now())
			state.Namespaces = s.translation.Namespaces()
			stored, reserveErr = c.storeState(ctx, s.proxy, stored, state)
			if reserveErr == nil {
				version = state.Version
			}
		})
		return version
	}
	// Whether or not any instance answers, an older round must be shut out.
	if s.state.Digest != s.digest && reserve() == 0 {
		return nil, reserveErr
	}
	arrivals := make(chan apisix.Result, len(s.instances))
	for _, instance := range s.instances {
		go func() {
			// A push that is no longer waited for goes on, so that a slow instance is not starved. Its version fences it.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTimeout)
			defer cancel()
			var result apisix.Result
			// Nothing waits for this goroutine, so a panic is the instance's failure.
			caught := c.Cache.Panics.Catch(write.GatewayProxy.Name, key.String(), func() { result = s.pushTo(ctx, instance, admins(instance), reserve) })
			if caught != nil {
				result.Failure = caught.Error()
			}
			result.Instance = instance.Name
			arrivals <- result
		}()
	}
	results := c.awaitResults(ctx, key, s, arrivals, changes)
	// This waits for a reservation that is under way, and keeps a slow instance from making one later.
	reserving.Do(func() {})
	if err := cmp.Or(ctx.Err(), reserveErr); err != nil {
		return nil, err
	}
	_, err := c.storeState(ctx, s.proxy, stored, state.After(s.translation, results))
	return results, err
}

// pushTo pushes to an instance unless it holds the translation already. The function gives the round's version, or 0 if it has none.
func (s snapshot) pushTo(ctx context.Context, instance traffic.Instance, admin apisixadmin.Client, reserve func() int64) apisix.Result {
	stamp, err := admin.Stamp(ctx)
	if err != nil {
		return failedResult(instance, err)
	}
	if holding, holds := s.state.Holds(instance.Name, stamp, s.digest); holds {
		return apisix.Result{Holding: &holding}
	}
	version := reserve()
	if version == 0 {
		return apisix.Result{}
	}
	return admin.Push(ctx, s.translation, version)
}

// awaitResults waits for a round's results, but not for long once the translation has changed.
// A slow instance must not delay an abort on the others.
func (c *Controller) awaitResults(ctx context.Context, key reconcile.Key, s snapshot, arrivals <-chan apisix.Result, changes <-chan struct{}) []apisix.Result {
	results := make([]apisix.Result, len(s.instances))
	for i, instance := range s.instances {
		results[i] = apisix.Straggler(s.proxy, instance.Name)
	}
	var overtaken <-chan time.Time
	for missing := len(results); missing > 0; {
		select {
		case result := <-arrivals:
			results[slices.IndexFunc(results, func(r apisix.Result) bool { return r.Instance == result.Instance })] = result
			missing--
		case <-changes:
			if latest, err := c.snapshot(ctx, c.Cache.View, key); err == nil && latest.digest != s.digest {
				overtaken, changes = time.After(waitAfterChange), nil
			}
		case <-overtaken:
			return results
		case <-ctx.Done():
			return results
		}
	}
	return results
}

func failedResult(instance traffic.Instance, err error) apisix.Result {
	failure, absent := classify(instance, err)
	return apisix.Result{Instance: instance.Name, Failure: failure, Absent: absent}
}
