package gateways

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// translated returns what a gateway makes of some rules. Service a has two pods, b has three, and plain has no annotations or node port.
func translated(t *testing.T, p Product, kind, rules string) *translation {
	t.Helper()
	in := &translator{Product: p, services: map[string]*corev1.Service{"plain": {Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}}}
	for _, name := range []string{"a", "b"} {
		in.services[name] = &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"konghq.com/retries": "1", "networking.istio.io/exportTo": "*"}},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, NodePort: 30080}}},
		}
	}
	in.endpoints = map[target][]string{{"a", 80}: {"a1", "a2"}, {"b", 80}: {"b1", "b2", "b3"}}
	var r route
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{kind: %s, spec: {rules: [%s]}}", kind, rules), &r))
	return in.translate(&r)
}

func TestEachGatewayRefusesInItsOwnWay(t *testing.T) {
	const (
		toA      = "backendRefs: [{name: a, port: 80}]"
		mirror   = "{filters: [{type: RequestMirror}], " + toA + "}"
		stamp    = "{filters: [{type: ResponseHeaderModifier}], " + toA + "}"
		byMethod = "{matches: [{method: {service: s}}], " + toA + "}"
	)
	weighed := func(weight int) string {
		return fmt.Sprintf("{backendRefs: [{name: a, port: 80, weight: %d}]}", weight)
	}
	for _, c := range []struct {
		product     Product
		kind, rules string
		want        effect
		says        string
	}{
		{KongIngress, "HTTPRoute", "{backendRefs: [{name: a, port: 80}, {name: plain, port: 80, weight: 0}]}", dropRule, ""},
		{KongIngress, "HTTPRoute", weighed(131_071), taken, ""},
		{KongIngress, "HTTPRoute", weighed(131_072), freezeGateway, ""},
		{KongIngress, "HTTPRoute", mirror, dropRoute, "Programmed"},
		{KongOperator, grpcRoute, stamp, ignoreFilter, ""},
		{AWS, "HTTPRoute", weighed(999), taken, ""},
		{AWS, "HTTPRoute", weighed(1000), haltGateway, ""},
		{AWS, "HTTPRoute", "{backendRefs: [{name: plain, port: 80}]}", freezeGateway, ""},
		{AWS, grpcRoute, stamp, freezeGateway, ""},
		{Kgateway, grpcRoute, "{}", failRule, "Accepted"},
		{Kgateway, grpcRoute, stamp, taken, ""},
		{Contour, grpcRoute, "{}", dropRule, "ResolvedRefs"},
		{Contour, grpcRoute, byMethod, dropRule, "Accepted"},
		{NGINX, grpcRoute, byMethod, dropRule, "Accepted"},
		{NGINX, grpcRoute, stamp + ", " + byMethod, dropRule, "PartiallyInvalid"},
		{NGINX, "HTTPRoute", "{backendRefs: [{name: a, port: 80, filters: [{type: RequestHeaderModifier}]}]}", failBackend, "ResolvedRefs"},
		{Istio, "HTTPRoute", "{backendRefs: [{name: a, port: 80, filters: [{type: URLRewrite}]}]}", dropRoute, "ResolvedRefs"},
		{Linkerd, "HTTPRoute", mirror, keepRoute, ""},
		{Linkerd, grpcRoute, stamp, ignoreFilter, ""},
	} {
		out := translated(t, c.product, c.kind, c.rules)
		var says []string
		for _, condition := range out.conditions {
			if condition.Message != "" {
				says = append(says, condition.Type)
			}
		}
		assert.Equal(t, c.want, out.worst, "%s, %s", c.product.Name, c.rules)
		assert.Equal(t, c.says, strings.Join(says, " "), "%s, %s", c.product.Name, c.rules)
	}
}

// chosen counts the backends that an instance chooses for some requests. It says "500" for its own answer.
func chosen(out *translation, sites []site, url string, requests int) map[string]int {
	in := &Instance{gateway: &Gateway{Product: out.Product}, turns: map[target]int{}}
	in.receive(&config{sites: sites, endpoints: out.endpoints})
	counts := map[string]int{}
	for range requests {
		switch a, b, _ := in.choose(httptest.NewRequest(http.MethodGet, url, nil)); {
		case a == nil:
			counts["404"]++
		case b == nil || b.unresolved:
			counts["500"]++
		default:
			counts[b.service]++
		}
	}
	return counts
}

func TestSharesFollowEachGatewaysArithmetic(t *testing.T) {
	for _, c := range []struct {
		product  Product
		backends string
		requests int
		want     map[string]int
	}{
		{EnvoyGateway, "{name: a, port: 80, weight: 9}, {name: b, port: 80, weight: 1}", 110, map[string]int{"a": 99, "b": 11}},
		{KongIngress, "{name: a, port: 80, weight: 9}, {name: b, port: 80, weight: 1}", 110, map[string]int{"a": 80, "b": 30}},
		{NGINX, "{name: a, port: 80, weight: 1}, {name: b, port: 80, weight: 2}, {name: plain, port: 80, weight: 0}", 10_000, map[string]int{"a": 3333, "b": 6666, "plain": 1}},
		{EnvoyGateway, "{name: a, port: 80}, {name: gone, port: 80}", 10, map[string]int{"a": 5, "500": 5}},
		{Contour, "{name: a, port: 80}, {name: gone, port: 80}", 10, map[string]int{"a": 10}},
		{Istio, "{name: a, port: 80}, {name: plain, port: 80}", 10, map[string]int{"a": 5, "500": 5}},
	} {
		out := translated(t, c.product, "HTTPRoute", "{backendRefs: ["+c.backends+"]}")
		assert.Equal(t, c.want, chosen(out, []site{{actions: out.actions}}, "/", c.requests), "%s, %s", c.product.Name, c.backends)
	}
}

func TestTheMostSpecificHostAndThenTheMostSpecificMatchWins(t *testing.T) {
	general := translated(t, Unknown, "HTTPRoute", `
 {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: a, port: 80}]},
 {matches: [{path: {type: Exact, value: /api/x}}, {path: {type: PathPrefix, value: /api}, queryParams: [{name: q, value: '1'}]}], backendRefs: [{name: b, port: 80}]}`)
	shop := translated(t, Unknown, "HTTPRoute", "{backendRefs: [{name: plain, port: 80}]}")
	sites := []site{{actions: general.actions}, {hostname: "*.shop.example", actions: shop.actions}}
	for url, want := range map[string]string{"/api/y": "a", "/api/x": "b", "/api/y?q=1": "b", "/apiary": "404", "http://www.shop.example:80/api/x": "plain"} {
		assert.Equal(t, map[string]int{want: 1}, chosen(general, sites, url, 1), url)
	}
}
