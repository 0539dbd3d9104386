package traffic

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	istioapi "istio.io/api/networking/v1alpha3"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// This file routes requests as each kind's specification says, with none of the providers' code.

type request struct {
	path           string
	headers, query map[string]string
}

// fate is what becomes of a request.
type fate struct {
	// rule is the tag of the user's rule whose settings apply.
	rule string
	// shares are by Service, with a star where the request is marked.
	shares  map[string]float64
	mirrors map[string]float64
}

func newFate(rule string) fate {
	return fate{rule, map[string]float64{}, map[string]float64{}}
}

func (f fate) send(service string, marked bool, share float64) {
	if marked {
		service += "*"
	}
	if share > 0 {
		f.shares[service] += share
	}
}

func convert[T any](t require.TestingT, from any) *T {
	encoded, err := json.Marshal(from)
	require.NoError(t, err)
	return parse[T](t, string(encoded))
}

var expressions = map[string]*regexp.Regexp{}

func passes(values map[string]string, name, want string, regex bool) bool {
	value, present := values[name]
	if !regex || !present {
		return present && value == want
	}
	if expressions[want] == nil {
		expressions[want] = regexp.MustCompile(want)
	}
	return expressions[want].MatchString(value)
}

func under(path, prefix string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(prefix, "/")+"/")
}

func marks(filters []gatewayv1.HTTPRouteFilter) bool {
	return slices.ContainsFunc(filters, func(f gatewayv1.HTTPRouteFilter) bool {
		return f.RequestHeaderModifier != nil && slices.Contains(f.RequestHeaderModifier.Set, gatewayv1.HTTPHeader{Name: "x-lane", Value: "on"})
	})
}

// gatewayRule is a rule of either kind, whose filters and backends have the same form.
type gatewayRule struct {
	Tag     string
	Matches []struct {
		Path        *gatewayv1.HTTPPathMatch
		Method      *gatewayv1.GRPCMethodMatch
		Headers     []gatewayv1.HTTPHeaderMatch
		QueryParams []gatewayv1.HTTPHeaderMatch
	}
	Filters     []gatewayv1.HTTPRouteFilter
	BackendRefs []gatewayv1.HTTPBackendRef
}

func gatewayProxy(s *store) func(request) fate {
	var rules []gatewayRule
	encoded, _ := json.Marshal(s.spec()["rules"])
	require.NoError(s.t, json.Unmarshal(encoded, &rules))
	return func(r request) fate {
		var best []int
		var winner gatewayRule
		for _, rule := range rules {
			if len(rule.Matches) == 0 {
				rule.Matches = slices.Grow(rule.Matches, 1)[:1]
			}
			for _, match := range rule.Matches {
				fits, rank := true, []int{0, 0, len(match.Headers), len(match.QueryParams)}
				if path := match.Path; path != nil && *path.Type == gatewayv1.PathMatchExact {
					fits, rank[0] = r.path == *path.Value, 1
				} else if path != nil {
					fits, rank[1] = under(r.path, *path.Value), len(*path.Value)
				}
				if call := match.Method; call != nil {
					service, method := ptr.Deref(call.Service, ""), ptr.Deref(call.Method, "")
					fits, rank[0], rank[1] = under(r.path, "/"+service) && (method == "" || strings.HasSuffix(r.path, "/"+method)), len(service), len(method)
				}
				for i, test := range slices.Concat(match.Headers, match.QueryParams) {
					values := r.headers
					if i >= len(match.Headers) {
						values = r.query
					}
					fits = fits && passes(values, string(test.Name), test.Value, *test.Type != gatewayv1.HeaderMatchExact)
				}
				if fits && slices.Compare(rank, best) > 0 {
					best, winner = rank, rule
				}
			}
		}
		f, total := newFate(winner.Tag), 0.0
		for _, backend := range winner.BackendRefs {
			total += float64(*backend.Weight)
		}
		for _, backend := range winner.BackendRefs {
			f.send(string(backend.Name), marks(winner.Filters) || marks(backend.Filters), float64(*backend.Weight)/max(total, 1))
		}
		for _, filter := range winner.Filters {
			if mirror := filter.RequestMirror; mirror != nil {
				f.mirrors[string(mirror.BackendRef.Name)] = float64(ptr.Deref(mirror.Percent, 100))
			}
		}
		return f
	}
}

