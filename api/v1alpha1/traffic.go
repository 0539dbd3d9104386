package v1alpha1

import (
	"path"
	"slices"
)

// Traffic is a Service and the routes that lead to it.
type Traffic struct {
	// Service is the Service in front of the workload's pods.
	Service ObjectName `json:"service"`
	// Routes are the routes that send requests to the Service. Sluice splits each of them during a release. No two
	// may have the same kind and name.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	Routes []RouteRef `json:"routes"`
}

func (t *Traffic) normalize(namespace string) {
	for i, ref := range t.Routes {
		if ref.Namespace == namespace {
			t.Routes[i].Namespace = ""
		}
	}
}

// RouteKind is a kind of route that Sluice can split.
// +kubebuilder:validation:Enum=HTTPRoute;GRPCRoute;VirtualService;Ingress;Mesh
type RouteKind string

// The values of RouteKind.
const (
	KindHTTPRoute      RouteKind = "HTTPRoute"
	KindGRPCRoute      RouteKind = "GRPCRoute"
	KindVirtualService RouteKind = "VirtualService"
	KindIngress        RouteKind = "Ingress"
	KindMesh           RouteKind = "Mesh"
)

// RouteRef names a route.
// +kubebuilder:validation:XValidation:rule="!has(self.__namespace__) || !(self.kind in ['Ingress', 'Mesh'])",message="an Ingress or a mesh cannot be in another namespace; leave namespace out"
type RouteRef struct {
	// Kind is the route's kind.
	// +kubebuilder:default=HTTPRoute
	// +optional
	Kind RouteKind `json:"kind,omitempty"`
	// Name is the route's name. Kind Mesh stands for the gRPC clients of Sluice's xDS server, and its name is the
	// name of their mesh, such as default.
	Name ObjectName `json:"name"`
	// Namespace is the route's namespace, if it differs from this object's. The route's annotation
	// sluice.dev/allowed-namespaces must then list this object's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

func (r RouteRef) String() string {
	return string(r.Kind) + " " + path.Join(r.Namespace, string(r.Name))
}

// Strategy says which of a Service's requests go to its canary.
type Strategy struct {
	// Weight is the percentage of requests that the canary gets, apart from those that a match sends to it.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Weight int32 `json:"weight"`
	// Matches choose requests for the canary. A request that fits any one of them goes to the canary, whatever the
	// weight.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Matches []Match `json:"matches,omitempty"`
	// RequestHeaderModifier changes the headers of the requests that go to the canary.
	// +optional
	RequestHeaderModifier HeaderModifier `json:"requestHeaderModifier,omitzero"`
}

// Match chooses requests. A request must meet all of its conditions.
// +kubebuilder:validation:MinProperties=1
type Match struct {
	// Headers are the headers, or the gRPC metadata, that the request must have.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []ValueMatch `json:"headers,omitempty"`
	// Cookies are cookies that the request must have.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	// +listType=map
	// +listMapKey=name
	// +optional
	Cookies []NamedValue `json:"cookies,omitempty"`
	// QueryParams are the query parameters that the request must have.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	QueryParams []ValueMatch `json:"queryParams,omitempty"`
	// Path is the path that the request must have. The path of a gRPC call is /package.Service/Method.
	// +optional
	Path *PathMatch `json:"path,omitempty"`
}

// Token is the name of a header, a cookie or a query parameter.
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9!#$%&'*+.^_|~]+$`
type Token string

// NamedValue is a header or a cookie.
type NamedValue struct {
	// Name is the name of the header, cookie or query parameter.
	Name Token `json:"name"`
	// Value is its value, in printable ASCII.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[!-~]([ -~]*[!-~])?$`
	Value string `json:"value"`
}

// The types of a ValueMatch and a PathMatch.
const (
	MatchExact             = "Exact"
	MatchRegularExpression = "RegularExpression"
	MatchPathPrefix        = "PathPrefix"
)

// ValueMatch is a test of a header or a query parameter.
type ValueMatch struct {
	NamedValue `json:",inline"`

	// Type says how the value is compared: Exact, or RegularExpression for an RE2 expression that must match the
	// whole value.
	// +kubebuilder:validation:Enum=Exact;RegularExpression
	// +kubebuilder:default=Exact
	// +optional
	Type string `json:"type,omitempty"`
}

// PathMatch is a test of a request's path.
type PathMatch struct {
	// Type says how the path is compared: Exact, or PathPrefix for a prefix of whole segments. The prefix /a matches
	// /a/b, but not /ab.
	// +kubebuilder:validation:Enum=Exact;PathPrefix
	// +kubebuilder:default=PathPrefix
	// +optional
	Type string `json:"type,omitempty"`
	// Value is the path, starting with a slash.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^/([-A-Za-z0-9._~!$&'()*+,;=:@/]|%[0-9a-fA-F]{2})*$`
	Value string `json:"value"`
}

// HeaderModifier changes a request's headers.
type HeaderModifier struct {
	// Set lists the headers to set. Each replaces any value that the request already has.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Set []NamedValue `json:"set,omitempty"`
	// Add lists the headers to add. Any value that the request already has is kept.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Add []NamedValue `json:"add,omitempty"`
	// Remove lists the names of the headers to remove.
	// +kubebuilder:validation:MaxItems=8
	// +listType=set
	// +optional
	Remove []Token `json:"remove,omitempty"`
}

// IsZero reports whether the modifier changes nothing.
func (m HeaderModifier) IsZero() bool { return len(m.Set)+len(m.Add)+len(m.Remove) == 0 }

// Names returns the headers that the modifier changes.
func (m HeaderModifier) Names() []string {
	var names []string
	for _, header := range slices.Concat(m.Set, m.Add) {
		names = append(names, string(header.Name))
	}
	for _, name := range m.Remove {
		names = append(names, string(name))
	}
	return names
}
