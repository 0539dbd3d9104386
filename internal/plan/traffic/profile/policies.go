package profile

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/plan/write"
)

// Attachment is the way in which a policy names its Service.
type Attachment int

// The values of Attachment.
const (
	// ByReference is a reference, or a list of them, in spec.targetRefs, spec.targetRef or spec.targetReference.
	ByReference Attachment = iota
	// ByHost is the Service's host name in spec.host.
	ByHost
	// ByName is the Service's full host name as the policy's own name.
	ByName
	// ByCluster is the Service's full host name in a patch of Envoy's clusters, in spec.configPatches.
	ByCluster
	// ByEgress is an entry of toServices in an egress rule, in spec or in specs.
	ByEgress
)

// PolicyKind is a kind of object that configures how proxies treat one backend Service.
type PolicyKind struct {
	Group, Resource, Name string
	// Versions are in order of preference. Sluice uses the first that the cluster serves.
	Versions   []string
	Attachment Attachment
	// Additive is true if all policies of the kind on one Service apply together. Otherwise the oldest wins.
	Additive bool
	// Omit lists the fields of the spec that a copy must not have, as paths with dots. A path leads through every item of a list.
	Omit []string
	// ReplacesRoutes names the fields of the spec with which the policy makes a mesh ignore
	// the routes whose parent is its Service. No copy helps with that, so such a kind is only read.
	ReplacesRoutes []string
	// ClusterWide is true for a kind that has no namespace. Such a kind is only read, because
	// the right to write it would reach beyond the namespaces that the worker works in.
	ClusterWide bool
}

// ReadOnly reports whether Sluice makes no copies of the kind.
func (k *PolicyKind) ReadOnly() bool { return k.ClusterWide || len(k.ReplacesRoutes) > 0 }

// At returns the kind in one of its versions.
func (k *PolicyKind) At(version string) write.Kind {
	return write.Kind{GroupVersionResource: schema.GroupVersionResource{Group: k.Group, Version: version, Resource: k.Resource}, Name: k.Name}
}

// PolicyKinds are the kinds that name a backend Service. The chart's roles list the same ones.
var PolicyKinds = []*PolicyKind{
	// Gateway API 1.3 and earlier serve only v1alpha3.
	{Group: "gateway.networking.k8s.io", Resource: "backendtlspolicies", Name: "BackendTLSPolicy", Versions: []string{"v1", "v1alpha3"}},
	{Group: "gateway.networking.x-k8s.io", Resource: "xbackendtrafficpolicies", Name: "XBackendTrafficPolicy", Versions: []string{"v1alpha1"}},

	{Group: "networking.gke.io", Resource: "gcpbackendpolicies", Name: "GCPBackendPolicy", Versions: []string{"v1"}},
	{Group: "networking.gke.io", Resource: "healthcheckpolicies", Name: "HealthCheckPolicy", Versions: []string{"v1"}},
	{Group: "networking.gke.io", Resource: "gcpsessionaffinitypolicies", Name: "GCPSessionAffinityPolicy", Versions: []string{"v1"}},
	{Group: "networking.gke.io", Resource: "gcptrafficdistributionpolicies", Name: "GCPTrafficDistributionPolicy", Versions: []string{"v1"}},
	{Group: "networking.gke.io", Resource: "gcpclienttlspolicies", Name: "GCPClientTLSPolicy", Versions: []string{"v1"}},

	{
		Group: "gateway.k8s.aws", Resource: "targetgroupconfigurations", Name: "TargetGroupConfiguration", Versions: []string{"v1", "v1beta1"},
		// Two target groups cannot have one name. Without the field, the controller generates one.
		Omit: []string{"defaultConfiguration.targetGroupName", "routeConfigurations.targetGroupProps.targetGroupName"},
	},
	{
		Group: "gateway.kgateway.dev", Resource: "backendconfigpolicies", Name: "BackendConfigPolicy", Versions: []string{"v1alpha1"}, Additive: true,
		// The original goes on covering whatever it selects by label.
		Omit: []string{"targetSelectors"},
	},
	{Group: "gateway.nginx.org", Resource: "upstreamsettingspolicies", Name: "UpstreamSettingsPolicy", Versions: []string{"v1alpha1"}, Additive: true},

	{Group: write.DestinationRule.Group, Resource: write.DestinationRule.Resource, Name: write.DestinationRule.Name, Versions: []string{write.DestinationRule.Version}, Attachment: ByHost},
	{Group: write.DestinationRule.Group, Resource: "envoyfilters", Name: "EnvoyFilter", Versions: []string{"v1alpha3"}, Attachment: ByCluster, Additive: true},
	// A waypoint applies these to the requests for a Service that they name.
	{Group: "security.istio.io", Resource: "authorizationpolicies", Name: "AuthorizationPolicy", Versions: []string{"v1"}, Additive: true},
	{Group: "security.istio.io", Resource: "requestauthentications", Name: "RequestAuthentication", Versions: []string{"v1"}, Additive: true},
	{Group: "extensions.istio.io", Resource: "wasmplugins", Name: "WasmPlugin", Versions: []string{"v1alpha1"}, Additive: true},
	{Group: "extensions.istio.io", Resource: "trafficextensions", Name: "TrafficExtension", Versions: []string{"v1alpha1"}, Additive: true},
	{Group: "telemetry.istio.io", Resource: "telemetries", Name: "Telemetry", Versions: []string{"v1"}},

	{Group: "cilium.io", Resource: "ciliumnetworkpolicies", Name: "CiliumNetworkPolicy", Versions: []string{"v2"}, Attachment: ByEgress, Additive: true},
	{
		Group: "cilium.io", Resource: "ciliumclusterwidenetworkpolicies", Name: "CiliumClusterwideNetworkPolicy", Versions: []string{"v2"},
		Attachment: ByEgress, ClusterWide: true,
	},

	{
		Group: "linkerd.io", Resource: "serviceprofiles", Name: "ServiceProfile", Versions: []string{"v1alpha2"}, Attachment: ByName,
		ReplacesRoutes: []string{"routes", "dstOverrides"},
	},
}
