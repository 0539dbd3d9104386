package apisix

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// match sets what requests the route fits, and its rank.
func (r *Route) match(m gatewayv1.HTTPRouteMatch) error {
	path := ptr.Deref(m.Path, gatewayv1.HTTPPathMatch{})
	value := ptr.Deref(path.Value, "/")
	prefix := strings.TrimSuffix(value, "/")
	var err error
	switch pathType := ptr.Deref(path.Type, gatewayv1.PathMatchPathPrefix); {
	case pathType == gatewayv1.PathMatchRegularExpression:
		r.URIs, r.rank[1], err = []string{"/*"}, 1, r.test("uri", value, true)
	case strings.ContainsAny(value, "*%"):
		return errors.New("APISIX reads * in a path as a wildcard, and decodes %-escapes before it matches a path; use a path of type RegularExpression")
	case pathType == gatewayv1.PathMatchExact:
		r.URIs, r.rank[0] = []string{value}, 1
	case prefix == "":
		r.URIs = []string{"/*"}
	default:
		r.URIs, r.rank[1] = []string{prefix, prefix + "/*"}, len(prefix)
	}
	if m.Method != nil {
		r.Methods, r.rank[2] = []string{string(*m.Method)}, 1
	}
	r.rank[3], r.rank[4] = len(m.Headers), len(m.QueryParams)
	for _, header := range m.Headers {
		name := "http_" + strings.ReplaceAll(strings.ToLower(string(header.Name)), "-", "_")
		err = cmp.Or(err, r.test(name, header.Value, ptr.Deref(header.Type, "") == gatewayv1.HeaderMatchRegularExpression))
	}
	for _, param := range m.QueryParams {
		err = cmp.Or(err, r.test("arg_"+string(param.Name), param.Value, ptr.Deref(param.Type, "") == gatewayv1.QueryParamMatchRegularExpression))
	}
	return err
}

func (r *Route) test(variable, value string, regex bool) error {
	if !regex {
		r.Vars = append(r.Vars, [3]string{variable, "==", value})
		return nil
	}
	if _, err := regexp.Compile(value); err != nil {
		return errors.New("a value is not an RE2 expression; correct it")
	}
	r.Vars = append(r.Vars, [3]string{variable, "~~", route.Anchor(value)})
	return nil
}

// action returns a route that does what a rule does, and why a backend cannot be found, if one cannot.
func (in Inputs) action(source *route.Route, rule gatewayv1.HTTPRouteRule, port int32) (r Route, unresolved *stall.Problem, _ error) {
	if rule.Timeouts != nil || rule.Retry != nil || rule.SessionPersistence != nil {
		return r, nil, errors.New("timeouts, retry and sessionPersistence are not translated for APISIX; remove them")
	}
	for _, filter := range rule.Filters {
		if err := r.Plugins.add(filter, port); err != nil {
			return r, nil, err
		}
	}
	var shares []Share
	resolved := false
	for _, backend := range rule.BackendRefs {
		if len(backend.Filters) > 0 {
			return r, nil, errors.New("filters on a backendRef are not translated for APISIX; move them to the rule")
		}
		upstream, problem := in.upstream(source, backend.BackendObjectReference)
		// APISIX takes an omitted weight for 1, so a zero is not sent at all.
		unresolved = cmp.Or(unresolved, problem)
		if ptr.Deref(backend.Weight, 1) > 0 {
			shares, resolved = append(shares, Share{upstream, ptr.Deref(backend.Weight, 1)}), resolved || problem == nil
		}
	}
	switch {
	case r.Plugins.Redirect != nil:
	case !resolved:
		r.Plugins.Fault = &Fault{}
		r.Plugins.Fault.Abort.Status = 500
	default:
		r.Upstream, shares[0].Upstream, r.WebSocket = shares[0].Upstream, nil, true
		if len(shares) > 1 {
			r.Plugins.Split = &Split{}
			r.Plugins.Split.Rules[0].Shares = shares
		}
	}
	return r, unresolved, nil
}

