// Package scaffold proposes a first Rollout for a workload. It does no I/O.
package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/workload/drivers"
	"sluice.dev/sluice/internal/plan/write"
)

// maxRoutes is how many routes a Rollout may name.
const maxRoutes = 16

// Snapshot is a workload, and what is around it as far as that could be read.
type Snapshot struct {
	Workload *workload.Workload
	History  revision.History
	Services []*corev1.Service
	Pods     []*workload.Pod
	// Routes are of any namespace, and have the classes that are known.
	Routes   []*route.Route
	Rollouts []*v1alpha1.Rollout
}

// Proposal is a Rollout, and what its reader should know.
type Proposal struct {
	Rollout v1alpha1.Rollout
	Notes   []string
}

func (p *Proposal) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Propose returns a Rollout that splits a Service or, given none, the only one that has routes.
func Propose(s Snapshot, service string) (Proposal, error) {
	d := s.Workload
	p := Proposal{Rollout: v1alpha1.Rollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Rollout"},
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name},
		Spec: v1alpha1.RolloutSpec{
			WorkloadRef: v1alpha1.WorkloadRef{Kind: d.Kind.Name, Name: v1alpha1.ObjectName(d.Name)},
			Steps: []v1alpha1.Step{
				{Weight: new(int32(10))}, {Pause: &v1alpha1.Pause{Duration: "5m"}}, {Weight: new(int32(50))}, {Pause: &v1alpha1.Pause{}},
			},
		},
	}}
	if err := s.name(&p); err != nil {
		return p, err
	}
	if problem := drivers.For(&p.Rollout, drivers.Objects{Workload: d}).Problem(); problem != nil {
		p.notef("The Rollout will stall. %s.", problem.Message)
	}
	services, governing := s.exposing(), list.Find(s.Services, func(service *corev1.Service) bool { return backend.Governs(service, d) })
	service, err := s.choose(services, service)
	switch {
	case err != nil:
		return p, err
	case governing != nil && len(s.routesTo(governing.Name)) > 0 && len(s.routesTo(service)) == 0:
		p.notef("%s leads to the governing Service %s, which Sluice never splits, so the Rollout has no spec.traffic and its steps count pods. "+
			"For exact weights, point the route at a second Service, and run this again.", s.routesTo(governing.Name)[0].Ref(), governing.Name)
	case governing != nil && len(services) == 0:
		p.notef("Only its governing Service selects the pods of %s, and Sluice never splits that, so the Rollout has no spec.traffic. Its steps count pods.", d.Ref())
	case len(services) == 0:
		p.notef("No Service selects the pods of %s, so the Rollout has no spec.traffic. The canary's share of requests will depend on its number of pods.", d.Ref())
	case len(s.routesTo(service)) == 0:
		p.notef("No route leads to Service %s, so the canary's share of requests will depend on its number of pods. "+
			"For exact weights, add an HTTPRoute, a GRPCRoute, a VirtualService or an nginx Ingress, and run this again. Sluice cannot split other kinds of route.",
			cmp.Or(service, text.List(services)))
	case d.Kind == write.StatefulSet && d.Replicas == 1:
		p.notef("%s has one replica, so it cannot run a stable pod and a canary at once, and the Rollout has no spec.traffic. For exact weights, scale it up and run this again.", d.Ref())
	default:
		s.split(&p, service, services)
	}
	return p, nil
}

// name keeps the Rollout from replacing another workload's, and from competing with this one's.
func (s Snapshot) name(p *Proposal) error {
	d := s.Workload
	for _, rollout := range s.Rollouts {
		if state.WorkloadIn(rollout.Spec) == d.Ref() {
			return fmt.Errorf("there is a Rollout for %s already; see it with `kubectl get rollouts.sluice.dev %s -n %s -o yaml`", d.Ref(), rollout.Name, d.Namespace)
		}
	}
	for n := 2; slices.ContainsFunc(s.Rollouts, func(r *v1alpha1.Rollout) bool { return r.Name == p.Rollout.Name }); n++ {
		p.Rollout.Name = names.Join(d.Name, fmt.Sprint("-", n), 253)
	}
	if p.Rollout.Name != d.Name {
		p.notef("Rollout %s releases another workload, so this one is named %s.", d.Name, p.Rollout.Name)
	}
	if d.Replicas == 0 {
		p.notef("%s has no replicas. If Flagger or Argo Rollouts runs its pods, convert their object with `sluice init --from` instead.", d.Ref())
	}
	return nil
}

