package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GatewayProxy lists the proxy instances behind a Gateway, so that Sluice can ask each one to confirm a routing
// change. You do not need one if Sluice finds the instances by itself, as it does when the gateway labels its
// Service with the Gateway's name. With spec.apisix, it also makes Sluice the Gateway's controller.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Gateway",type=string,JSONPath=`.spec.gateway`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="DataPlaneAvailable")].status`
// +kubebuilder:printcolumn:name="Synced",type=string,JSONPath=`.status.conditions[?(@.type=="Synced")].status`
// +kubebuilder:printcolumn:name="Service",type=string,JSONPath=`.spec.instances.service.name`
// +kubebuilder:printcolumn:name="Addresses",type=string,JSONPath=`.spec.instances.addresses`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GatewayProxy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the Gateway and its instances.
	Spec GatewayProxySpec `json:"spec"`
	// Status is the result of the latest health check or push of the configuration.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status GatewayProxyStatus `json:"status,omitzero"`
}

// GatewayProxySpec names a Gateway and its instances.
type GatewayProxySpec struct {
	// Gateway is the name of a Gateway in this namespace.
	Gateway ObjectName `json:"gateway"`
	// Instances are all the proxies that serve the Gateway.
	Instances Instances `json:"instances"`
	// Metrics says where the judge reads each instance's counters. Without it, Sluice tries the gateway's default.
	// +optional
	Metrics ProxyMetrics `json:"metrics,omitzero"`
	// APISIX makes Sluice push the Gateway's HTTPRoutes to every instance through APISIX's Admin API. Each push
	// replaces the instance's whole configuration.
	// +optional
	APISIX *APISIX `json:"apisix,omitempty"`
}

// APISIX says how to reach the Admin API of instances in standalone mode.
type APISIX struct {
	// AdminPort is the Admin API's port on each instance.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:default=9180
	// +optional
	AdminPort int32 `json:"adminPort,omitempty"`
	// AdminKey names the Secret that contains the Admin API's key. The key's role must be allowed to write.
	AdminKey SecretKeyRef `json:"adminKey"`
	// TLS makes Sluice call the Admin API over HTTPS, even if it is empty ({}). Without it, Sluice uses plain HTTP.
	// +optional
	TLS *ClientTLS `json:"tls,omitempty"`
	// Prometheus turns APISIX's prometheus plugin on for every route, so that APISIX exports metrics of their requests.
	// The plugin must be enabled on each instance, as it is by default.
	// +optional
	Prometheus bool `json:"prometheus,omitempty"`
}

// SecretKeyRef names a value in a Secret of the same namespace.
type SecretKeyRef struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
	// Key is the key of the value in the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}

// ClientTLS says how to check a server's certificate.
type ClientTLS struct {
	// CA names the Secret with the certificate authorities to trust, in PEM format. By default the worker trusts
	// those of its own system.
	// +optional
	CA *SecretKeyRef `json:"ca,omitempty"`
	// ServerName is the name that the server's certificate must have. The default is the address that the worker
	// connects to.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`
	// InsecureSkipVerify accepts any certificate without verifying it.
	// +optional
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}

// GatewayProxyStatus is the result of the latest health check or push of the configuration.
type GatewayProxyStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Digest identifies the configuration that this status describes.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Instances has the result for each instance.
	// +listType=atomic
	// +optional
	Instances []InstanceStatus `json:"instances,omitempty"`
	// Conditions are DataPlaneAvailable and, for APISIX, Synced.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Availability returns the message of the condition DataPlaneAvailable.
func (s GatewayProxyStatus) Availability() string {
	if condition := meta.FindStatusCondition(s.Conditions, ConditionDataPlaneAvailable); condition != nil {
		return condition.Message
	}
	return ""
}

// InstanceStatus is one instance's result.
type InstanceStatus struct {
	// Name is the instance's pod or address.
	Name string `json:"name"`
	// Failure says why the instance is not available, or has not stored the configuration.
	// +optional
	Failure string `json:"failure,omitempty"`
	// Absent is true for a pod that is neither ready nor listening. Such a pod does not count as failed.
	// +optional
	Absent bool `json:"absent,omitempty"`
	// Version is the version of the push in which the instance stored the configuration.
	// +optional
	Version int64 `json:"version,omitempty"`
	// Live is true if the instance reported that all its NGINX workers had loaded that push.
	// +optional
	Live bool `json:"live,omitempty"`
	// Refused lists the UIDs of the routes that the instance refused in that push. If it refused more than the list
	// can hold, live is false.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Refused []string `json:"refused,omitempty"`
}

// Instances lists proxies, by address or through their Service.
// +kubebuilder:validation:XValidation:rule="has(self.addresses) != has(self.service)",message="give either addresses or service"
type Instances struct {
	// Addresses are the proxies' own addresses, never a load balancer's. Each is HOST or HOST:PORT. Sluice expects
	// an answer from each until you remove it from this list.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	// +optional
	Addresses []Address `json:"addresses,omitempty"`
	// Service is the Service whose endpoints are the proxies.
	// +optional
	Service *ServiceRef `json:"service,omitempty"`
}

// Address is an IP address or a host name. The worker connects to it on each listener's port, unless the address
// includes a port.
// +kubebuilder:validation:MaxLength=259
// +kubebuilder:validation:XValidation:rule="isIP(self) || self.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?|[[][0-9a-fA-F:]+[]])(:[1-9][0-9]{0,4})?$')",message="must be an IP address or a host name, with or without a port, and with no scheme or path"
type Address string

// ServiceRef names a Service.
type ServiceRef struct {
	// Name is the Service's name.
	Name ObjectName `json:"name"`
	// Namespace is the Service's namespace. The default is the GatewayProxy's.
	// +optional
	Namespace ObjectName `json:"namespace,omitempty"`
}

// GatewayProxyList is a list of GatewayProxies.
// +kubebuilder:object:root=true
type GatewayProxyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GatewayProxy `json:"items"`
}
