package rollouts

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// observe reads a Rollout's snapshot: the targets of writes first, from a view, and
// the intent second, from the API server. A write planned from it carries a
// resourceVersion that is older than the intent, so it fails if a newer intent has
// been acted on.
//
// The hint is the Rollout as last seen. The snapshot is taken again until the
// Rollout is the same before and after, and has no Rollout when that is gone.
func (c *Controller) observe(ctx context.Context, view *kube.View, key reconcile.Key, hint *v1alpha1.Rollout) (s release.Snapshot, err error) {
	err = c.Retry(ctx, reconcile.MaxPasses, func() error {
		if hint != nil {
			if s, err = c.snapshot(ctx, view, hint); err != nil {
				return err
			}
		}
		rollout, err := c.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
		if err != nil || rollout == nil {
			s = release.Snapshot{}
			return err
		}
		if hint == nil || hint.ResourceVersion != rollout.ResourceVersion {
			hint = rollout
			return reconcile.ErrAgain
		}
		return c.checkHold(ctx, &s)
	})
	return s, err
}

func (c *Controller) checkHold(ctx context.Context, s *release.Snapshot) error {
	if !s.NeedsHoldCheck() {
		return nil
	}
	hold, err := c.Client.CheckHold(ctx, s.Deployment.Namespace, s.Deployment.Name)
	hold.Policies, s.Hold = s.Policies, &hold
	return err
}

// snapshot reads what a Rollout writes from a view, and what it only looks at from the cache.
func (c *Controller) snapshot(ctx context.Context, view *kube.View, rollout *v1alpha1.Rollout) (s release.Snapshot, err error) {
	s = release.Snapshot{Rollout: rollout, Policies: c.Policies.Digest()}
	namespace, name := rollout.Namespace, release.WorkloadName(rollout)
	if s.Deployment, err = c.Cache.Deployments.Get(ctx, namespace, name); err != nil {
		return s, err
	}
	// The Deployment is intent too, so it is read after the targets. Until then the
	// cached one says where to look.
	err = c.Retry(ctx, reconcile.MaxPasses, func() error {
		guide := s.Deployment
		if err := c.readTargets(ctx, view, &s); err != nil {
			return err
		}
		if s.Deployment, err = view.Deployments.Get(ctx, namespace, name); err != nil {
			return err
		}
		if d := s.Deployment; d != nil && d.UID == s.WorkloadUID() &&
			(guide == nil || guide.UID != d.UID || !guide.Template.Equal(d.Template) || s.Applied != d.Annotations[v1alpha1.AnnotationApplied]) {
			return reconcile.ErrAgain
		}
		if s.Rival, err = rival(ctx, view, s); err != nil {
			return err
		}
		return c.readSurroundings(ctx, &s)
	})
	return s, err
}

func (c *Controller) readTargets(ctx context.Context, view *kube.View, s *release.Snapshot) error {
	rollout, d, identity := s.Rollout, s.Deployment, s.Identity()
	services := c.serviceNames(ctx, *s)
	s.Orphans = c.Cache.Orphans(rollout.Namespace, release.WorkloadName(rollout))
	reads := []func() error{
		func() (err error) {
			s.History, err = view.History(ctx, rollout.Namespace, identity, d)
			return err
		},
		func() (err error) {
			s.Services, err = view.Services.GetAll(ctx, rollout.Namespace, services)
			return err
		},
		func() error { return c.readRoutes(ctx, view, s, services) },
	}
	if d != nil && d.Component() != nil {
		// It is read before the Deployment, so a change that it has applied is there.
		reads = append(reads, func() (err error) {
			s.Component, err = view.Components.Get(ctx, rollout.Namespace, d.Component().Name)
			return err
		})
	}
	failures := make([]error, len(reads))
	c.Parallel(len(reads), func(i int) { failures[i] = reads[i]() })
	err := cmp.Or(failures...)
	if err == nil {
		s.BackendPolicies, err = c.readPolicies(ctx, view, *s)
	}
	return err
}

func (c *Controller) readRoutes(ctx context.Context, view *kube.View, s *release.Snapshot, services []string) (err error) {
	rollout := s.Rollout
	if s.Routings, err = view.Routings.GetAll(ctx, rollout.Namespace, release.RoutingNames(rollout)); err != nil {
		return err
	}
	refs := release.RouteRefs(rollout, s.Routings, services)
	if s.Routes, err = c.Cache.ReadRoutes(ctx, view, rollout.Namespace, refs); err != nil {
		return err
	}
	// Only a route in another namespace makes them worth a request.
	grants := c.Cache.Grants
	if slices.ContainsFunc(refs, func(ref v1alpha1.RouteRef) bool {
		return ref.Namespace != "" && ref.Kind != v1alpha1.KindVirtualService
	}) {
		grants = view.Grants
	}
	s.Grants, err = grants.List(ctx, rollout.Namespace, nil)
	return err
}