func (in Inputs) upstream(source *route.Route, ref gatewayv1.BackendObjectReference) (*Upstream, *stall.Problem) {
	upstream := &Upstream{Type: "roundrobin", Nodes: []Node{}}
	name := types.NamespacedName{Namespace: string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(source.Namespace))), Name: string(ref.Name)}
	problem := func(reason gatewayv1.RouteConditionReason, text string) (*Upstream, *stall.Problem) {
		return upstream, &stall.Problem{Reason: string(reason), Message: fmt.Sprintf("Backend %s %s", name, text)}
	}
	if ptr.Deref(ref.Group, "") != "" || ptr.Deref(ref.Kind, "Service") != "Service" {
		return problem(gatewayv1.RouteReasonInvalidKind, "is not a Service")
	}
	if name.Namespace != source.Namespace && !in.granted(source.Namespace, name) {
		return problem(gatewayv1.RouteReasonRefNotPermitted, "is in another namespace; add a ReferenceGrant there")
	}
	endpoints, port := in.Backend(name), ptr.Deref(ref.Port, 0)
	if endpoints.Service == nil {
		return problem(gatewayv1.RouteReasonBackendNotFound, "does not exist")
	}
	at := slices.IndexFunc(endpoints.Service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port && p.Protocol != corev1.ProtocolUDP })
	if at < 0 {
		return problem(gatewayv1.RouteReasonBackendNotFound, fmt.Sprintf("has no TCP port %d", port))
	}
	if slices.Contains([]string{"kubernetes.io/h2c", "kubernetes.io/wss", "https", "grpc"}, ptr.Deref(endpoints.Service.Spec.Ports[at].AppProtocol, "")) {
		return problem(gatewayv1.RouteReasonUnsupportedProtocol, "has an appProtocol other than plain HTTP/1")
	}
	for _, address := range slices.Compact(endpoints.Ready(port)) {
		host, text, _ := net.SplitHostPort(address)
		number, _ := strconv.Atoi(text)
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		upstream.Nodes = append(upstream.Nodes, Node{host, number, 1})
	}
	return upstream, nil
}

func (in Inputs) granted(from string, to types.NamespacedName) bool {
	routes := gatewayv1.ReferenceGrantFrom{Group: gatewayv1.GroupName, Kind: "HTTPRoute", Namespace: gatewayv1.Namespace(from)}
	return gatewayapi.Granted(in.Grants, routes, to.Namespace, to.Name)
}

// errVariable refuses a value that APISIX would expand, which would let a route's owner read APISIX's variables,
// environment and secrets.
var errVariable = errors.New("APISIX reads $ in a header's value or a redirect as a variable; remove it")

func (p *Plugins) add(filter gatewayv1.HTTPRouteFilter, port int32) (err error) {
	modifier := cmp.Or(filter.RequestHeaderModifier, filter.ResponseHeaderModifier)
	switch {
	case filter.RequestRedirect != nil:
		p.Redirect, err = redirect(filter.RequestRedirect, port)
	case modifier == nil:
		err = fmt.Errorf("the filter %s is not translated for APISIX; remove it", filter.Type)
	case slices.ContainsFunc(slices.Concat(modifier.Set, modifier.Add), func(h gatewayv1.HTTPHeader) bool { return strings.Contains(h.Value, "$") }):
		err = errVariable
	case len(modifier.Set)+len(modifier.Add)+len(modifier.Remove) == 0:
	case filter.RequestHeaderModifier != nil:
		p.Request = &RequestRewrite{KeepURI: true}
		p.Request.Headers.Set, p.Request.Headers.Add, p.Request.Headers.Remove = byName(modifier.Set), byName(modifier.Add), modifier.Remove
	default:
		p.Response = &ResponseRewrite{}
		p.Response.Headers.Set, p.Response.Headers.Remove = byName(modifier.Set), modifier.Remove
		for _, header := range modifier.Add {
			p.Response.Headers.Add = append(p.Response.Headers.Add, string(header.Name)+": "+header.Value)
		}
	}
	return err
}

func byName(headers []gatewayv1.HTTPHeader) map[string]string {
	values := map[string]string{}
	for _, header := range headers {
		values[string(header.Name)] = header.Value
	}
	return values
}

func redirect(filter *gatewayv1.HTTPRequestRedirectFilter, listener int32) (*Redirect, error) {
	wellKnown := map[string]int32{"http": 80, "https": 443}
	scheme, host := ptr.Deref(filter.Scheme, "http"), string(ptr.Deref(filter.Hostname, "${host}"))
	if filter.Scheme != nil {
		listener = wellKnown[scheme]
	}
	if port := ptr.Deref(filter.Port, listener); port != wellKnown[scheme] {
		host += fmt.Sprint(":", port)
	}
	made := &Redirect{URI: scheme + "://" + host + "${real_request_uri}", Code: ptr.Deref(filter.StatusCode, 302)}
	switch path := filter.Path; {
	case path == nil:
	case path.ReplaceFullPath == nil:
		return nil, errors.New("a redirect with ReplacePrefixMatch is not translated for APISIX; use ReplaceFullPath")
	case strings.ContainsAny(*path.ReplaceFullPath, `$\`):
		return nil, errVariable
	default:
		made.URI, made.AppendQuery = scheme+"://"+host+"/"+strings.TrimPrefix(*path.ReplaceFullPath, "/"), true
	}
	return made, nil
}
