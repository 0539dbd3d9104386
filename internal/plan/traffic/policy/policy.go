// Package policy reads the objects that configure how proxies treat one Service,
// and works out the copies of them that a twin of that Service needs.
//
// Specs stay unstructured, so fields newer than this program reach the copy too.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

type fields = route.Fields

// referenceFields are the fields of a spec that may hold a reference, or a list of them.
var referenceFields = []string{"targetRefs", "targetRef", "targetReference"}

// Policy is a view of an object of one of profile.PolicyKinds.
type Policy struct {
	metav1.ObjectMeta
	// Kind has the version in which the object was read.
	Kind write.Kind
	// Services are those that it names. One with no namespace stands for that name in every namespace.
	Services []types.NamespacedName

	traits *profile.PolicyKind
	// spec is the object's spec. For a Cilium policy it holds both spec and specs.
	spec       fields
	conditions []condition
}

// Decoder returns the function that makes views of one version of a kind.
func Decoder(traits *profile.PolicyKind, version string) func(map[string]any) (*Policy, error) {
	return func(object map[string]any) (*Policy, error) {
		p := &Policy{Kind: traits.At(version), traits: traits, spec: route.Map(object, "spec")}
		if traits.Attachment == profile.ByEgress {
			p.spec = maps.Clone(object)
			maps.DeleteFunc(p.spec, func(field string, _ any) bool { return !slices.Contains(ruleFields, field) })
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(route.Map(object, "metadata"), &p.ObjectMeta); err != nil {
			return nil, fmt.Errorf("decode the metadata: %w", err)
		}
		p.Services = p.services()
		if len(p.Services) == 0 && !p.IsWildcard() && p.MadeFor() == "" && p.GuardedFor() == "" {
			// Only the name of such a policy can matter. Its spec is dropped to save memory, because a cluster may have thousands.
			p.spec = nil
			return p, nil
		}
		p.conditions = conditionsOf(route.Map(object, "status"), p.Generation)
		return p, nil
	}
}

func (p *Policy) services() (services []types.NamespacedName) {
	switch p.traits.Attachment {
	case profile.ByHost:
		if service, ok := ServiceOfHost(route.String(p.spec, "host"), p.Namespace); ok {
			services = append(services, service)
		}
	case profile.ByName:
		if service, ok := serviceOfFullHost(p.Name); ok {
			services = append(services, service)
		}
	case profile.ByCluster:
		return patchedServices(p.spec)
	case profile.ByEgress:
		return allowedServices(p.spec)
	case profile.ByReference:
		for _, field := range referenceFields {
			for _, ref := range references(p.spec, field) {
				if service, ok := p.serviceOf(ref); ok && !slices.Contains(services, service) {
					services = append(services, service)
				}
			}
		}
	}
	return services
}

// ServiceOfHost reads a host as Istio does: a short name is of the given namespace, and any other must be in full.
func ServiceOfHost(host, namespace string) (types.NamespacedName, bool) {
	labels := strings.Split(host, ".")
	named := labels[0] != "" && !strings.HasPrefix(host, "*")
	if len(labels) == 1 {
		return types.NamespacedName{Namespace: namespace, Name: host}, named
	}
	return types.NamespacedName{Namespace: labels[1], Name: labels[0]}, named && len(labels) > 3 && labels[2] == "svc"
}

func serviceOfFullHost(host string) (types.NamespacedName, bool) {
	service, ok := ServiceOfHost(host, "")
	return service, ok && service.Namespace != ""
}

// references returns what a field holds, whether that is one reference or a list.
func references(spec fields, field string) []fields {
	if one := route.Map(spec, field); one != nil {
		return []fields{one}
	}
	return route.List(spec, field)
}

// serviceOf returns the Service that a reference names. AWS lets the kind be left out, and some call the core group "core".
func (p *Policy) serviceOf(ref fields) (types.NamespacedName, bool) {
	service := types.NamespacedName{Namespace: cmp.Or(route.String(ref, "namespace"), p.Namespace), Name: route.String(ref, "name")}
	return service, service.Name != "" && cmp.Or(route.String(ref, "kind"), "Service") == "Service" && cmp.Or(route.String(ref, "group"), "core") == "core"
}

// Names reports whether the policy names a Service.
func (p *Policy) Names(service types.NamespacedName) bool { return includes(p.Services, service) }

func includes(named []types.NamespacedName, service types.NamespacedName) bool {
	return slices.Contains(named, service) || slices.Contains(named, types.NamespacedName{Name: service.Name})
}

// MadeFor is the UID of the Deployment for which Sluice has made the policy, if it is a copy.
func (p *Policy) MadeFor() types.UID { return types.UID(p.Labels[v1alpha1.LabelWorkloadUID]) }

// ReplacesRoutes reports whether the policy makes a mesh ignore the routes whose parent is its Service.
func (p *Policy) ReplacesRoutes() bool {
	return slices.ContainsFunc(p.traits.ReplacesRoutes, func(field string) bool { return len(route.List(p.spec, field)) > 0 })
}

// TrustsSystemCAs reports whether the policy is a BackendTLSPolicy with well-known certificates.
func (p *Policy) TrustsSystemCAs() bool {
	return route.String(route.Map(p.spec, "validation"), "wellKnownCACertificates") != ""
}

// Title names the policy for a reader whose own objects are in some namespace.
func (p *Policy) Title(home string) string {
	if p.Namespace == home || p.traits.ClusterWide {
		return p.Kind.Name + " " + p.Name
	}
	return p.Kind.Name + " " + p.Namespace + "/" + p.Name
}

// byAge puts policies in the order in which gateways and Istio give them precedence.
func byAge(a, b *Policy) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
