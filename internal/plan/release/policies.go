package release

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// A policy that names the user's Service does not cover its twins, so each twin gets a copy of it. Copies are
// written while a release goes forward, and deleted after it has ended. So an abort never waits for one.

const (
	reasonPolicyNotCopied = "PolicyNotCopied"
	// policyPatience is how long a gateway that has accepted a policy gets to answer for the copy. Only
	// a controller that serves one of the Rollout's routes will, so silence cannot hold a release for long.
	policyPatience = 10 * time.Second
)

// twins returns the Services that Sluice has made for the workload.
func (p *planner) twins() []*corev1.Service {
	return filter(p.Services, func(service *corev1.Service) bool {
		return MadeFor(service) != "" && MadeFor(service) == p.WorkloadUID()
	})
}

// TwinNames names those, and the ones that every release needs.
func (s Snapshot) TwinNames() (names []string) {
	for _, service := range s.Services {
		if MadeFor(service) != "" {
			names = append(names, service.Name)
		} else {
			t := &v1alpha1.Traffic{Service: v1alpha1.ObjectName(service.Name)}
			names = append(names, traffic.CanaryService(t), WitnessService(t))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *planner) qualified(service string) types.NamespacedName {
	return types.NamespacedName{Namespace: p.Rollout.Namespace, Name: service}
}

func (p *planner) copiesFor(twin *corev1.Service) []policy.Copy {
	return policy.Copies(p.BackendPolicies, p.qualified(twin.Annotations[v1alpha1.AnnotationTwinOf]), twin.Name)
}

// ownsCopy reports whether a policy is a copy for this workload. After a restore its label has an old UID, and it is known by the Service that it names.
func (p *planner) ownsCopy(stored *policy.Policy) bool {
	return stored.MadeFor() != "" && (stored.MadeFor() == p.WorkloadUID() || slices.ContainsFunc(p.twins(), func(twin *corev1.Service) bool {
		return stored.Names(p.qualified(twin.Name))
	}))
}

// keepPolicies keeps each twin's copies in step with the user's policies.
func (p *planner) keepPolicies() {
	var wanted []*policy.Policy
	for _, twin := range p.twins() {
		for _, c := range p.copiesFor(twin) {
			stored := c.Find(p.BackendPolicies)
			// Two copies that need one name would overwrite each other for ever.
			free := stored == nil || (p.ownsCopy(stored) && stored.DeletionTimestamp == nil && !slices.Contains(wanted, stored))
			if free && twin.DeletionTimestamp == nil {
				p.Writes = append(p.Writes, c.Write(stored, p.copyMetadata(c, twin))...)
			}
			wanted = append(wanted, stored)
		}
	}
	for _, stored := range p.BackendPolicies {
		// A twin that somebody deletes during a release is made again, and must not be without its policies for a moment.
		awaitsTwin := p.Status.Release.Active() && !slices.ContainsFunc(p.twins(), func(twin *corev1.Service) bool { return stored.Names(p.qualified(twin.Name)) })
		if p.ownsCopy(stored) && stored.DeletionTimestamp == nil && !slices.Contains(wanted, stored) && !awaitsTwin {
			p.write(write.Delete(stored.Kind, stored, "delete a copy that is no longer needed"))
		}
	}
}

// copyMetadata gives a copy the owner of its twin, which outlasts the twin's traffic. The Rollout would not, if it is deleted in the foreground.
func (p *planner) copyMetadata(c policy.Copy, twin *corev1.Service) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Labels:      labels.Merge(copyable(c.Original.Labels), labels.Set{v1alpha1.LabelWorkloadUID: string(p.WorkloadUID())}),
		Annotations: copyable(c.Original.Annotations),
	}
	// The garbage collector deletes an object whose owner is in another namespace.
	if c.Original.Namespace == twin.Namespace {
		meta.OwnerReferences = twin.OwnerReferences
	}
	return meta
}

