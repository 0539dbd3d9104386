package kube

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/adapter/egress"
)

// put adds objects, one a line, to a cache that has not been started.
func put[T interface{ GetName() string }](t *testing.T, c *Cache, kind string, decode func(map[string]any) (T, error), lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		var fields map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(line), &fields))
		object, err := decode(fields)
		require.NoError(t, err)
		for watched, informers := range c.informers {
			if watched.Name == kind {
				require.NoError(t, informers[""].GetIndexer().Add(object))
			}
		}
	}
}

func TestLocatingAnAddress(t *testing.T) {
	client, err := NewClient(&rest.Config{}, "test")
	require.NoError(t, err)
	c := NewCache(client, Scope{}, zap.NewNop())
	put(t, c, "Service", c.Services.decode, `
{metadata: {namespace: shop, name: web}, spec: {selector: {a: b}, clusterIPs: [10.96.0.1, "2600::1"], externalIPs: [10.9.9.9], ports: [{port: 80}]}}
{metadata: {namespace: bank, name: web}, spec: {selector: {a: b}, clusterIPs: ["2600::2"], ports: [{port: 80}]}}
{metadata: {namespace: shop, name: manual}, spec: {clusterIPs: [10.96.0.3], ports: [{port: 80}]}}
{metadata: {namespace: shop, name: added}, spec: {selector: {a: b}, clusterIPs: [10.96.0.4], ports: [{port: 80}]}}
{metadata: {namespace: shop, name: db}, spec: {clusterIP: None, clusterIPs: [None]}}
{metadata: {namespace: shop, name: alias}, spec: {type: ExternalName, externalName: web.bank.svc}}`)
	put(t, c, "Pod", c.Pods.decode, `
{metadata: {namespace: shop, name: web}, status: {podIP: 10.1.0.1}}
{metadata: {namespace: shop, name: db}, status: {podIP: 10.1.0.2, podIPs: [{ip: 10.1.0.2}, {ip: "2600:1::2"}]}}
{metadata: {namespace: shop, name: ended}, status: {podIP: 10.1.0.3, phase: Succeeded}}
{metadata: {namespace: bank, name: web}, status: {podIP: 10.1.0.3, podIPs: [{ip: 10.1.0.3}, {ip: "2600:1::3"}]}}`)
	put(t, c, "EndpointSlice", c.Slices.decode, `
{metadata: {namespace: shop, name: a, labels: {kubernetes.io/service-name: web}}, endpoints: [{addresses: [10.1.0.1]}, {addresses: [10.1.0.9], conditions: {ready: false, serving: false}}]}
{metadata: {namespace: shop, name: b, labels: {kubernetes.io/service-name: added}}, endpoints: [{addresses: [10.1.0.1]}, {addresses: [10.1.0.3]}]}
{metadata: {namespace: shop, name: c, labels: {kubernetes.io/service-name: db}}, ports: [{port: 80}], endpoints: [{addresses: ["2600:1::2"]}, {addresses: ["2600:1::3"]}]}`)
	put(t, c, "Node", c.Nodes.decode, `{metadata: {name: a}, spec: {podCIDRs: ["2600:2::/64"]}, status: {addresses: [{type: ExternalIP, address: 11.0.0.1}, {type: Hostname, address: a}]}}`)
	put(t, c, "ServiceCIDR", c.ServiceCIDRs.decode, `{metadata: {name: kubernetes}, spec: {cidrs: [34.118.224.0/20]}}`)

	for place, addresses := range map[egress.Place][]string{
		egress.OwnService:    {"10.96.0.1:80", "[2600::1]:80", "[2600:1::2]:80"},
		egress.NoSelector:    {"10.96.0.3:80"},
		egress.StrayEndpoint: {"10.96.0.4:80"},
		egress.Inside:        {"10.96.0.1:81", "[2600::2]:80", "10.1.0.1:80", "[2600:1::2]:81", "[2600:1::3]:80", "[2600:2::9]:80", "11.0.0.1:80", "34.118.224.9:80"},
		egress.Outside:       {"10.9.9.9:80", "11.0.0.2:80"},
	} {
		for _, address := range addresses {
			assert.Equal(t, place, c.Locate("shop", netip.MustParseAddrPort(address)), address)
		}
	}
}