func (c *Controller) serviceNames(ctx context.Context, s release.Snapshot) (names []string) {
	terms := []kube.IndexKey{kube.For(s.WorkloadUID())}
	if s.Deployment != nil {
		terms = append(terms, kube.Selecting(s.Rollout.Namespace, s.Deployment.Template.Labels)...)
	}
	for _, service := range kube.Find(c.Cache, c.Cache.Services, terms...) {
		if release.Concerns(service, s.WorkloadUID(), s.Deployment) {
			names = append(names, service.Name)
			// Any of them may be the one that a TrafficRouting splits, and the name of any twin may be taken.
			if twin, _ := c.Cache.Services.Get(ctx, service.Namespace, release.CanaryOf(service)); twin != nil || s.Rollout.Spec.TrafficRoutingRef != "" {
				names = append(names, release.CanaryOf(service))
			}
		}
	}
	if t := release.Traffic(s.Rollout); t != nil {
		names = append(names, string(t.Service), traffic.CanaryService(t))
		// The API server is asked for the witness only when it matters.
		witness, _ := c.Cache.Services.Get(ctx, s.Rollout.Namespace, release.WitnessService(t))
		if current := s.Rollout.Status.Release; witness != nil || (current.Active() && current.Witnessed) {
			names = append(names, release.WitnessService(t))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rival returns the other Rollout that has adopted the Deployment. A mark whose Rollout is gone counts for nothing.
func rival(ctx context.Context, view *kube.View, s release.Snapshot) (string, error) {
	if s.Deployment == nil || s.Deployment.UID != s.WorkloadUID() || s.Deployment.AdoptedBy() == "" || s.Deployment.AdoptedBy() == s.Rollout.UID {
		return "", nil
	}
	rollouts, err := view.Rollouts.List(ctx, s.Rollout.Namespace, nil)
	for _, other := range rollouts {
		if other.UID == s.Deployment.AdoptedBy() {
			return other.Name, nil
		}
	}
	return "", err
}

func (c *Controller) readSurroundings(ctx context.Context, s *release.Snapshot) (err error) {
	namespace := s.Rollout.Namespace
	if s.Pods, err = c.pods(ctx, *s); err != nil {
		return err
	}
	var services []kube.IndexKey
	if t := release.Traffic(s.Rollout); t != nil {
		services = append(services, kube.Naming(write.Service, namespace, t.Service))
	}
	for _, service := range s.Services {
		services = append(services, kube.Naming(write.Service, namespace, service.Name))
		endpoints, err := c.Cache.View.Endpoints(ctx, service)
		if err != nil {
			return err
		}
		s.Slices = append(s.Slices, endpoints.Slices...)
		if len(c.Cache.Subscribers(namespace, service.Name)) > 0 {
			s.Dialled = append(s.Dialled, service.Name)
		}
	}
	s.Neighbours = kube.Find(c.Cache, c.Cache.Routings, services...)
	s.Consumers = c.Cache.FindRoutes(services...)
	s.JobsAllowed = c.JobsAllowed
	if s.Templates, err = c.Cache.Templates.List(ctx, namespace, nil); err != nil {
		return err
	}
	s.Monitors = kube.Find(c.Cache, c.Cache.Monitors, kube.Monitoring(namespace), kube.Monitoring(metav1.NamespaceAll))
	s.Autoscalers = kube.Find(c.Cache, c.Cache.Autoscalers, kube.Naming(write.Deployment, namespace, release.WorkloadName(s.Rollout)))
	s.Budgets, err = c.Cache.Budgets.List(ctx, namespace, nil)
	return err
}

// pods returns those of the workload, and any others that its Services would select unpinned.
func (c *Controller) pods(ctx context.Context, s release.Snapshot) ([]*workload.Pod, error) {
	var pods []*workload.Pod
	for _, rs := range s.ReplicaSets {
		pods = append(pods, kube.Find(c.Cache, c.Cache.Pods, kube.For(rs.UID))...)
	}
	for _, service := range s.Services {
		if selector := release.UsersSelector(service); len(selector) > 0 {
			selected, err := c.Cache.Pods.List(ctx, service.Namespace, selector)
			if err != nil {
				return nil, err
			}
			pods = append(pods, selected...)
		}
	}
	slices.SortFunc(pods, func(a, b *workload.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(pods, func(a, b *workload.Pod) bool { return a.Name == b.Name }), nil
}