// policyProblem checks that the policies of the user's Service can cover its twins, whether or not those exist yet.
func (p *planner) policyProblem(t *v1alpha1.Traffic) *problem {
	service, home := p.qualified(string(t.Service)), p.Rollout.Namespace
	for _, original := range p.BackendPolicies {
		if original.MadeFor() != "" || !original.Names(service) {
			continue
		}
		if r := p.meshRoute(t); r != nil && original.ReplacesRoutes() {
			return problemf("RouteIgnored", "%s makes Linkerd ignore %s, so the canary would get no traffic. Move its routes, retries and timeouts to %[2]s, and delete it",
				original.Title(home), r.Ref())
		}
		if original.LeavesOut(service, p.qualified(traffic.CanaryService(t))) {
			return problemf(reasonPolicyNotCopied, "%s lets its pods reach Service %s, but not the canary, and Sluice writes no cluster-wide policy. "+
				"Add {k8sService: {serviceName: %s, namespace: %s}} to each toServices that names %[2]s", original.Title(home), t.Service, traffic.CanaryService(t), home)
		}
		if original.TrustsSystemCAs() && !original.Names(p.qualified(traffic.CanaryService(t))) && p.anyGateway(func(g profile.Profile) bool { return g.OneSystemCAPolicy }) {
			return problemf(reasonPolicyNotCopied, "%s has wellKnownCACertificates, and its gateway fails a rule whose backends have two such policies; add Service %s to its spec.targetRefs",
				original.Title(home), traffic.CanaryService(t))
		}
		for _, own := range p.BackendPolicies {
			if own.MadeFor() == "" && own.Names(p.qualified(traffic.CanaryService(t))) && own.HidesTLSOf(original) {
				return problemf(reasonPolicyNotCopied, "%s sets TLS for Service %s, but %s decides the canary's spec.trafficPolicy and sets none; delete it, or give it the same TLS settings",
					original.Title(home), t.Service, own.Title(home))
			}
		}
	}
	copies := slices.Concat(policy.Copies(p.BackendPolicies, service, traffic.CanaryService(t)), policy.Copies(p.BackendPolicies, service, WitnessService(t)))
	for _, twin := range p.twins() {
		copies = append(copies, p.copiesFor(twin)...)
	}
	for i, c := range copies {
		taken := c.Find(p.BackendPolicies)
		if taken != nil && (taken.MadeFor() == "" || (!p.ownsCopy(taken) && !taken.Names(c.Twin))) {
			return problemf(reasonPolicyNotCopied, "%s cannot be extended to Service %s, because %s has the name that its copy needs; rename one of the two",
				c.Original.Title(home), c.Twin.Name, taken.Title(home))
		}
		if j := slices.IndexFunc(copies[:i], c.Collides); j >= 0 {
			return problemf(reasonPolicyNotCopied, "%s and %s would both have a copy named %s; rename one of the two", c.Original.Title(home), copies[j].Original.Title(home), c.Name)
		}
	}
	return nil
}

// meshRoute returns a listed route whose parent is the Service itself, if there is one.
func (p *planner) meshRoute(t *v1alpha1.Traffic) *route.Route {
	return find(p.listedRoutes(t), func(r *route.Route) bool {
		return slices.ContainsFunc(r.Parents(r), func(parent route.Parent) bool {
			return parent.Kind.Name == write.Service.Name && parent.NamespacedName == p.qualified(string(t.Service))
		})
	})
}

// canaryCopies calls a function with each stored copy for the canary, and returns the first thing that it says.
func (p *planner) canaryCopies(say func(stored, original *policy.Policy) string) string {
	t := p.Status.Release.Traffic
	if t == nil {
		return ""
	}
	for _, c := range policy.Copies(p.BackendPolicies, p.qualified(string(t.Service)), traffic.CanaryService(t)) {
		if stored := c.Find(p.BackendPolicies); stored != nil {
			if said := say(stored, c.Original); said != "" {
				return said
			}
		}
	}
	return ""
}

// refusedCopy finds a copy that a gateway refuses. A gateway looks at a policy only once a route names its
// Service, so the answer comes while the canary is connected with no weight, and may change during that time.
func (p *planner) refusedCopy() *problem {
	home := p.Rollout.Namespace
	refusal := p.canaryCopies(func(stored, original *policy.Policy) string {
		if words := stored.Refusal(original); words != "" {
			return fmt.Sprintf("The gateway accepts %s but refuses its copy for the canary, %s: %s. Correct that, or write a policy of your own for Service %s",
				original.Title(home), stored.Name, words, traffic.CanaryService(p.Status.Release.Traffic))
		}
		return ""
	})
	if refusal == "" || !p.Status.Release.Routed || p.policiesHaveTime() {
		return nil
	}
	return &problem{reasonPolicyNotCopied, refusal}
}

func (p *planner) policiesHaveTime() bool {
	return p.at(v1alpha1.StageConnecting) && !p.elapsed(p.Status.Release.Since.Add(policyPatience))
}

// awaitPolicies reports whether the canary's copies let the release go on to its first step.
func (p *planner) awaitPolicies() bool {
	home := p.Rollout.Namespace
	waiting := p.canaryCopies(func(stored, original *policy.Policy) string {
		switch {
		case p.at(v1alpha1.StagePreparing) && stored.DeletionTimestamp != nil:
			return fmt.Sprintf("Waiting for the last release's %s to be deleted", stored.Title(home))
		case (stored.Unanswered(original) || stored.Refusal(original) != "") && p.policiesHaveTime():
			return fmt.Sprintf("Waiting for the gateway to accept %s", stored.Title(home))
		default:
			return ""
		}
	})
	if waiting != "" {
		p.working("%s", waiting)
	}
	return waiting == ""
}
