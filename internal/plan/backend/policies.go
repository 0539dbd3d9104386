package backend

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// A policy that names the user's Service does not cover its twins, so each twin gets a copy of it. Copies are
// written while a release goes forward, and deleted after it has ended. So an abort never waits for one.

const reasonPolicyNotCopied = "PolicyNotCopied"

// twins returns the Services that Sluice has made for the workload.
func twins(s *state.State) []*corev1.Service {
	return list.Filter(s.Services, func(service *corev1.Service) bool {
		return MadeFor(service) != "" && MadeFor(service) == s.WorkloadUID
	})
}

// TwinNames names those among some Services, and the ones that every release needs for the others.
func TwinNames(services []*corev1.Service) (names []string) {
	for _, service := range services {
		if MadeFor(service) != "" {
			names = append(names, service.Name)
		} else {
			t := &v1alpha1.Traffic{Service: v1alpha1.ObjectName(service.Name)}
			names = append(names, traffic.CanaryService(t), Witness(t))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func qualified(s *state.State, service string) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Rollout.Namespace, Name: service}
}

func copiesFor(s *state.State, twin *corev1.Service) []policy.Copy {
	return policy.Copies(s.BackendPolicies, qualified(s, twin.Annotations[v1alpha1.AnnotationTwinOf]), twin.Name)
}

// ownsCopy reports whether a policy is a copy for this workload. After a restore its label has an old UID, and it is known by the Service that it names.
func ownsCopy(s *state.State, stored *policy.Policy) bool {
	return stored.MadeFor() != "" && (stored.MadeFor() == s.WorkloadUID || slices.ContainsFunc(twins(s), func(twin *corev1.Service) bool {
		return stored.Names(qualified(s, twin.Name))
	}))
}

// KeepPolicies keeps each twin's copies in step with the user's policies.
func KeepPolicies(s *state.State) (writes []write.Request) {
	var wanted []*policy.Policy
	for _, twin := range twins(s) {
		for _, c := range copiesFor(s, twin) {
			stored := c.Find(s.BackendPolicies)
			// Two copies that need one name would overwrite each other for ever.
			free := stored == nil || (ownsCopy(s, stored) && stored.DeletionTimestamp == nil && !slices.Contains(wanted, stored))
			if free && twin.DeletionTimestamp == nil {
				writes = append(writes, c.Write(stored, copyMetadata(s, c, twin))...)
			}
			wanted = append(wanted, stored)
		}
	}
	for _, stored := range s.BackendPolicies {
		// A twin that somebody deletes during a release is made again, and must not be without its policies for a moment.
		awaitsTwin := s.At().Active() && !slices.ContainsFunc(twins(s), func(twin *corev1.Service) bool { return stored.Names(qualified(s, twin.Name)) })
		if ownsCopy(s, stored) && stored.DeletionTimestamp == nil && !slices.Contains(wanted, stored) && !awaitsTwin {
			writes = append(writes, write.Delete(stored.Kind, stored, "delete a copy that is no longer needed"))
		}
	}
	return writes
}

// copyMetadata gives a copy the owner of its twin, which outlasts the twin's traffic. The Rollout would not, if it is deleted in the foreground.
func copyMetadata(s *state.State, c policy.Copy, twin *corev1.Service) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Labels:      labels.Merge(copyable(c.Original.Labels), labels.Set{v1alpha1.LabelWorkloadUID: string(s.WorkloadUID)}),
		Annotations: copyable(c.Original.Annotations),
	}
	// The garbage collector deletes an object whose owner is in another namespace.
	if c.Original.Namespace == twin.Namespace {
		meta.OwnerReferences = twin.OwnerReferences
	}
	return meta
}

