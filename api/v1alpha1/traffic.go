package v1alpha1

import (
	"path"
	"slices"
)

// Traffic is a Service and the routes that lead to it.
type Traffic struct {
	// Service is the Service in front of the workload's pods.
	Service ObjectName `json:"service"`
	// Routes are the routes whose backends name the Service. No two may have the same kind and name.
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
	// Name is the route's name. For kind Mesh, which stands for the clients of Sluice's
	// xDS server, it is the name of their mesh, such as default.
	Name ObjectName `json:"name"`
	// Namespace is the route's namespace, if not this one. The route must then name
	// this namespace in its annotation sluice.dev/allowed-namespaces.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

func (r RouteRef) String() string {
	return string(r.Kind) + " " + path.Join(r.Namespace, string(r.Name))
}

// Strategy says which of a Service's requests its canary answers.
type Strategy struct {
	// Weight is the canary's percentage of the requests that no match takes.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Weight int32 `json:"weight"`
	// Matches send a request to the canary if any one of them fits it.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Matches []Match `json:"matches,omitempty"`
	// RequestHeaderModifier marks the requests that the canary answers.
	// +optional
	RequestHeaderModifier HeaderModifier `json:"requestHeaderModifier,omitzero"`
}

// Match fits a request that passes all of its tests.
// +kubebuilder:validation:MinProperties=1
type Match struct {
	// Headers are tests of request headers, or of gRPC metadata.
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
	// QueryParams are tests of the query string.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	QueryParams []ValueMatch `json:"queryParams,omitempty"`
	// Path is a test of the path. For gRPC that is /package.Service/Method.
	// +optional
	Path *PathMatch `json:"path,omitempty"`
}

// Token is the name of a header, a cookie or a query parameter.
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9!#$%&'*+.^_|~]+$`
type Token string

// NamedValue is a header or a cookie.
type NamedValue struct {
	// Name is its name.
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

	// Type is Exact, or RegularExpression for an RE2 expression that must fit the whole value.
	// +kubebuilder:validation:Enum=Exact;RegularExpression
	// +kubebuilder:default=Exact
	// +optional
	Type string `json:"type,omitempty"`
}

// PathMatch is a test of a request's path.
type PathMatch struct {
	// Type is Exact, or PathPrefix for a prefix of whole segments.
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
	// Set replaces headers.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Set []NamedValue `json:"set,omitempty"`
	// Add adds a value to headers.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Add []NamedValue `json:"add,omitempty"`
	// Remove removes headers.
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
