package traffic

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/traffic/httproute"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return &value
}

func parseRoute(t *testing.T, text string) *httproute.Route {
	t.Helper()
	route, err := httproute.Decode(*parse[map[string]any](t, text))
	require.NoError(t, err)
	return route
}

func TestTheProbesHostSuitsBothListenerAndRoute(t *testing.T) {
	for _, c := range []struct{ listener, route, want string }{
		{"", "", "MADE.invalid"},
		{"a.example", "", "a.example"},
		{"", "a.example", "a.example"},
		{"*.example", "", "MADE.example"},
		{"*.example", "other.test, a.example", "a.example"},
		{"a.example", "'*.example'", "a.example"},
		{"*.example", "'*.shop.example'", "MADE.shop.example"},
		{"*.shop.example", "'*.example'", "MADE.shop.example"},
		{"*.example", "example", ""},
		{"a.example", "b.example", ""},
	} {
		host, _ := probeHost(c.listener, parseRoute(t, "spec: {hostnames: ["+c.route+"]}"))
		assert.Regexp(t, "^"+strings.Replace(c.want, "MADE", "sluice-[0-9a-f]{12}", 1)+"$", host, c)
	}
}

func TestOnlyListenersThatServeTheRouteAreAsked(t *testing.T) {
	gateway := parse[gatewayv1.Gateway](t, `
metadata: {namespace: edge}
spec:
  listeners:
  - {name: own, port: 1, protocol: HTTP}
  - {name: all, port: 2, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
  - {name: tcp, port: 3, protocol: TCP, allowedRoutes: {namespaces: {from: All}}}
  - {name: grpc, port: 4, protocol: HTTP, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: GRPCRoute}]}}
  - {name: ours, port: 5, protocol: HTTPS, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}}
  - {name: theirs, port: 6, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: ads}}}}}`)
	for parent, want := range map[string][]int32{"{}": {2, 5}, "{sectionName: ours}": {5}, "{port: 2}": {2}, "{sectionName: own}": nil} {
		var ports []int32
		for _, found := range attachments(parseRoute(t, "metadata: {namespace: shop}"), labels.Set{"team": "shop"}, *parse[gatewayv1.ParentReference](t, parent), gateway) {
			ports = append(ports, found.port)
		}
		assert.Equal(t, want, ports, parent)
	}
}

