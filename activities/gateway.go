package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/apisixadmin"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// patienceAfterChange is how long a round waits for slow instances once another is due.
const patienceAfterChange = 250 * time.Millisecond

// Gateways holds the activity of the GatewaySync workflow.
type Gateways struct {
	*Cluster
	Waiters reconcile.Waiters
	// suspects holds the keys whose last poll differed from their status, and memos a gatewayMemo for each key.
	suspects, memos sync.Map
}

// Round counts what came of SyncGateway.
type Round struct {
	Gone      bool `json:"gone,omitempty"`
	Instances int  `json:"instances,omitempty"`
	Failed    int  `json:"failed,omitempty"`
	// Again is true when the round was overtaken by a change.
	Again bool `json:"again,omitempty"`
}

// SyncGateway pushes the configuration to a GatewayProxy's instances, or asks whether they are up, and writes what came of it.
func (g *Gateways) SyncGateway(ctx context.Context, key Key) (round Round, err error) {
	defer heartbeat(ctx)()
	watching := g.Waiters.Watch(key)
	changes, leave := watching.Changes, watching.Close
	defer func() { leave(round.Again) }()
	return g.sync(ctx, key, changes)
}

// KeepSafe syncs without Temporal, since an abort would otherwise not reach APISIX. It is not an activity.
func (g *Gateways) KeepSafe(ctx context.Context, key Key) error {
	_, err := g.sync(ctx, key, nil)
	return err
}

func (g *Gateways) sync(ctx context.Context, key Key, changes <-chan struct{}) (round Round, err error) {
	for pass := 0; pass == 0 || (kube.Outdated(err) && pass < maxPasses && breathe(ctx, pass) == nil); pass++ {
		round, err = g.round(ctx, key, changes)
	}
	return round, err
}

func (g *Gateways) round(ctx context.Context, key Key, changes <-chan struct{}) (Round, error) {
	s, err := g.snapshot(ctx, g.Client.Live, key)
	if err != nil {
		return Round{}, err
	}
	outdated, err := g.Apply(ctx, s.leftovers)
	if err = errors.Join(err, outdated); s.proxy == nil {
		return Round{Gone: true}, err
	}
	var results []apisix.Result
	admin := g.admin(ctx, &s)
	switch {
	case s.problem != nil:
	case s.proxy.Spec.APISIX == nil:
		results = s.each(func(instance traffic.Instance) apisix.Result { return s.ping(ctx, instance) })
	default:
		var pushErr error
		if results, pushErr = g.push(ctx, key, &s, admin, changes); kube.Outdated(pushErr) || ctx.Err() != nil {
			return Round{}, cmp.Or(pushErr, ctx.Err())
		}
		if pushErr != nil {
			s.problem = stall.Problemf("StateNotStored", "ConfigMap %s cannot be written: %s; check its size, the namespace's quota and Sluice's permissions",
				stateName(s.proxy), kube.Summary(pushErr))
		}
		// A refusal is tried again by the next poll. Retrying the activity would hold up the changes that come meanwhile.
		if !kube.Refused(pushErr) {
			err = errors.Join(err, pushErr)
		}
	}
	round := Round{Instances: len(results)}
	for _, result := range results {
		if round.Again = round.Again || result.Awaited; result.Failure != "" {
			round.Failed++
		}
	}
	if err = errors.Join(err, g.report(ctx, s, results)); round.Again && kube.Outdated(err) {
		// The route that overtook the round has its status written by the next.
		err = nil
	}
	return round, err
}

// push returns a result for each instance, also for those that it has stopped waiting for. Its error is the context's, or that of storing the state.
func (g *Gateways) push(ctx context.Context, key Key, s *gatewaySnapshot, admin func(traffic.Instance) apisixadmin.Client, changes <-chan struct{}) ([]apisix.Result, error) {
	// The state was read before the routes. So a round that has read older routes cannot get a higher version.
	stored, state := s.stored, s.state
	var reserving sync.Once
	var version int64
	var reserveErr error
	reserve := func() bool {
		reserving.Do(func() {
			state = state.Reserve(s.digest, time.Now())
			state.Namespaces = s.translation.Namespaces()
			if stored, reserveErr = g.storeState(ctx, s.proxy, stored, state); reserveErr == nil {
				version = state.Version
			}
		})
		return version != 0
	}
	// Whether or not any instance answers, an older round must be shut out.
	if s.state.Digest != s.digest && !reserve() {
		return nil, reserveErr
	}
	arrivals := make(chan apisix.Result, len(s.instances))
	go func() {
		// A push that is no longer waited for goes on, so that a slow instance is not starved. Its version fences it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		visit := func(instance traffic.Instance) (result apisix.Result) {
			stamp, err := admin(instance).Stamp(ctx)
			switch holding, holds := s.state.Holds(instance.Name, stamp, s.digest); {
			case err != nil:
				result = failure(instance, err)
			case holds:
				result.Holding = &holding
			case reserve():
				result = admin(instance).Push(ctx, s.translation, version)
			}
			return result
		}
		s.each(func(instance traffic.Instance) (result apisix.Result) {
			// Nothing waits for this goroutine, so a panic is the instance's failure.
			if caught := g.Cache.Panics.Catch(write.GatewayProxy.Name, key.String(), func() { result = visit(instance) }); caught != nil {
				result.Failure = caught.Error()
			}
			result.Instance = instance.Name
			arrivals <- result
			return result
		})
	}()
	results := g.await(ctx, key, s, arrivals, changes)
	// This waits for a reservation that is under way, and keeps a straggler from making one later.
	reserving.Do(func() {})
	if err := cmp.Or(ctx.Err(), reserveErr); err != nil {
		return nil, err
	}
	_, err := g.storeState(ctx, s.proxy, stored, state.After(s.translation, results))
	return results, err
}

