package profile

import (
	"slices"
	"time"

	"sigs.k8s.io/gateway-api/pkg/features"

	"sluice.dev/sluice/api/v1alpha1"
)

const (
	mirror         = string(features.SupportHTTPRouteRequestMirror)
	mirrors        = string(features.SupportHTTPRouteRequestMultipleMirrors)
	percentMirror  = string(features.SupportHTTPRouteRequestPercentageMirror)
	backendHeaders = string(features.SupportHTTPRouteBackendRequestHeaderModification)
	queries        = string(features.SupportHTTPRouteQueryParamMatching)
)

// IstioController stands for Istio where no GatewayClass names it, as for a VirtualService.
const IstioController = "istio.io/gateway-controller"

// All are the gateways that Sluice knows. The table in docs/gateways.md names the versions that these facts come from.
var All = []Profile{
	{
		Name: "Traefik", Controllers: []string{"traefik.io/gateway-controller"},
		MaxWeight: AnyWeight,
		// It accepts a mirror, and then fails every request of that rule.
		Lacks:      []string{mirror},
		Services:   []Search{{Labels: map[string]string{"app.kubernetes.io/name": "traefik"}, Anywhere: true, Shared: true}},
		ErrorPages: []string{"Internal Server Error"},
		Metrics:    v1alpha1.ProxyMetrics{Format: v1alpha1.FormatTraefik, Port: 9100, Path: "/metrics"},
	},
	{
		Name: "Envoy Gateway", Controllers: []string{"gateway.envoyproxy.io/gatewayclass-controller"},
		MaxWeight: AnyWeight,
		Features:  []string{mirror, mirrors, percentMirror, backendHeaders, queries},
		Services: []Search{
			{Labels: map[string]string{"gateway.envoyproxy.io/owning-gateway-name": GatewayName, "gateway.envoyproxy.io/owning-gateway-namespace": GatewayNamespace}, Anywhere: true},
			// With mergeGateways, one set of proxies serves the whole class.
			{Labels: map[string]string{"gateway.envoyproxy.io/owning-gatewayclass": GatewayClass}, Anywhere: true},
		},
		Metrics: v1alpha1.ProxyMetrics{Format: v1alpha1.FormatEnvoyGateway, Port: 19001, Path: "/stats/prometheus"},
	},
	{
		Name: "Istio", Controllers: []string{IstioController, "istio.io/mesh-controller"},
		MaxWeight: AnyWeight,
		Features:  []string{mirror, mirrors, percentMirror, backendHeaders, queries},
		Metrics:   v1alpha1.ProxyMetrics{Format: v1alpha1.FormatIstio, Port: 15090, Path: "/stats/prometheus"},
	},
	{
		Name: "NGINX Gateway Fabric", Controllers: []string{"gateway.nginx.org/nginx-gateway-controller"},
		MaxWeight: AnyWeight, OneSystemCAPolicy: true,
		// A filter on a backend makes that backend's share fail.
		Lacks:      []string{backendHeaders},
		ErrorPages: []string{"<center>nginx"},
	},
	{
		Name: "Kong", Controllers: []string{"konghq.com/kic-gateway-controller", "konghq.com/gateway-operator"},
		MaxWeight: 65_535, DividesWeights: true, SameTimeouts: true,
		// It ignores every filter of a GRPCRoute.
		Lacks:       []string{mirror, backendHeaders, GRPCHeaders},
		PublishedIn: "konghq.com/publish-service",
		Drops:       []Drop{{"Programmed", []string{"TranslationError"}}},
		ErrorPages:  []string{"no existing backendRef provided", "An unexpected error occurred"},
	},
	{
		Name: "kgateway", Controllers: []string{"kgateway.dev/kgateway"},
		MaxWeight: AnyWeight,
		// It rejects a rule with no backend.
		GRPCProbe:  ResponseHeader,
		Drops:      []Drop{{"kgateway.dev/Programmed", []string{"RouteRuleDropped", "RouteRuleReplaced"}}},
		ErrorPages: []string{"invalid route configuration detected"},
	},
	{
		Name: "Contour", Controllers: []string{"projectcontour.io/gateway-controller"},
		MaxWeight: AnyWeight,
		// It ignores a mirror's percentage, and copies every request.
		Features: []string{mirror, mirrors, backendHeaders, queries}, Lacks: []string{percentMirror},
		// It skips a rule with no backend.
		GRPCProbe: ResponseHeader,
		Drops:     []Drop{{Type: "ValidMatches"}},
	},
	{
		Name: "Cilium", Controllers: []string{"io.cilium/gateway-controller"},
		MaxWeight: AnyWeight,
		// Its proxies run on the nodes. Its Service has one made-up endpoint, which must never be dialled.
		AddressOnly: true,
	},
	{
		Name: "Linkerd", Controllers: []string{"linkerd.io/policy-controller"},
		MaxWeight: AnyWeight,
		// With a mirror it stays Accepted, and goes on routing by the version before.
		Features: []string{backendHeaders}, Lacks: []string{mirror},
	},
	{
		Name: "AWS Load Balancer Controller", Controllers: []string{"gateway.k8s.aws/alb"},
		// A greater weight, one of these filters or a missing node port stops the whole load balancer from updating, and no route's status says so.
		MaxWeight: SafeWeight, MaxBackends: 5, NeedsNodePorts: true,
		Lacks:       []string{mirror, backendHeaders, HTTPHeaders, GRPCHeaders, LargeWeights},
		AddressOnly: true, Registers: albRegisters,
	},
	{
		Name: "GKE", Controllers: []string{"networking.gke.io/gateway"},
		Lacks:       []string{backendHeaders},
		AddressOnly: true, Registers: negRegisters,
	},
}