func TestInstancesAndWhereToDialThem(t *testing.T) {
	service := parse[corev1.Service](t, "spec: {ports: [{name: http, port: 80}]}")
	behind := func(slices ...string) Gateway {
		endpoints := Endpoints{Service: service}
		for _, slice := range slices {
			endpoints.Slices = append(endpoints.Slices, parse[discoveryv1.EndpointSlice](t, "{metadata: {namespace: gw}, ports: [{name: http, port: 10080}], "+slice+"}"))
		}
		return Gateway{Services: []Endpoints{endpoints}}
	}
	const pod = "targetRef: {kind: Pod, name: a}"
	listed := Gateway{Proxies: []*v1alpha1.GatewayProxy{parse[v1alpha1.GatewayProxy](t, "spec: {instances: {addresses: [gw.test, '127.0.0.2:81', '::1']}}")}}
	for name, c := range map[string]struct {
		gateway  Gateway
		listener int32
		want     string
	}{
		"nothing known":         {Gateway{}, 80, "unlistable"},
		"no endpoints":          {behind("endpoints: []"), 80, ""},
		"the slice's port":      {behind("endpoints: [{addresses: [127.0.0.2], " + pod + "}]"), 80, "gw/a=127.0.0.2:10080"},
		"the listener's port":   {behind("endpoints: [{addresses: [127.0.0.2], " + pod + "}]"), 8000, "gw/a=127.0.0.2:8000"},
		"a dummy endpoint":      {behind("endpoints: [{addresses: [127.0.0.9]}]"), 80, "unlistable"},
		"a terminating pod":     {behind("endpoints: [{addresses: [127.0.0.2], conditions: {ready: false}, " + pod + "}]"), 80, "gw/a=127.0.0.2:10080"},
		"addresses of any form": {listed, 80, "127.0.0.2:81=127.0.0.2:81 ::1=[::1]:80 gw.test=gw.test:80"},
		"one pod in two families": {behind(
			"addressType: IPv6, endpoints: [{addresses: ['::1'], "+pod+"}]", "addressType: IPv4, endpoints: [{addresses: [127.0.0.2], "+pod+"}]",
		), 80, "gw/a=127.0.0.2:10080"},
	} {
		instances, listable := c.gateway.instances()
		var got []string
		for _, proxy := range instances {
			got = append(got, proxy.name+"="+proxy.address(c.listener))
		}
		if !listable {
			got = append(got, "unlistable")
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}

func claimed(t *testing.T, state v1alpha1.ClaimState) *v1alpha1.TrafficRouting {
	t.Helper()
	return parse[v1alpha1.TrafficRouting](t, `{metadata: {name: web, generation: 3}, spec: {
		traffic: [{service: web, routes: [{name: web}]}], claims: [{service: web, state: `+string(state)+`}]}}`)
}

func TestWhatARoutesOwnStatusAndParentsSay(t *testing.T) {
	edge := Topology{Gateways: map[types.NamespacedName]Gateway{{Name: "edge"}: {Gateway: parse[gatewayv1.Gateway](t, "spec: {listeners: [{protocol: HTTP}]}")}}}
	for name, c := range map[string]struct {
		state     v1alpha1.ClaimState
		topology  Topology
		condition string
		want      string
	}{
		"accepted":                    {v1alpha1.ClaimSplitting, edge, "status: 'True', observedGeneration: 2", "Unverifiable"},
		"accepted before the change":  {v1alpha1.ClaimSplitting, edge, "status: 'True', observedGeneration: 1", "Pending"},
		"rejected":                    {v1alpha1.ClaimSplitting, edge, "status: 'False', observedGeneration: 2", "Rejected"},
		"rejected before the change":  {v1alpha1.ClaimSplitting, edge, "status: 'False', observedGeneration: 1", "Pending"},
		"no Gateway for a step":       {v1alpha1.ClaimSplitting, Topology{}, "", "Pending"},
		"no Gateway for a withdrawal": {v1alpha1.ClaimWithdrawn, Topology{}, "", "Unverifiable"},
	} {
		s := Snapshot{Routing: claimed(t, c.state), Routes: []*httproute.Route{parseRoute(t, `{metadata: {name: web, generation: 2},
			spec: {parentRefs: [{name: edge}]}, status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, `+c.condition+`}]}]}}`)}}
		survey := Plan(s, c.topology)
		s.Routing.Status = Status(s, survey, nil, time.Now())
		assert.EqualValues(t, c.want, s.Routing.Status.Confirmation.Result, name)
		assert.True(t, Settled(s, survey), name)
	}
}

func TestRepliesOverTime(t *testing.T) {
	start := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		ready  bool
		rounds [][]Sighting
		want   string
	}{
		"turned away for a moment":           {true, [][]Sighting{{Blocked, Blocked}}, "Pending"},
		"turned away for long":               {true, [][]Sighting{{Blocked, Blocked}, {Blocked, Blocked}}, "Unverifiable"},
		"turned away while its twin answers": {true, [][]Sighting{{Current, Blocked}, {Current, Blocked}}, "Pending"},
		"turned away after answering":        {true, [][]Sighting{{Behind, Behind}, {Blocked, Blocked}, {Blocked, Blocked}}, "Pending"},
		"silent for long":                    {true, [][]Sighting{{Silent, Silent}, {Silent, Silent}}, "Pending"},
		"down but listed as ready":           {true, [][]Sighting{{Current, Down}}, "Pending"},
		"down and not ready":                 {false, [][]Sighting{{Current, Down}}, "Confirmed"},
		"not ready but still routing":        {false, [][]Sighting{{Current, Behind}}, "Pending"},
		"all down":                           {false, [][]Sighting{{Down, Down}}, "Pending"},
	} {
		s := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}
		survey := Survey{Questions: []Question{{Proxy: "a", Gateway: "edge", Ready: c.ready}, {Proxy: "b", Gateway: "edge", Ready: c.ready}}}
		for i, round := range c.rounds {
			s.Routing.Status = Status(s, survey, []Reply{{Sighting: round[0]}, {Sighting: round[1]}}, start.Add(time.Duration(i)*time.Minute))
		}
		tally := s.Routing.Status.Confirmation
		assert.EqualValues(t, c.want, tally.Result, name)
		assert.Equal(t, c.want != "Pending", Settled(s, survey), name)
		if c.want == "Pending" {
			assert.True(t, tally.Since.Time.Equal(start), "%s: the timeout's clock keeps running", name)
		}
	}
}

func TestSettlingStartsAgainWhenARouteIsRewritten(t *testing.T) {
	s, start := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}, time.Unix(1000, 0)
	survey := Survey{Routes: []v1alpha1.ObservedRoute{{Generation: 1}}}
	survey.find(v1alpha1.ResultUnverifiable, ReasonNoInstances, "no list")
	s.Routing.Status = Status(s, survey, nil, start)
	assert.Equal(t, start, Status(s, survey, nil, start.Add(time.Minute)).Confirmation.Since.Time)

	survey.Routes = []v1alpha1.ObservedRoute{{Generation: 3}}
	assert.Equal(t, start.Add(time.Minute), Status(s, survey, nil, start.Add(time.Minute)).Confirmation.Since.Time)
}

func TestAWithdrawalFromARejectedRouteCarriesNoProbe(t *testing.T) {
	for reason, probed := range map[string]bool{"UnsupportedValue": false, "NotAllowedByListeners": true} {
		s := Snapshot{Routing: claimed(t, v1alpha1.ClaimWithdrawn)}
		write, err := s.render(parseRoute(t, `{metadata: {name: web}, spec: {parentRefs: [{name: edge}], rules: []},
			status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, status: "False", reason: `+reason+`}]}]}}`))
		require.NoError(t, err)
		assert.Equal(t, probed, strings.Contains(fmt.Sprint(write.Body), "/.sluice/"), reason)
	}
}
