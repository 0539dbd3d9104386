package write

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/api/v1alpha1"
)

const (
	gatewayGroup = "gateway.networking.k8s.io"
	istioGroup   = "networking.istio.io"
)

// The kinds that Sluice reads or writes.
var (
	Rollout          = ownKind("rollouts", "Rollout")
	TrafficRouting   = ownKind("trafficroutings", "TrafficRouting")
	Component        = ownKind("components", "Component")
	GatewayProxy     = ownKind("gatewayproxies", "GatewayProxy")
	AnalysisTemplate = ownKind("analysistemplates", "AnalysisTemplate")
	Fleet            = ownKind("fleets", "Fleet")
	ReleasePolicy    = ownKind("releasepolicies", "ReleasePolicy")
	Dataplane        = ownKind("dataplanes", "Dataplane")
	ZoneIngress      = ownKind("zoneingresses", "ZoneIngress")
	ZoneEgress       = ownKind("zoneegresses", "ZoneEgress")

	Deployment     = kind("apps", "v1", "deployments", "Deployment")
	StatefulSet    = kind("apps", "v1", "statefulsets", "StatefulSet")
	ReplicaSet     = kind("apps", "v1", "replicasets", "ReplicaSet")
	Revision       = kind("apps", "v1", "controllerrevisions", "ControllerRevision")
	Namespace      = kind("", "v1", "namespaces", "Namespace")
	Job            = kind("batch", "v1", "jobs", "Job")
	Node           = kind("", "v1", "nodes", "Node")
	Report         = kind("", "v1", "configmaps", "ConfigMap")
	Pod            = kind("", "v1", "pods", "Pod")
	Quota          = kind("", "v1", "resourcequotas", "ResourceQuota")
	Service        = kind("", "v1", "services", "Service")
	EndpointSlice  = kind("discovery.k8s.io", "v1", "endpointslices", "EndpointSlice")
	Autoscaler     = kind("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")
	Budget         = kind("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")
	Ingress        = kind("networking.k8s.io", "v1", "ingresses", "Ingress")
	ServiceCIDR    = kind("networking.k8s.io", "v1", "servicecidrs", "ServiceCIDR")
	IngressClass   = kind("networking.k8s.io", "v1", "ingressclasses", "IngressClass")
	GatewayClass   = kind(gatewayGroup, "v1", "gatewayclasses", "GatewayClass")
	Gateway        = kind(gatewayGroup, "v1", "gateways", "Gateway")
	HTTPRoute      = kind(gatewayGroup, "v1", "httproutes", "HTTPRoute")
	GRPCRoute      = kind(gatewayGroup, "v1", "grpcroutes", "GRPCRoute")
	ReferenceGrant = kind(gatewayGroup, "v1beta1", "referencegrants", "ReferenceGrant")
	ServiceMonitor = kind("monitoring.coreos.com", "v1", "servicemonitors", "ServiceMonitor")

	ConfigMap = metadataOf(Report)
	Secret    = metadataOf(kind("", "v1", "secrets", "Secret"))

	// Istio serves v1 only from 1.22 on.
	VirtualService  = kind(istioGroup, "v1beta1", "virtualservices", "VirtualService")
	DestinationRule = kind(istioGroup, "v1beta1", "destinationrules", "DestinationRule")
	IstioGateway    = kind(istioGroup, "v1beta1", "gateways", "Gateway")
)

// ReportedVirtualService is a VirtualService as a subject of reports.
var ReportedVirtualService = kind(istioGroup, "v1alpha3", "virtualservices", "VirtualService")

// IstioKinds are those that Istio's reports speak of, in versions that every Istio with reports serves.
var IstioKinds = []Kind{
	ReportedVirtualService,
	kind(istioGroup, "v1alpha3", "destinationrules", "DestinationRule"),
	kind(istioGroup, "v1alpha3", "envoyfilters", "EnvoyFilter"),
	kind(istioGroup, "v1alpha3", "gateways", "Gateway"),
	kind(istioGroup, "v1alpha3", "serviceentries", "ServiceEntry"),
	kind(istioGroup, "v1alpha3", "sidecars", "Sidecar"),
	kind(istioGroup, "v1alpha3", "workloadentries", "WorkloadEntry"),
	kind(istioGroup, "v1alpha3", "workloadgroups", "WorkloadGroup"),
	kind(istioGroup, "v1beta1", "proxyconfigs", "ProxyConfig"),
	kind("security.istio.io", "v1beta1", "authorizationpolicies", "AuthorizationPolicy"),
	kind("security.istio.io", "v1beta1", "peerauthentications", "PeerAuthentication"),
	kind("security.istio.io", "v1beta1", "requestauthentications", "RequestAuthentication"),
	kind("telemetry.istio.io", "v1alpha1", "telemetries", "Telemetry"),
	kind("extensions.istio.io", "v1alpha1", "wasmplugins", "WasmPlugin"),
}

func kind(group, version, resource, name string) Kind {
	return Kind{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: version, Resource: resource}, Name: name}
}

func ownKind(resource, name string) Kind {
	return kind(v1alpha1.GroupVersion.Group, v1alpha1.GroupVersion.Version, resource, name)
}

func metadataOf(kind Kind) Kind {
	kind.MetadataOnly = true
	return kind
}