// exposing names the user's Services that select the pods, whether Sluice has pinned them or not.
func (s Snapshot) exposing() (names []string) {
	for _, service := range s.Services {
		if backend.MadeFor(service) == "" && !backend.Governs(service, s.Workload) && backend.Concerns(service, "", s.Workload) {
			names = append(names, service.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (s Snapshot) routesTo(service string) []*route.Route {
	routes := slices.DeleteFunc(slices.Clone(s.Routes), func(r *route.Route) bool { return !r.LeadsTo(s.Workload.Namespace, service) })
	slices.SortFunc(routes, func(a, b *route.Route) int { return cmp.Compare(a.Ref().String(), b.Ref().String()) })
	return routes
}

func (s Snapshot) choose(services []string, asked string) (string, error) {
	routed := slices.DeleteFunc(slices.Clone(services), func(name string) bool { return len(s.routesTo(name)) == 0 })
	switch {
	case asked != "" && len(services) == 0:
		return "", fmt.Errorf("--service %s: no Service selects the pods of %s; correct its spec.selector, or leave the flag out", asked, s.Workload.Ref())
	case asked != "" && !slices.Contains(services, asked):
		return "", fmt.Errorf("--service %s: name a Service of yours that selects the pods of %s: %s", asked, s.Workload.Ref(), strings.Join(services, ", "))
	case asked == "" && len(routed) > 1:
		return "", fmt.Errorf("routes lead to several Services of %s; choose one with --service: %s", s.Workload.Ref(), strings.Join(routed, ", "))
	case asked == "" && len(routed) == 1:
		return routed[0], nil
	default:
		return asked, nil
	}
}

func (s Snapshot) split(p *Proposal, service string, services []string) {
	t := &v1alpha1.Traffic{Service: v1alpha1.ObjectName(service)}
	p.Rollout.Spec.Traffic = t
	var names []string
	for _, r := range s.routesTo(service) {
		if len(t.Routes) == maxRoutes {
			p.notef("%s is left out, because a Rollout can have at most %d routes. Its requests will go to the stable pods until promotion.", r.Ref(), maxRoutes)
			continue
		}
		if slices.ContainsFunc(t.Routes, func(ref v1alpha1.RouteRef) bool { return ref.Kind == r.Ref().Kind && ref.Name == r.Ref().Name }) {
			p.notef("%s is left out, because a Rollout cannot have two routes of the same kind and name. Its requests will go to the stable pods until promotion.", r.Ref())
			continue
		}
		t.Routes, names = append(t.Routes, r.Ref()), append(names, r.Ref().String())
		one := &v1alpha1.Traffic{Service: t.Service, Routes: []v1alpha1.RouteRef{r.Ref()}}
		if err := traffic.Check(p.Rollout.Name, one, s.Routes, v1alpha1.Strategy{Weight: 10}, 0); err != nil {
			p.notef("The Rollout will stall on %v.", err)
		}
		if r.Ref().Kind == v1alpha1.KindIngress && len(r.Classes) == 0 {
			p.notef("The class of %s could not be read. Sluice can split an Ingress only if the controller of its IngressClass is k8s.io/ingress-nginx, "+
				"so check that before you apply this.", r.Ref())
		}
	}
	p.Notes = slices.Insert(p.Notes, 0, fmt.Sprintf("Found Service %s, behind %s.", service, text.List(names)))
	s.leaveSharedUnpinned(p, service, services)
	if others := slices.DeleteFunc(slices.Clone(services), func(name string) bool {
		return name == service || slices.Contains(p.Rollout.Spec.UnpinnedServices, v1alpha1.ObjectName(name))
	}); len(others) > 0 {
		p.notef("Service %s also selects these pods, and its requests will go to the stable pods until promotion.", text.List(others))
	}
	canary := traffic.CanaryService(t)
	if slices.ContainsFunc(s.Services, func(other *corev1.Service) bool { return other.Name == canary && backend.MadeFor(other) == "" }) {
		p.notef("The Rollout will stall, because it needs the name of Service %s for its canary. Rename or delete that Service.", canary)
	}
}

// leaveSharedUnpinned finds the Services that a pin would cut another workload off from.
func (s Snapshot) leaveSharedUnpinned(p *Proposal, split string, services []string) {
	foreign := list.Filter(s.Pods, func(pod *workload.Pod) bool {
		return workload.Owner(pod) != s.Workload.UID && !slices.ContainsFunc(s.History.ReplicaSets, func(rs *workload.ReplicaSet) bool { return rs.UID == workload.Owner(pod) })
	})
	for _, service := range s.Services {
		if !slices.Contains(services, service.Name) || len(s.History.ReplicaSets)+len(s.History.Native) == 0 {
			continue
		}
		switch pod := backend.ForeignPod(service, foreign); {
		case pod == nil:
		case service.Name == split:
			p.notef("Service %s also selects pod %s of another workload, so a release will stall, unless VirtualServices reach the Service only through subsets. Narrow its spec.selector.", service.Name, pod.Name)
		default:
			p.Rollout.Spec.UnpinnedServices = append(p.Rollout.Spec.UnpinnedServices, v1alpha1.ObjectName(service.Name))
			p.notef("Service %s also selects pod %s of another workload, so it is in spec.unpinnedServices. The canary's share of its requests will depend on the number of pods.",
				service.Name, pod.Name)
		}
	}
}
