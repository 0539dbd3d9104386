package traffic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic/profile"
)

func TestWhichServicesLeadToAGatewaysProxies(t *testing.T) {
	// service gives a Service's metadata, its one port with the port that its pods bind, and its status.
	service := func(name, metadata, portName string, port, bound int, address string) Endpoints {
		namespace, name, _ := strings.Cut(name, "/")
		return Endpoints{
			Service: parse[corev1.Service](t, fmt.Sprintf(`{metadata: {namespace: %s, name: %s, %s}, spec: {selector: {app: %s}, ports: [{name: %s, port: %d}]},
				status: {loadBalancer: {ingress: [{ip: %q}]}}}`, namespace, name, metadata, strings.Split(name, "-")[0], portName, port, address)),
			Slices: []*discoveryv1.EndpointSlice{parse[discoveryv1.EndpointSlice](t, fmt.Sprintf("{ports: [{name: %s, port: %d}]}", portName, bound))},
		}
	}
	const (
		named   = "labels: {gateway.networking.k8s.io/gateway-name: edge}"
		product = "labels: {app.kubernetes.io/name: traefik}"
		own     = "192.0.2.1"
		contour = "projectcontour.io/gateway-controller"
	)
	for name, c := range map[string]struct {
		controller, address string
		listener            int
		services            []Endpoints
		want                string
	}{
		"Contour's control plane has the same label": {contour, "", 80, []Endpoints{
			service("shop/contour", named, "xds", 8001, 8001, ""), service("shop/envoy", named, "http", 80, 8080, "")}, "shop/envoy"},
		"even on a listener's port": {contour, "", 8001, []Endpoints{
			service("shop/contour", named, "xds", 8001, 8001, ""), service("shop/envoy", named, "http", 8001, 16001, "")}, "shop/envoy"},
		"an admin API has the same label": {unknown, "", 80, []Endpoints{
			service("shop/admin", named, "admin", 8444, 8444, ""), service("shop/proxy", named, "http", 80, 8000, "")}, "shop/proxy"},
		"a namesake in another namespace": {unknown, "", 80, []Endpoints{service("ads/proxy", named, "http", 80, 80, "")}, ""},
		"Envoy Gateway's merged proxies": {unknown, "", 80, []Endpoints{
			service("eg/envoy", "labels: {gateway.envoyproxy.io/owning-gatewayclass: class}", "http", 80, 10080, "")}, "eg/envoy"},
		"Kong names its Service": {kong, "", 80, []Endpoints{
			service("kong/proxy", "", "http", 80, 8000, ""), service("kong/udp", "", "udp", 53, 53, ""), service("kong/other", "", "http", 80, 80, "")}, "kong/proxy"},
		"by its address":      {unknown, own, 80, []Endpoints{service("gw/a", "", "http", 80, 80, own), service("gw/b", "", "http", 80, 80, "192.0.2.2")}, "gw/a"},
		"by its DNS name":     {unknown, "a.gw.svc.cluster.local", 80, []Endpoints{service("gw/a", "", "http", 80, 80, ""), service("gw/b", "", "http", 80, 80, "")}, "gw/a"},
		"a shared address":    {unknown, own, 80, []Endpoints{service("gw/a", "", "http", 80, 80, own), service("db/b", "", "sql", 5432, 5432, own)}, "gw/a"},
		"two that could be":   {unknown, own, 80, []Endpoints{service("gw/a", "", "http", 80, 80, own), service("db/b", "", "http", 81, 80, own)}, ""},
		"Traefik's is one":    {traefik, own, 8000, []Endpoints{service("t/a", product, "web", 80, 8000, own), service("db/b", "", "http", 81, 8000, own)}, "t/a"},
		"the only Traefik":    {traefik, "", 8000, []Endpoints{service("t/a", product, "web", 80, 8000, ""), service("t/a-metrics", product, "metrics", 9100, 9100, "")}, "t/a"},
		"with two Services":   {traefik, "", 8000, []Endpoints{service("t/a", product, "web", 80, 8000, ""), service("t/a-internal", product, "web", 80, 8000, "")}, "t/a t/a-internal"},
		"two Traefiks":        {traefik, "", 8000, []Endpoints{service("t/a", product, "web", 80, 8000, ""), service("t/b", product, "web", 80, 8000, "")}, ""},
		"and an address":      {traefik, own, 8000, []Endpoints{service("t/a", product, "web", 80, 8000, ""), service("t/b", product, "web", 80, 8000, own)}, "t/b"},
		"Traefik, but not it": {unknown, "", 8000, []Endpoints{service("t/a", product, "web", 80, 8000, "")}, ""},
	} {
		finder := NewFinder(parse[gatewayv1.Gateway](t, fmt.Sprintf(`{metadata: {namespace: shop, name: edge, annotations: {konghq.com/publish-service: "kong/proxy,kong/udp"}},
			spec: {gatewayClassName: class, listeners: [{protocol: HTTP, port: %d}]}, status: {addresses: [%s]}}`, c.listener, when(c.address != "", "{value: "+c.address+"}"))), profile.Of(c.controller))
		var candidates []Endpoints
		for _, candidate := range c.services {
			if finder.MayFront(candidate.Service) {
				candidates = append(candidates, candidate)
			}
		}
		var got []string
		for _, chosen := range finder.Choose(candidates) {
			got = append(got, chosen.Service.Namespace+"/"+chosen.Service.Name)
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}
