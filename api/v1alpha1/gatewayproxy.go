package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GatewayProxy names the instances behind a Gateway, so that each can be asked
// to confirm a routing change. It is optional where the gateway labels its
// Service with the Gateway's name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Gateway",type=string,JSONPath=`.spec.gateway`
// +kubebuilder:printcolumn:name="Service",type=string,JSONPath=`.spec.instances.service.name`
// +kubebuilder:printcolumn:name="Addresses",type=string,JSONPath=`.spec.instances.addresses`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GatewayProxy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the Gateway and its instances.
	Spec GatewayProxySpec `json:"spec"`
}

// GatewayProxySpec names a Gateway and its instances.
type GatewayProxySpec struct {
	// Gateway is a Gateway in this namespace.
	Gateway ObjectName `json:"gateway"`
	// Instances are all the proxies that serve it.
	Instances Instances `json:"instances"`
}

// Instances lists proxies, by address or through their Service.
// +kubebuilder:validation:XValidation:rule="has(self.addresses) != has(self.service)",message="give either addresses or service"
type Instances struct {
	// Addresses are the proxies' own addresses, never a load balancer's. Each is
	// expected to answer until it is taken off this list.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	// +optional
	Addresses []Address `json:"addresses,omitempty"`
	// Service is the Service whose endpoints are the proxies.
	// +optional
	Service *ServiceRef `json:"service,omitempty"`
}

// Address is an IP address or a host name. It is dialled on each listener's
// port, unless it has a port of its own.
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
