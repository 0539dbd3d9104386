package gateways

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const grpcRoute = "GRPCRoute"

// route is an HTTPRoute or a GRPCRoute.
type route struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ParentRefs []gatewayv1.ParentReference `json:"parentRefs"`
		Hostnames  []string                    `json:"hostnames"`
		Rules      []rule                      `json:"rules"`
	} `json:"spec"`
	Status gatewayv1.RouteStatus `json:"status"`
}

type rule struct {
	Matches     []match                     `json:"matches"`
	Filters     []gatewayv1.HTTPRouteFilter `json:"filters"`
	BackendRefs []gatewayv1.HTTPBackendRef  `json:"backendRefs"`
}

type match struct {
	Path        test   `json:"path"`
	Method      method `json:"method"`
	Headers     []test `json:"headers"`
	QueryParams []test `json:"queryParams"`
}

// test is a condition on a path, a header or a query parameter.
type test struct{ Type, Name, Value string }

// method is an HTTPRoute's verb, or a GRPCRoute's service and method.
type method struct {
	verb string
	call struct{ Type, Service, Method string }
}

func (m *method) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &m.verb)
	}
	return json.Unmarshal(data, &m.call)
}

func (t test) passes(value string) bool {
	switch t.Type {
	case "RegularExpression":
		found, _ := regexp.MatchString("^(?:"+t.Value+")$", value)
		return found
	case "PathPrefix":
		return strings.HasPrefix(value+"/", strings.TrimSuffix(t.Value, "/")+"/")
	default:
		return t.Value == "" || t.Value == value
	}
}

func (m match) valid() bool {
	return !slices.ContainsFunc(slices.Concat([]test{m.Path}, m.Headers, m.QueryParams), func(t test) bool {
		_, err := regexp.Compile(t.Value)
		return t.Type == "RegularExpression" && err != nil
	})
}

func (m match) passes(r *http.Request) bool {
	call := m.Method.call
	service, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return m.Path.passes(r.URL.Path) && cmp.Or(m.Method.verb, r.Method) == r.Method &&
		(call.Service == "" || test{Type: call.Type, Value: call.Service}.passes(service)) &&
		(call.Method == "" || test{Type: call.Type, Value: call.Method}.passes(name)) &&
		!slices.ContainsFunc(m.Headers, func(t test) bool { return len(r.Header.Values(t.Name)) == 0 || !t.passes(r.Header.Get(t.Name)) }) &&
		!slices.ContainsFunc(m.QueryParams, func(t test) bool { return !r.URL.Query().Has(t.Name) || !t.passes(r.URL.Query().Get(t.Name)) })
}

// precedence is greater for the match that wins. A GRPCRoute's service and method come before an HTTPRoute's "/".
func (m match) precedence() []int {
	count := map[bool]int{true: 1}
	return []int{
		count[m.Path.Type == "Exact"], len(m.Method.call.Service), len(m.Method.call.Method),
		len(m.Path.Value), count[m.Method.verb != ""], len(m.Headers), len(m.QueryParams),
	}
}

// hostPrecedence is greater for the more specific hostname, and negative for one that does not match. An empty one matches all.
func hostPrecedence(hostname, host string) int {
	switch suffix, wildcard := strings.CutPrefix(hostname, "*"); {
	case hostname == host:
		return 2*len(host) + 1
	case hostname == "" || wildcard && strings.HasSuffix(host, suffix):
		return len(hostname)
	default:
		return -1
	}
}

func refersTo(ref gatewayv1.ParentReference, from, kind, namespace string) bool {
	return string(ptr.Deref(ref.Kind, "Gateway")) == kind && cmp.Or(string(ptr.Deref(ref.Namespace, "")), from) == namespace
}
