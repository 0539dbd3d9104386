package fleets

import (
	"cmp"
	"context"
	"errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/member"
	"sluice.dev/sluice/internal/plan/write"
)

// Members takes the orders of any hub for this cluster's Rollouts.
type Members struct{ reconcile.Kube }

// Visit stores a hub's order on each of its members, and reports how they stand. It touches no Rollout that does not name that Fleet.
func (m *Members) Visit(ctx context.Context, request fleet.Request) (fleet.Report, error) {
	names := request.Members()
	visit := fleet.Visit{Request: request, Rollouts: make([]*v1alpha1.Rollout, len(names))}
	current, failures := make([]bool, len(names)), make([]error, len(names))
	err := m.Retry(ctx, reconcile.MaxPasses, func() error {
		m.Parallel(len(names), func(i int) {
			if namespace, name := names[i].Split(request.Fleet.Namespace); !current[i] && m.Cache.Scope.Covers(namespace) {
				visit.Rollouts[i], failures[i] = m.Client.Live.Rollouts.Get(ctx, namespace, name)
				current[i] = true
			}
		})
		if err := cmp.Or(failures...); err != nil {
			return err
		}
		records, results := visit.Assign(), make([]error, len(names))
		m.Parallel(len(names), func(i int) {
			if records[i] != nil {
				visit.Rollouts[i], results[i] = m.store(ctx, visit.Rollouts[i], records[i])
				current[i] = results[i] == nil
			}
		})
		outdated, failed := reconcile.SplitConflicts(results)
		if failed == nil && outdated == nil && cmp.Or(records...) != nil {
			return reconcile.ErrAgain
		}
		return cmp.Or(failed, outdated)
	})
	if err = cmp.Or(err, m.dismissOthers(ctx, request)); err != nil {
		return fleet.Report{}, err
	}
	return visit.Report(m.Now()), nil
}

// store writes a member's record, if the Rollout is still the one that was read. That makes an order and a release's position one intent.
func (m *Members) store(ctx context.Context, read *v1alpha1.Rollout, record *v1alpha1.Membership) (*v1alpha1.Rollout, error) {
	next := *read
	next.Status.Fleet = record
	return kube.UpdateStatus(ctx, m.Client, write.Rollout, &next)
}

// dismissOthers tells the Rollouts that name the Fleet, and that the request leaves out, why they will not be released.
func (m *Members) dismissOthers(ctx context.Context, request fleet.Request) error {
	return m.amendAll(ctx, kube.Naming(write.Fleet, request.Fleet.Namespace, request.Fleet.Name), request.Dismiss)
}

// NoteRestart has each member with a grant wait for its hub, because an order may have been sent while no worker ran.
func (m *Members) NoteRestart(ctx context.Context) error {
	return m.amendAll(ctx, kube.Members, func(rollout *v1alpha1.Rollout) *v1alpha1.Membership {
		record := rollout.Membership().DeepCopy()
		if !member.MayMove(record) {
			return nil
		}
		record.CutOff, record.BackSince = true, nil
		return record
	})
}

// amendAll stores the record that a function returns, if it returns one, on each Rollout that an index key finds.
func (m *Members) amendAll(ctx context.Context, key kube.IndexKey, amend func(*v1alpha1.Rollout) *v1alpha1.Membership) (all error) {
	for _, cached := range kube.Find(m.Cache, m.Cache.Rollouts, key) {
		if amend(cached) == nil {
			continue
		}
		all = errors.Join(all, m.Retry(ctx, reconcile.MaxPasses, func() error {
			rollout, err := m.Client.Live.Rollouts.Get(ctx, cached.Namespace, cached.Name)
			if rollout != nil && amend(rollout) != nil {
				_, err = m.store(ctx, rollout, amend(rollout))
			}
			return err
		}))
	}
	return all
}