// APISIX is the profile of the instances that Sluice configures itself, whatever their GatewayClass.
var APISIX = Profile{Name: "APISIX", MaxWeight: AnyWeight, ErrorPages: []string{"<center>openresty"}}

// IngressNginx is the profile of the controller that serves Ingresses. Sluice looks for its pods only to read their counters.
var IngressNginx = Profile{
	Name:     "ingress-nginx",
	Services: []Search{{Labels: map[string]string{"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"}, Anywhere: true, Shared: true}},
	Metrics:  v1alpha1.ProxyMetrics{Format: v1alpha1.FormatIngressNginx, Port: 10254, Path: "/metrics"},
}

// WithIngressNginx are all profiles whose proxies Sluice may look for.
var WithIngressNginx = append(slices.Clone(All), IngressNginx)

// How long load balancers get to find a new pod healthy. Each is the default health check's time, with room for the registration itself.
const (
	albRegisters = time.Minute
	nlbRegisters = 3 * time.Minute
	negRegisters = 90 * time.Second
)

// balancers are the annotations of a Service or an Ingress which show that a load balancer registers the pods itself.
// An empty value stands for any.
var balancers = []struct {
	key, value string
	registers  time.Duration
}{
	{"alb.ingress.kubernetes.io/target-type", "ip", albRegisters},
	{"alb.ingress.kubernetes.io/scheme", "", albRegisters},
	{"service.beta.kubernetes.io/aws-load-balancer-nlb-target-type", "ip", nlbRegisters},
	{"service.beta.kubernetes.io/aws-load-balancer-type", "nlb-ip", nlbRegisters},
	{"cloud.google.com/neg-status", "", negRegisters},
}

// balancerClasses are the same for the name of an Ingress's class, and for a Service's spec.loadBalancerClass.
var balancerClasses = map[string]time.Duration{"alb": albRegisters, "eks.amazonaws.com/nlb": nlbRegisters}

// Registers returns how long the load balancer of a Service or an Ingress takes to find a new pod healthy, or 0 if there is no sign of one.
func Registers(annotations map[string]string, class string) time.Duration {
	longest := balancerClasses[class]
	for _, sign := range balancers {
		if value, found := annotations[sign.key]; found && (sign.value == "" || value == sign.value) {
			longest = max(longest, sign.registers)
		}
	}
	return longest
}
