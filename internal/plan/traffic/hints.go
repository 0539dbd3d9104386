package traffic

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// A Hint is something that ties a Service to a Gateway: a name, an address or some labels. If a Service may front
// a Gateway, the two share a hint. So an index of hints finds either from the other, and Finder.MayFront then decides.
type Hint string

func nameHint(namespacedName string) Hint { return Hint("name " + namespacedName) }
func addressHint(address string) Hint     { return Hint("address " + address) }
func selectorHint(key, value string) Hint { return Hint("selects " + key + "=" + value) }

// searchHint returns the hint of a search, given the namespace and the labels to look for.
func searchHint(search profile.Search, namespace string, set labels.Set) Hint {
	if search.Anywhere {
		namespace = ""
	}
	return Hint("labels " + namespace + "/" + set.String())
}

// everySearch holds the searches of all profiles. The zero profile has all but the shared ones.
var everySearch = func() []profile.Search {
	searches := profile.Profile{}.Searches()
	for _, p := range profile.WithIngressNginx {
		searches = append(searches, slices.DeleteFunc(slices.Clone(p.Services), func(s profile.Search) bool { return !s.Shared })...)
	}
	return searches
}()

// ServiceHints returns the hints of a Service.
func ServiceHints(service *corev1.Service) []Hint {
	hints := []Hint{nameHint(service.Namespace + "/" + service.Name)}
	for _, address := range service.Spec.ClusterIPs {
		hints = append(hints, addressHint(address))
	}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		hints = append(hints, addressHint(ingress.IP), addressHint(ingress.Hostname))
	}
	for key, value := range service.Spec.Selector {
		hints = append(hints, selectorHint(key, value))
	}
	for _, search := range everySearch {
		own := labels.Set{}
		for key := range search.Labels {
			if value, has := service.Labels[key]; has {
				own[key] = value
			}
		}
		if len(own) == len(search.Labels) {
			hints = append(hints, searchHint(search, service.Namespace, own))
		}
	}
	return hints
}

// GatewayHints returns the hints that a Gateway has under any profile, for an index that does not know its class.
func GatewayHints(gateway *gatewayv1.Gateway) []Hint {
	hints := NewFinder(gateway, profile.Profile{}).Hints()
	for _, p := range profile.All {
		hints = append(hints, NewFinder(gateway, p).Hints()...)
	}
	slices.Sort(hints)
	return slices.Compact(hints)
}

// Hints returns the hints of the Finder's Gateway.
func (f Finder) Hints() (hints []Hint) {
	for _, name := range f.published {
		if name != "" {
			hints = append(hints, nameHint(name))
		}
	}
	if f.istio != nil && len(f.istio.Selector) > 0 {
		// A Service must have the whole selector, so one label is enough to look for.
		key := slices.Min(slices.Collect(maps.Keys(f.istio.Selector)))
		hints = append(hints, selectorHint(key, f.istio.Selector[key]))
	}
	for _, search := range f.searches {
		hints = append(hints, searchHint(search, f.gateway.Namespace, search.Labels))
	}
	for _, address := range f.gateway.Status.Addresses {
		hints = append(hints, addressHint(address.Value))
		// The address may be a Service's DNS name: NAME.NAMESPACE.svc, with or without the cluster's domain.
		if parts := strings.Split(address.Value, "."); len(parts) >= 3 && parts[2] == "svc" {
			hints = append(hints, nameHint(parts[1]+"/"+parts[0]))
		}
	}
	return hints
}
