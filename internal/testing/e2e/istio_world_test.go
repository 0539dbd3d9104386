package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic/dynamicinformer"

	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// subsetGateway stands in for an Istio gateway in one namespace, and shares no code with the product.
// It has no auto mTLS and its pods are STRICT, so it reaches a pod only by a DestinationRule that says ISTIO_MUTUAL.
type subsetGateway struct {
	*world
	URL       string
	informers dynamicinformer.DynamicSharedInformerFactory
	transport *http.Transport
	requests  atomic.Int64
}

// behindIstio returns a world with such a gateway, as Gateway edge, and no application yet.
func behindIstio(t *testing.T, hold string) *subsetGateway {
	t.Helper()
	require.NoError(t, installIstio())
	g := &subsetGateway{world: newWorld(t, hold), transport: &http.Transport{}}
	g.client = sandbox.NewClient("shop.example")
	g.informers = dynamicinformer.NewFilteredDynamicSharedInformerFactory(api.Dynamic, 0, g.namespace, nil)
	for _, kind := range []write.Kind{write.VirtualService, write.DestinationRule, write.EndpointSlice, write.Pod} {
		g.informers.ForResource(kind.GroupVersionResource)
	}
	ctx, stop := context.WithCancel(g.ctx)
	g.informers.Start(ctx.Done())
	g.informers.WaitForCacheSync(ctx.Done())
	server := httptest.NewServer(g)
	t.Cleanup(func() {
		g.stopLoad()
		server.Close()
		stop()
	})
	g.URL = server.URL
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	g.apply(`{apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: edge},
		spec: {servers: [{port: {number: ` + port + `, name: http, protocol: HTTP}, hosts: ["*"]}]}}`)
	g.apply(sandbox.GatewayProxy("127.0.0.1"))
	return g
}

func known[T any](g *subsetGateway, kind write.Kind) (objects []*T) {
	for _, item := range g.informers.ForResource(kind.GroupVersionResource).Informer().GetStore().List() {
		var object T
		encoded, err := json.Marshal(item)
		assert.NoError(g, cmp.Or(err, json.Unmarshal(encoded, &object)))
		objects = append(objects, &object)
	}
	return objects
}

type istioObject[Spec any] struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              *Spec `json:"spec"`
}

func (g *subsetGateway) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	for _, service := range known[istioObject[networking.VirtualService]](g, write.VirtualService) {
		for _, rule := range service.Spec.GetHttp() {
			if len(rule.GetMatch()) > 0 && !slices.ContainsFunc(rule.GetMatch(), func(match *networking.HTTPMatchRequest) bool { return fits(match, r) }) {
				continue
			}
			if redirect := rule.GetRedirect(); redirect != nil {
				http.Redirect(answer, r, "http://"+redirect.GetAuthority()+"/", http.StatusFound)
				return
			}
			// Multiples of the golden ratio spread evenly, so a few hundred requests show a share.
			number := g.requests.Add(1)
			_, draw := math.Modf(float64(number) * math.Phi)
			pods, failure := g.resolve(weighted(rule.GetRoute(), draw))
			if failure != "" {
				http.Error(answer, failure, http.StatusServiceUnavailable)
				return
			}
			proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: pods[int(number)%len(pods)]})
			proxy.Transport = g.transport
			proxy.ServeHTTP(answer, r)
			return
		}
	}
	answer.WriteHeader(http.StatusNotFound)
}

func fits(match *networking.HTTPMatchRequest, r *http.Request) bool {
	passes := func(test *networking.StringMatch, value string) bool {
		return strings.HasPrefix(value, test.GetPrefix()) && cmp.Or(test.GetExact(), value) == value
	}
	for name, test := range match.GetHeaders() {
		if !passes(test, r.Header.Get(name)) {
			return false
		}
	}
	return passes(match.GetUri(), r.URL.Path)
}

// weighted picks a destination by a number from 0 to 1. An only one needs no weight.
func weighted(destinations []*networking.HTTPRouteDestination, draw float64) *networking.Destination {
	var total, passed int32
	for _, d := range destinations {
		total += d.GetWeight()
	}
	for _, d := range destinations {
		if passed += d.GetWeight(); float64(passed) > draw*float64(total) {
			return d.GetDestination()
		}
	}
	return destinations[0].GetDestination()
}

// resolve returns the addresses of a destination's pods, or why Envoy would answer 503.
func (g *subsetGateway) resolve(destination *networking.Destination) (addresses []string, failure string) {
	full := func(host string) string {
		if strings.Contains(host, ".") {
			return host
		}
		return host + "." + g.namespace + ".svc.cluster.local"
	}
	// Of the rules for one host, the oldest with a trafficPolicy decides that, and the oldest with a subset decides the subset.
	rules := known[istioObject[networking.DestinationRule]](g, write.DestinationRule)
	slices.SortFunc(rules, func(a, b *istioObject[networking.DestinationRule]) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var policy *networking.TrafficPolicy
	var subset *networking.Subset
	for _, rule := range rules {
		if full(rule.Spec.GetHost()) != full(destination.GetHost()) {
			continue
		}
		policy = cmp.Or(policy, rule.Spec.GetTrafficPolicy())
		for _, defined := range rule.Spec.GetSubsets() {
			if subset == nil && defined.GetName() == destination.GetSubset() {
				subset = defined
			}
		}
	}
	if subset == nil && destination.GetSubset() != "" {
		return nil, "no cluster"
	}
	if cmp.Or(subset.GetTrafficPolicy().GetTls(), policy.GetTls()).GetMode() != networking.ClientTLSSettings_ISTIO_MUTUAL {
		return nil, "upstream connect error: connection termination"
	}
	selected := map[string]bool{}
	for _, pod := range known[corev1.Pod](g, write.Pod) {
		selected[pod.Name] = labels.SelectorFromSet(subset.GetLabels()).Matches(labels.Set(pod.Labels))
	}
	for _, slice := range known[discoveryv1.EndpointSlice](g, write.EndpointSlice) {
		for _, endpoint := range slice.Endpoints {
			if full(slice.Labels[discoveryv1.LabelServiceName]) == full(destination.GetHost()) && *endpoint.Conditions.Ready && selected[endpoint.TargetRef.Name] {
				addresses = append(addresses, fmt.Sprintf("%s:%d", endpoint.Addresses[0], *slice.Ports[0].Port))
			}
		}
	}
	if len(addresses) == 0 {
		return nil, "no healthy upstream"
	}
	return addresses, ""
}