// policyProblem checks that the policies of the user's Service can cover its twins, whether or not those exist yet.
func policyProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	service, home := qualified(s, string(t.Service)), s.Rollout.Namespace
	for _, original := range s.BackendPolicies {
		if original.MadeFor() != "" || !original.Names(service) {
			continue
		}
		if r := meshRoute(s, t); r != nil && original.ReplacesRoutes() {
			return stall.Problemf("RouteIgnored", "%s makes Linkerd ignore %s, so the canary would get no traffic. Move its routes, retries and timeouts to %[2]s, and delete the ServiceProfile",
				original.Title(home), r.Ref())
		}
		if original.LeavesOut(service, qualified(s, traffic.CanaryService(t))) {
			return stall.Problemf(reasonPolicyNotCopied, "%s lets its pods reach Service %s, but not the canary, and Sluice cannot copy a cluster-wide policy. "+
				"Add {k8sService: {serviceName: %s, namespace: %s}} to each toServices that names %[2]s", original.Title(home), t.Service, traffic.CanaryService(t), home)
		}
		if original.TrustsSystemCAs() && !original.Names(qualified(s, traffic.CanaryService(t))) && anyGateway(s, func(g profile.Profile) bool { return g.OneSystemCAPolicy }) {
			return stall.Problemf(reasonPolicyNotCopied, "%s cannot be copied for the canary: it has wellKnownCACertificates, and the gateway fails a rule whose backends have two such policies; add Service %s to its spec.targetRefs",
				original.Title(home), traffic.CanaryService(t))
		}
		for _, own := range s.BackendPolicies {
			if own.MadeFor() == "" && own.Names(qualified(s, traffic.CanaryService(t))) && own.HidesTLSOf(original) {
				return stall.Problemf(reasonPolicyNotCopied, "%s sets TLS for Service %s, but the canary gets its spec.trafficPolicy from %s, which sets no TLS; delete that rule, or give it the same TLS settings",
					original.Title(home), t.Service, own.Title(home))
			}
		}
	}
	copies := slices.Concat(policy.Copies(s.BackendPolicies, service, traffic.CanaryService(t)), policy.Copies(s.BackendPolicies, service, Witness(t)))
	for _, twin := range twins(s) {
		copies = append(copies, copiesFor(s, twin)...)
	}
	for i, c := range copies {
		taken := c.Find(s.BackendPolicies)
		if taken != nil && (taken.MadeFor() == "" || (!ownsCopy(s, taken) && !taken.Names(c.Twin))) {
			return stall.Problemf(reasonPolicyNotCopied, "%s cannot be copied for Service %s, because %s has the name that its copy needs; rename one of the two",
				c.Original.Title(home), c.Twin.Name, taken.Title(home))
		}
		if j := slices.IndexFunc(copies[:i], c.Collides); j >= 0 {
			return stall.Problemf(reasonPolicyNotCopied, "%s and %s would both have a copy named %s; rename one of the two", c.Original.Title(home), copies[j].Original.Title(home), c.Name)
		}
	}
	return nil
}

// meshRoute returns a listed route whose parent is the Service itself, if there is one.
func meshRoute(s *state.State, t *v1alpha1.Traffic) *route.Route {
	return list.Find(listedRoutes(s, t), func(r *route.Route) bool {
		return slices.ContainsFunc(r.Parents(r), func(parent route.Parent) bool {
			return parent.Kind.Name == write.Service.Name && parent.NamespacedName == qualified(s, string(t.Service))
		})
	})
}

// canaryCopies yields each stored copy for the canary, with its original.
func canaryCopies(s *state.State) iter.Seq2[*policy.Policy, *policy.Policy] {
	return func(yield func(stored, original *policy.Policy) bool) {
		t := s.Status.Release.Traffic
		if t == nil {
			return
		}
		for _, c := range policy.Copies(s.BackendPolicies, qualified(s, string(t.Service)), traffic.CanaryService(t)) {
			if stored := c.Find(s.BackendPolicies); stored != nil && !yield(stored, c.Original) {
				return
			}
		}
	}
}

// RefusedCopy finds a copy for the canary that a gateway refuses.
func RefusedCopy(s *state.State) *stall.Problem {
	for stored, original := range canaryCopies(s) {
		if words := stored.Refusal(original); words != "" {
			return stall.Problemf(reasonPolicyNotCopied, "The gateway accepts %s but refuses its copy for the canary, %s: %s. Correct that, or write a policy of your own for Service %s",
				original.Title(s.Rollout.Namespace), stored.Name, words, traffic.CanaryService(s.Status.Release.Traffic))
		}
	}
	return nil
}

// UnacceptedCopy names a copy for the canary that a gateway has not accepted, although it accepts the original.
func UnacceptedCopy(s *state.State) string {
	for stored, original := range canaryCopies(s) {
		if stored.Unanswered(original) || stored.Refusal(original) != "" {
			return stored.Title(s.Rollout.Namespace)
		}
	}
	return ""
}

// TerminatingCopy names a copy for the last release's canary that is still being deleted.
func TerminatingCopy(s *state.State) string {
	for stored := range canaryCopies(s) {
		if stored.DeletionTimestamp != nil {
			return stored.Title(s.Rollout.Namespace)
		}
	}
	return ""
}
