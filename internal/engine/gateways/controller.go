// Package gateways is the controller of GatewayProxies. It pushes routes to the instances of APISIX, asks those of
// other gateways whether they are up, and records the outcome in status.
package gateways

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/gatewayproxy"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// maxWriters is how many routes have their status written at once.
const maxWriters = 16

// Controller reconciles GatewayProxies.
type Controller struct {
	reconcile.Kube
	Waiters reconcile.Waiters

	// drifted holds the keys whose last poll differed from their status.
	drifted reconcile.Memory[bool]
	memos   reconcile.Memory[memo]
}

// Result counts what came of a round.
type Result struct {
	Gone      bool `json:"gone,omitempty"`
	Instances int  `json:"instances,omitempty"`
	Failed    int  `json:"failed,omitempty"`
	// Again is true when the round was overtaken by a change.
	Again bool `json:"again,omitempty"`
}

// Due decides on the cache and the last poll whether a GatewayProxy needs its workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	s, err := c.snapshot(ctx, c.Cache.View, key)
	drifted := c.drifted.Take(key)
	if err != nil || s.proxy == nil {
		return reconcile.Due{Now: len(s.leftovers) > 0}, err
	}
	status := s.proxy.Status
	sameInstances := slices.EqualFunc(s.instances, status.Instances, func(a traffic.Instance, b v1alpha1.InstanceStatus) bool { return a.Name == b.Name })
	outdated := status.ObservedGeneration != s.proxy.Generation || status.Digest != s.digest || (!sameInstances && len(status.Instances) > 0)
	// With no results, only what the routes themselves call for is written.
	return reconcile.Due{Now: drifted || outdated || len(s.leftovers)+len(c.routeStatuses(s, nil)) > 0}, nil
}

// Reconcile pushes the configuration to a GatewayProxy's instances, or asks whether they are up, and records the outcome.
func (c *Controller) Reconcile(ctx context.Context, key reconcile.Key, watch *reconcile.Watch) (result Result, _ error) {
	err := c.Retry(ctx, reconcile.MaxPasses, func() (err error) {
		result, err = c.round(ctx, key, watch.Changes)
		return err
	})
	return result, err
}

// ReconcileDirect syncs without Temporal, since an abort would otherwise not reach APISIX.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	// This watch hears of no change, so the round waits for every instance.
	_, err := c.Reconcile(ctx, key, &reconcile.Watch{})
	return err
}

// Stall says in a GatewayProxy's conditions that the work on it has panicked. It reads as little as it can, so as not
// to meet the same bug. The new status differs from what a poll finds, so the first round that succeeds replaces it.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	proxy, err := c.Cache.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if proxy == nil {
		return err
	}
	problem := stall.Problemf(panics.Reason, "This GatewayProxy has run into %v", cause)
	return c.storeStatus(ctx, snapshot{proxy: proxy}, gatewayproxy.Observation{Problem: problem})
}

func (c *Controller) round(ctx context.Context, key reconcile.Key, changes <-chan struct{}) (Result, error) {
	s, err := c.snapshot(ctx, c.Client.Live, key)
	if err != nil {
		return Result{}, err
	}
	cleanupErr := errors.Join(c.Apply(ctx, s.leftovers))
	if s.proxy == nil {
		return Result{Gone: true}, cleanupErr
	}
	var result Result
	if s.proxy.Spec.APISIX == nil {
		seen := s.ping(ctx)
		result, err = resultOf(seen), c.storeStatus(ctx, s, seen)
	} else {
		result, err = c.pushRound(ctx, key, s, changes)
	}
	err = errors.Join(cleanupErr, err)
	if result.Again && kube.Outdated(err) {
		// The route that overtook the round has its status written by the next.
		return result, nil
	}
	return result, err
}

// pushRound pushes to APISIX and records the outcome.
func (c *Controller) pushRound(ctx context.Context, key reconcile.Key, s snapshot, changes <-chan struct{}) (Result, error) {
	var results []apisix.Result
	var pushErr error
	admins, problem := c.admins(ctx, s)
	if problem == nil {
		results, pushErr = c.push(ctx, key, s, admins, changes)
	}
	if kube.Outdated(pushErr) || ctx.Err() != nil {
		return Result{}, cmp.Or(pushErr, ctx.Err())
	}
	if pushErr != nil {
		problem = stall.Problemf("StateNotStored", "ConfigMap %s cannot be written: %s; check its size, the namespace's quota and Sluice's permissions",
			stateName(s.proxy), kube.Summary(pushErr))
	}
	if kube.Refused(pushErr) {
		// The next poll tries again. Retrying the activity would hold up the changes that come meanwhile.
		pushErr = nil
	}
	seen := apisix.Observe(s.translation, results)
	seen.Problem = problem
	// The GatewayProxy's status is written first, because a release that sees its route accepted goes by it.
	err := c.storeStatus(ctx, s, seen)
	if err == nil {
		for writes := range slices.Chunk(c.routeStatuses(s, results), maxWriters) {
			err = errors.Join(err, errors.Join(c.Apply(ctx, writes)))
		}
	}
	return resultOf(seen), errors.Join(pushErr, err)
}

func resultOf(seen gatewayproxy.Observation) Result {
	result := Result{Instances: len(seen.Instances)}
	for _, instance := range seen.Instances {
		result.Again = result.Again || instance.Awaited
		if instance.Failure != "" {
			result.Failed++
		}
	}
	return result
}

func (c *Controller) storeStatus(ctx context.Context, s snapshot, seen gatewayproxy.Observation) error {
	status, events := gatewayproxy.Status(s.proxy, seen, c.Now())
	status.Digest = s.digest
	if equality.Semantic.DeepEqual(status, s.proxy.Status) {
		return nil
	}
	next := *s.proxy
	next.Status = status
	if _, err := kube.UpdateStatus(ctx, c.Client, write.GatewayProxy, &next); err != nil {
		return err
	}
	c.Events.Record(events...)
	return nil
}

func (c *Controller) routeStatuses(s snapshot, results []apisix.Result) (writes []write.Request) {
	for _, source := range s.translation.Sources {
		if request := apisix.RouteStatus(gatewayName(s.proxy), source, results, c.Now()); request != nil {
			writes = append(writes, *request)
		}
	}
	return writes
}
