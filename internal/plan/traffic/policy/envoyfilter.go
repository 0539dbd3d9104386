package policy

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Envoy has separate clusters for a Service and its twin, so a patch of the one's clusters misses the other's.
// An EnvoyFilter's other patches apply to listeners and routes, which the two share. A copy would apply those twice.

const configPatches = "configPatches"

// A clusterMatch is the field in which a patch names a Service's clusters.
type clusterMatch struct {
	service types.NamespacedName
	cluster fields
	field   string
	// prefix is what comes before the host in a cluster's name, such as "outbound|80||".
	prefix string
}

func clusterMatchOf(patch fields) (clusterMatch, bool) {
	match := clusterMatch{cluster: route.Map(patch, "match", "cluster"), field: "service"}
	// Istio ignores the service if there is a name.
	if route.String(match.cluster, "name") != "" {
		match.field = "name"
	}
	value := route.String(match.cluster, match.field)
	match.prefix = value[:strings.LastIndex(value, "|")+1]
	var named bool
	match.service, named = serviceOfFullHost(strings.TrimPrefix(value, match.prefix))
	// Istio adds a cluster whatever the patch matches, and Envoy refuses two of one name.
	adds := route.String(route.Map(patch, "patch"), "operation") == "ADD"
	return match, named && !adds && route.String(patch, "applyTo") == "CLUSTER"
}

func patchedServices(spec fields) (services []types.NamespacedName) {
	for _, patch := range route.List(spec, configPatches) {
		if match, ok := clusterMatchOf(patch); ok && !slices.Contains(services, match.service) {
			services = append(services, match.service)
		}
	}
	return services
}

// filterFor reduces an EnvoyFilter's spec to its patches of a Service's clusters, and points those at a twin.
func filterFor(spec fields, service types.NamespacedName, twin string) fields {
	var patches []fields
	for _, patch := range route.List(spec, configPatches) {
		if match, ok := clusterMatchOf(patch); ok && match.service == service {
			domain := strings.TrimPrefix(route.String(match.cluster, match.field), match.prefix+service.Name)
			match.cluster[match.field] = match.prefix + twin + domain
			patches = append(patches, patch)
		}
	}
	route.SetList(spec, configPatches, patches)
	return spec
}
