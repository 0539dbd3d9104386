package gateways

import (
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const (
	accepted         = gatewayv1.RouteConditionAccepted
	resolvedRefs     = gatewayv1.RouteConditionResolvedRefs
	partiallyInvalid = gatewayv1.RouteConditionPartiallyInvalid

	nameLabel   = "gateway.networking.k8s.io/gateway-name: " + GatewayName
	classLabel  = "gateway.networking.k8s.io/gateway-class-name: $CLASS"
	healthDelay = 1500 * time.Millisecond
)

// Products are all the stand-ins.
var Products = []Product{EnvoyGateway, Istio, NGINX, KongIngress, KongOperator, Kgateway, Contour, Cilium, Linkerd, AWS, GKE, Unknown}

// onEnvoy adds the answers that Envoy gives by itself.
func onEnvoy(p Product) Product {
	p.notFound, p.unresolved, p.noEndpoints, p.translatesErrors = answer{404, ""}, answer{500, ""}, answer{503, "no healthy upstream"}, true
	return p
}

// EnvoyGateway follows internal/gatewayapi/route.go and validate.go of envoyproxy/gateway.
var EnvoyGateway = onEnvoy(Product{
	Name: "envoy-gateway", Controller: "gateway.envoyproxy.io/gatewayclass-controller",
	services: []service{
		{name: "envoy-edge-5391c79d", system: true, portName: "http", labels: "{app.kubernetes.io/name: envoy, app.kubernetes.io/component: proxy, " +
			"app.kubernetes.io/managed-by: envoy-gateway, gateway.envoyproxy.io/owning-gateway-name: edge, gateway.envoyproxy.io/owning-gateway-namespace: $NS}"},
		{name: "envoy-gateway", system: true, behind: controlPlane, portName: "grpc", port: 18000, labels: "{control-plane: envoy-gateway}"},
	},
	badMatch: refusal{dropRule, partiallyInvalid, "UnsupportedValue"},
	refusals: map[string]refusal{
		"backend RequestMirror":   {failBackend, resolvedRefs, "UnsupportedRefValue"},
		"backend RequestRedirect": {failBackend, resolvedRefs, "UnsupportedRefValue"},
	},
})

// Istio follows pilot/pkg/config/kube/gateway of istio/istio, in a mesh whose defaultServiceExportTo is ".".
var Istio = onEnvoy(Product{
	Name: "istio", Controller: "istio.io/gateway-controller", sharedGateway: true,
	services: []service{
		{name: "edge-istio", portName: "http", bindsListenerPort: true, labels: "{" + nameLabel + ", " + classLabel + ", gateway.istio.io/managed: istio.io-gateway-controller}"},
		{name: "istiod", system: true, behind: controlPlane, portName: "https-dns", port: 15012, labels: "{app: istiod, istio: pilot}"},
	},
	exportAnnotation: "networking.istio.io/exportTo", grpcNeedsAppProtocol: true,
	badMatch: refusal{dropRoute, resolvedRefs, "InvalidConfiguration"},
	refusals: map[string]refusal{
		"ExtensionRef":                   {dropRoute, resolvedRefs, "InvalidFilter"},
		anyBackendFilter:                 {dropRoute, resolvedRefs, "InvalidFilter"},
		"backend RequestHeaderModifier":  {},
		"backend ResponseHeaderModifier": {},
	},
})

// NGINX follows internal/controller/state/graph and nginx/config of nginx/nginx-gateway-fabric.
var NGINX = Product{
	Name: "nginx", Controller: "gateway.nginx.org/nginx-gateway-controller",
	services: []service{
		{name: "edge-nginx", portName: "port-http", bindsListenerPort: true, labels: "{" + nameLabel + ", app.kubernetes.io/name: edge-nginx}"},
		{name: "nginx-gateway", system: true, behind: controlPlane, portName: "agent-grpc", port: 443, labels: "{app.kubernetes.io/name: nginx-gateway}"},
	},
	notFound: page(404, "404 Not Found"), unresolved: page(500, "500 Internal Server Error"), noEndpoints: page(503, "503 Service Temporarily Unavailable"),
	weighing: byPercent,
	badMatch: refusal{dropRule, partiallyInvalid, "UnsupportedValue"},
	refusals: map[string]refusal{
		partialMethod:    {dropRule, partiallyInvalid, "UnsupportedValue"},
		anyBackendFilter: {failBackend, resolvedRefs, "UnsupportedValue"},
	},
}

func page(status int, title string) answer {
	return answer{status, "<html><head><title>" + title + "</title></head><body><h1>" + title + "</h1></body></html>"}
}

// onKong follows internal/dataplane/translator of Kong/kubernetes-ingress-controller, which Kong Operator has a copy of.
// It is Kong without its admission webhook, and without a database, so that one bad entity fails the whole configuration.
func onKong(p Product) Product {
	p.notFound = answer{404, `{"message":"no Route matched with those values"}`}
	p.unresolved = answer{500, `{"message":"no existing backendRef provided"}`}
	p.noEndpoints = answer{503, `{"message":"failure to get a peer from the ring-balancer"}`}
	p.translatesErrors, p.skipsUnresolved, p.sameAnnotations = true, true, "konghq.com/"
	// The limit is in kong/db/schema/entities/targets.lua of Kong/kong.
	p.weighing, p.maxWeight = byPod, 65535
	p.badMatch = refusal{dropRoute, "Programmed", "TranslationError"}
	p.refusals = map[string]refusal{
		mixedAnnotations:          {effect: dropRule},
		heavyWeight:               {effect: freezeGateway},
		anyBackendFilter:          {effect: ignoreFilter},
		"GRPCRoute " + anyFilter:  {effect: ignoreFilter},
		"HTTPRoute RequestMirror": p.badMatch,
		"HTTPRoute CORS":          p.badMatch,
	}
	return p
}

// KongIngress is Kong's ingress controller, whose Gateway stands for proxies that were installed beforehand.
var KongIngress = onKong(Product{
	Name: "kong-ingress", Controller: "konghq.com/kic-gateway-controller", publishes: true,
	services: []service{
		{name: "kong-proxy", system: true, portName: "proxy"},
		{name: "kong-admin", system: true, portName: "admin", port: 8444, headless: true},
		{name: "kong-validation-webhook", system: true, behind: controlPlane, portName: "webhook", port: 443},
	},
})

// KongOperator follows controller/gateway of Kong/kong-operator.
var KongOperator = onKong(Product{
	Name: "kong-operator", Controller: "konghq.com/gateway-operator",
	services: []service{
		{name: "dataplane-ingress-edge-x7k2p", portName: "http", labels: "{" + nameLabel + ", app: edge-x7k2p, gateway-operator.konghq.com/dataplane-service-type: ingress}"},
		{name: "dataplane-admin-edge-x7k2p", portName: "admin", port: 8444, headless: true, labels: "{app: edge-x7k2p, gateway-operator.konghq.com/dataplane-service-type: admin}"},
	},
})

// Kgateway follows pkg/kgateway/translator/irtranslator/route.go and pkg/krtcollections/grpc_route.go of kgateway-dev/kgateway.
var Kgateway = onEnvoy(Product{
	Name: "kgateway", Controller: "kgateway.dev/kgateway",
	services: []service{
		{name: "edge", portName: "listener-http", bindsListenerPort: true, labels: "{" + nameLabel + ", " + classLabel + ", app.kubernetes.io/managed-by: kgateway}"},
		{name: "kgateway", system: true, behind: controlPlane, portName: "grpc-xds", port: 9977, labels: "{app.kubernetes.io/name: kgateway}"},
	},
	grpcNeedsAppProtocol: true,
	badMatch:             refusal{dropRule, accepted, "RouteRuleDropped"},
	refusals: map[string]refusal{
		"GRPCRoute " + noBackend:        {failRule, accepted, "RouteRuleReplaced"},
		"GRPCRoute " + anyBackendFilter: {effect: ignoreFilter},
	},
})

// Contour follows internal/dag/gatewayapi_processor.go and internal/provisioner of projectcontour/contour.
var Contour = onEnvoy(Product{
	Name: "contour", Controller: "projectcontour.io/gateway-controller",
	services: []service{
		{name: "envoy-edge", portName: "http", labels: "{" + nameLabel + ", projectcontour.io/owning-gateway-name: edge}"},
		{name: "contour-edge", behind: controlPlane, portName: "xds", port: 8001, labels: "{" + nameLabel + ", projectcontour.io/owning-gateway-name: edge}"},
	},
	skipsUnresolved: true, h2cAnnotation: "projectcontour.io/upstream-protocol.h2c",
	badMatch: refusal{dropRule, accepted, "UnsupportedValue"},
	refusals: map[string]refusal{
		"GRPCRoute " + noBackend:         {dropRule, resolvedRefs, "Degraded"},
		partialMethod:                    {dropRule, accepted, "InvalidMethodMatch"},
		"ExtensionRef":                   {ignoreFilter, accepted, "UnsupportedValue"},
		"CORS":                           {ignoreFilter, accepted, "UnsupportedValue"},
		anyBackendFilter:                 {ignoreFilter, accepted, "UnsupportedValue"},
		"backend RequestHeaderModifier":  {},
		"backend ResponseHeaderModifier": {},
	},
})

// Cilium follows operator/pkg/model of cilium/cilium. Its proxies run on the nodes, behind no Service.
var Cilium = onEnvoy(Product{
	Name: "cilium", Controller: "io.cilium/gateway-controller",
	services:        []service{{name: "cilium-gateway-edge", behind: dummy, portName: "port-http", labels: "{" + nameLabel + ", io.cilium.gateway/owning-gateway: edge}"}},
	skipsUnresolved: true,
	badMatch:        refusal{effect: dropRule},
	refusals:        map[string]refusal{"GRPCRoute " + anyBackendFilter: {effect: ignoreFilter}},
})

// Linkerd follows policy-controller of linkerd/linkerd2, and linkerd/app/outbound of linkerd/linkerd2-proxy.
var Linkerd = Product{
	Name: "linkerd", Controller: "linkerd.io/policy-controller", Mesh: true,
	notFound: answer{404, ""}, unresolved: answer{500, ""}, noEndpoints: answer{504, ""}, translatesErrors: true,
	badMatch: refusal{effect: keepRoute},
	refusals: map[string]refusal{
		"RequestMirror": {effect: keepRoute}, "URLRewrite": {effect: keepRoute}, "ExtensionRef": {effect: keepRoute},
		"GRPCRoute ResponseHeaderModifier": {effect: ignoreFilter},
	},
}

// AWS follows pkg/gateway of kubernetes-sigs/aws-load-balancer-controller, for an ALB with the default instance targets.
// The controller accepts routes before it builds the load balancer, so most refusals do not show in their status.
var AWS = Product{
	Name: "aws", Controller: "gateway.k8s.aws/alb", GRPCNeedsTLS: true, HealthDelay: healthDelay,
	notFound: answer{404, ""}, unresolved: answer{500, ""}, noEndpoints: page(503, "503 Service Temporarily Unavailable"),
	skipsUnresolved: true, maxWeight: 999,
	badMatch: refusal{effect: freezeGateway},
	refusals: map[string]refusal{
		heavyWeight: {effect: haltGateway}, noNodePort: {effect: freezeGateway},
		anyFilter: {effect: freezeGateway}, "RequestRedirect": {}, "URLRewrite": {}, "ExtensionRef": {},
		anyBackendFilter: {effect: ignoreFilter},
	},
}

// GKE has a controller whose source is not public, so this one refuses only GRPCRoutes.
var GKE = Product{
	Name: "gke", Controller: "networking.gke.io/gateway", NoGRPCRoute: true, HealthDelay: healthDelay,
	notFound: answer{404, "fault filter abort"}, unresolved: answer{500, "fault filter abort"}, noEndpoints: answer{503, "no healthy upstream"},
	badMatch: refusal{effect: freezeGateway},
}

// Unknown is a gateway that nobody has heard of, and that follows the Gateway API's specification.
// Only its address in the Gateway's status leads to its Service.
var Unknown = Product{
	Name: "unknown", Controller: "example.net/gateway-controller",
	services: []service{{name: "front", system: true, portName: "web"}},
	notFound: answer{404, "no route"}, unresolved: answer{500, "no backend"}, noEndpoints: answer{503, "no endpoint"},
	badMatch: refusal{dropRule, partiallyInvalid, "UnsupportedValue"},
}