// await waits for a round's results, but not for long once the translation has changed: a slow instance must not delay an abort on the others.
func (g *Gateways) await(ctx context.Context, key Key, s *gatewaySnapshot, arrivals <-chan apisix.Result, changes <-chan struct{}) []apisix.Result {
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
			if now, err := g.snapshot(ctx, g.Cache.View, key); err == nil && now.digest != s.digest {
				overtaken, changes = time.After(patienceAfterChange), nil
			}
		case <-overtaken:
			return results
		case <-ctx.Done():
			return results
		}
	}
	return results
}

func failure(instance traffic.Instance, err error) apisix.Result {
	if errors.Is(err, egress.ErrDown) && !instance.Ready {
		return apisix.Result{Absent: true}
	}
	return apisix.Result{Failure: err.Error()}
}

// report writes the GatewayProxy's status, and then the routes': a release that sees its route accepted goes by the former.
func (g *Gateways) report(ctx context.Context, s gatewaySnapshot, results []apisix.Result) error {
	next := *s.proxy
	var events []write.Event
	next.Status, events = apisix.ProxyStatus(s.proxy, s.translation, results, s.problem, time.Now())
	if next.Status.Digest = s.digest; !equality.Semantic.DeepEqual(next.Status, s.proxy.Status) {
		if _, err := kube.UpdateStatus(ctx, g.Client, write.GatewayProxy, &next); err != nil {
			return err
		}
		g.Events.Record(events...)
	}
	var errs []error
	for writes := range slices.Chunk(s.routeStatuses(results), writers) {
		outdated, err := g.Apply(ctx, writes)
		errs = append(errs, outdated, err)
	}
	return errors.Join(errs...)
}

// Due decides on the cache, and the last poll, whether a GatewayProxy needs its workflow. It is not an activity.
func (g *Gateways) Due(ctx context.Context, key Key) (reconcile.Due, error) {
	s, err := g.snapshot(ctx, g.Cache.View, key)
	_, suspect := g.suspects.LoadAndDelete(key)
	if err != nil || s.proxy == nil {
		return reconcile.Due{Now: len(s.leftovers) > 0}, err
	}
	status := s.proxy.Status
	sameInstances := slices.EqualFunc(s.instances, status.Instances, func(a traffic.Instance, b v1alpha1.InstanceStatus) bool { return a.Name == b.Name })
	// With no results, only what the routes themselves call for is written.
	return reconcile.Due{Now: suspect || status.ObservedGeneration != s.proxy.Generation || status.Digest != s.digest ||
		(!sameInstances && len(status.Instances) > 0) || len(s.leftovers)+len(s.routeStatuses(nil)) > 0}, nil
}

// Poll looks at a GatewayProxy's instances, which cannot be watched, and reports whether they differ from its status. It is not an activity.
func (g *Gateways) Poll(ctx context.Context, key Key) (differs bool, _ error) {
	proxy, err := g.Cache.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if err != nil || proxy == nil {
		return false, err
	}
	s, err := g.instancesOf(ctx, g.Cache.View, proxy)
	if err != nil {
		return false, err
	}
	var results []apisix.Result
	if admin := g.admin(ctx, &s); s.problem == nil {
		results = s.each(func(instance traffic.Instance) apisix.Result {
			if s.proxy.Spec.APISIX == nil {
				return s.ping(ctx, instance)
			}
			stamp, err := admin(instance).Stamp(ctx)
			if err != nil {
				return failure(instance, err)
			}
			for _, known := range s.proxy.Status.Instances {
				if known.Name == instance.Name && known.Version != 0 && apisix.Stamp(known.Version) == stamp {
					holding := &apisix.Holding{Version: known.Version, Live: known.Live, Rejected: apisix.Rejections{}}
					for _, uid := range known.Refused {
						holding.Rejected[types.UID(uid)] = apisix.Rejection{}
					}
					return apisix.Result{Holding: holding}
				}
			}
			return apisix.Result{Failure: "needs a push"}
		})
	}
	status, _ := apisix.ProxyStatus(s.proxy, apisix.Translation{}, results, s.problem, time.Now())
	differs = !equality.Semantic.DeepEqual(status.Instances, s.proxy.Status.Instances) || status.Availability() != s.proxy.Status.Availability()
	if differs && ctx.Err() == nil {
		g.suspects.Store(key, true)
	}
	return differs, nil
}

// Users returns the GatewayProxies whose configuration was last seen to hold a Service's endpoints.
func (g *Gateways) Users(service types.NamespacedName) (keys []Key) {
	g.memos.Range(func(key, memo any) bool {
		if memo.(gatewayMemo).backends[service] {
			keys = append(keys, key.(Key))
		}
		return true
	})
	return keys
}

func (s gatewaySnapshot) each(visit func(traffic.Instance) apisix.Result) []apisix.Result {
	results := make([]apisix.Result, len(s.instances))
	var visiting panics.WaitGroup
	for i, instance := range s.instances {
		visiting.Go(func() {
			results[i] = visit(instance)
			results[i].Instance = instance.Name
		})
	}
	visiting.Wait()
	return results
}

func (s gatewaySnapshot) ping(ctx context.Context, instance traffic.Instance) apisix.Result {
	for _, target := range s.gateway.Targets(instance) {
		if err := probe.Ping(ctx, target); err != nil {
			return failure(instance, fmt.Errorf("%w at %s", err, target.Address))
		}
	}
	return apisix.Result{}
}