func istioProxy(s *store) func(request) fate {
	spec := route.Clone(s.spec())
	var tags []string
	for _, rule := range route.List(spec, "http") {
		tags = append(tags, route.String(rule, "tag"))
		delete(rule, "tag")
	}
	encoded, _ := json.Marshal(spec)
	var service istioapi.VirtualService
	require.NoError(s.t, protojson.Unmarshal(encoded, &service), "Istio's own type takes every field")
	test := func(values map[string]string, name string, want *istioapi.StringMatch) bool {
		if prefix := want.GetPrefix(); prefix != "" {
			return strings.HasPrefix(values[name], prefix)
		}
		return want == nil || passes(values, name, cmp.Or(want.GetExact(), want.GetRegex()), want.GetRegex() != "")
	}
	return func(r request) fate {
		for i, rule := range service.GetHttp() {
			if len(rule.GetMatch()) > 0 && !slices.ContainsFunc(rule.GetMatch(), func(match *istioapi.HTTPMatchRequest) bool {
				fits := test(map[string]string{"": r.path}, "", match.GetUri())
				for name, want := range match.GetHeaders() {
					fits = fits && test(r.headers, name, want)
				}
				for name, want := range match.GetQueryParams() {
					fits = fits && test(r.query, name, want)
				}
				return fits
			}) {
				continue
			}
			f, total := newFate(tags[i]), 0.0
			for _, backend := range rule.GetRoute() {
				total += float64(backend.GetWeight())
			}
			for _, backend := range rule.GetRoute() {
				share := float64(backend.GetWeight()) / max(total, 1)
				if len(rule.GetRoute()) == 1 {
					share = 1
				}
				name, _, _ := strings.Cut(backend.GetDestination().GetHost(), ".")
				f.send(name, backend.GetHeaders().GetRequest().GetSet()["x-lane"] == "on", share)
			}
			for _, mirror := range rule.GetMirrors() {
				name, _, _ := strings.Cut(mirror.GetDestination().GetHost(), ".")
				f.mirrors[name] = mirror.GetPercentage().GetValue()
			}
			return f
		}
		return newFate("")
	}
}

func nginxProxy(s *store) func(request) fate {
	var ingresses []*networkingv1.Ingress
	for _, object := range s.objects {
		ingresses = append(ingresses, convert[networkingv1.Ingress](s.t, object))
	}
	paths := func(ingress *networkingv1.Ingress) (all []networkingv1.HTTPIngressPath) {
		for _, rule := range ingress.Spec.Rules {
			all = append(all, ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths...)
		}
		return all
	}
	users := paths(convert[networkingv1.Ingress](s.t, s.objects["r"]))
	return func(r request) fate {
		var winner networkingv1.HTTPIngressPath
		for _, path := range users {
			if under(r.path, path.Path) && len(path.Path) > len(winner.Path) {
				winner = path
			}
		}
		f, rest := newFate(winner.Path), 1.0
		for _, ingress := range ingresses {
			setting := func(name string) string { return ingress.Annotations["nginx.ingress.kubernetes.io/canary"+name] }
			at := slices.IndexFunc(paths(ingress), func(p networkingv1.HTTPIngressPath) bool { return p.Path == winner.Path })
			if at < 0 || setting("") != "true" {
				continue
			}
			weight, _ := strconv.Atoi(setting("-weight"))
			value, pattern := setting("-by-header-value"), setting("-by-header-pattern")
			if passes(r.headers, setting("-by-header"), cmp.Or(value, pattern), value == "") ||
				slices.Contains(strings.Split(r.headers["cookie"], "; "), setting("-by-cookie")+"=always") {
				weight = 100
			}
			f.send(paths(ingress)[at].Backend.Service.Name, false, float64(weight)/100)
			rest -= float64(weight) / 100
		}
		if winner.Backend.Service != nil {
			f.send(winner.Backend.Service.Name, false, rest)
		}
		return f
	}
}
