package egress

import (
	"cmp"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/testing/proptest"
)

// These tests ask the checks themselves. Nothing is resolved or dialled.

// places is a cluster as namespace shop sees it.
type places map[string]Place

func (p places) Locate(_ string, address netip.AddrPort) Place { return p[address.Addr().String()] }

var cluster = places{"10.96.0.1": OwnService, "2600::1": OwnService, "10.96.0.2": Inside, "2600::2": Inside, "34.118.224.2": Inside, "10.96.0.3": NoSelector, "10.96.0.4": StrayEndpoint}

func check(purpose Purpose, p Policy, target, ip string) error {
	g := Guard{purpose, p, "shop", cluster}
	_, port, _ := net.SplitHostPort(target)
	return cmp.Or(g.CheckName(target), g.CheckAddress(target, net.JoinHostPort(ip, port)))
}

var (
	linkLocal = []string{"169.254.0.1", "::ffff:169.254.0.1", "64:ff9b::a9fe:1", "2002:a9fe:1::", "fe80::1", "fe80::1%eth0", "fd00:ec2::254", "100.100.100.200", "168.63.129.16"}
	loopback  = []string{"127.0.0.1", "127.9.9.9", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "::127.0.0.1"}
	private   = []string{
		"10.0.0.1", "172.31.0.1", "192.168.0.1", "100.64.0.1", "198.18.0.1", "224.0.0.1", "255.255.255.255", "fd00::1", "fec0::1", "ff02::1", "2001::1", "64:ff9b:1:2::1",
		"10.96.0.2", "2600::2", "34.118.224.2", "64:ff9b::34.118.224.2", "64:ff9b::10.96.0.1", "10.96.0.3", "10.96.0.4",
	}
	open = []string{"11.0.0.1", "172.32.0.1", "2600::3", "64:ff9b::11.0.0.1", "10.96.0.1", "::ffff:10.96.0.1", "2600::1"}
)

func TestTheDefaults(t *testing.T) {
	for _, c := range []struct {
		addresses []string
		// from is the first purpose that may reach them.
		from   Purpose
		advice string
	}{{open, UserRequest, ""}, {private, Query, "--outbound-extra-hosts"}, {loopback, Infrastructure, "--outbound-extra-hosts"}, {linkLocal, Infrastructure + 1, "link-local"}} {
		for _, ip := range c.addresses {
			for _, purpose := range []Purpose{UserRequest, Query, Infrastructure} {
				if err := check(purpose, Policy{}, "a.test:80", ip); purpose >= c.from {
					require.NoError(t, err, "%s for purpose %d", ip, purpose)
				} else {
					require.ErrorContains(t, err, c.advice, "%s for purpose %d", ip, purpose)
				}
			}
		}
	}
	require.Error(t, check(Query, Policy{}, ":80", ""))
}

func TestEveryFormOfAnAddressIsJudgedAlike(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		b := [4]byte{rapid.SampledFrom([]byte{10, 11, 100, 127, 169, 172, 192, 240}).Draw(t, "a"), rapid.SampledFrom([]byte{1, 16, 64, 168, 254}).Draw(t, "b"), 1, rapid.Byte().Draw(t, "d")}
		ip, purpose := netip.AddrFrom4(b).String(), Purpose(rapid.IntRange(0, 2).Draw(t, "purpose"))
		for _, form := range []string{"::ffff:" + ip, "64:ff9b::" + ip, "64:ff9b:1::" + ip, "::" + ip, "::ffff:0:" + ip, netip.AddrFrom16([16]byte{0x20, 2, b[0], b[1], b[2], b[3]}).String()} {
			assert.Equal(t, check(purpose, Policy{}, "a.test:80", ip), check(purpose, Policy{}, "a.test:80", form), form)
		}
	})
}

func TestOnlyItsOwnFlagOpensLinkLocalAddresses(t *testing.T) {
	for _, ip := range linkLocal {
		for _, p := range []Policy{{}, {Hosts: []string{"a.test"}}, {ExtraHosts: []string{"a.test", "0.0.0.0/0", "::/0"}}} {
			require.ErrorContains(t, check(UserRequest, p, "a.test:80", ip), "--outbound-allow-link-local")
			p.AllowLinkLocal = true
			require.NoError(t, check(UserRequest, p, "a.test:80", ip))
			require.ErrorContains(t, check(Infrastructure, p, "a.test:80", ip), "link-local")
		}
	}
}

func TestTheOnlyHosts(t *testing.T) {
	p := Policy{Hosts: []string{"api.test", "secure.test:443", "*.svc", "[::1]:81", "rooted.test.", "127.0.0.1"}}
	for target, allowed := range map[string]bool{
		"api.test:9090": true, "API.test.:80": true, "secure.test:443": true, "a.b.svc:80": true, "[::1]:81": true, "rooted.test:80": true,
		"secure.test:80": false, "a.api.test:80": false, "api.test.other.test:80": false, "svc:80": false, "asvc:80": false, "[::1]:80": false, "ap\u0130.test:80": false,
	} {
		for _, ip := range []string{"127.0.0.1", "10.96.0.1", "10.96.0.2", "11.0.0.1"} {
			assert.Equal(t, allowed, check(UserRequest, p, target, ip) == nil, target)
			assert.Equal(t, allowed, check(Query, p, target, ip) == nil, target)
			require.NoError(t, check(Infrastructure, p, target, ip))
		}
	}
}

func TestExtraHostsAddToTheDefaults(t *testing.T) {
	p := Policy{ExtraHosts: []string{"gate.test:443", "*.corp", "10.1.0.0/16", "fd00:1::/32", "127.0.0.1:81"}}
	for c, allowed := range map[[2]string]bool{
		{"gate.test:443", "10.96.0.2"}: true, {"a.corp:80", "10.0.0.1"}: true, {"a.test:80", "10.1.2.3"}: true, {"a.test:80", "fd00:1::1"}: true,
		{"localhost:81", "127.0.0.1"}: true, {"a.test:80", "11.0.0.1"}: true, {"a.test:80", "10.96.0.1"}: true,
		{"gate.test:80", "10.96.0.2"}: false, {"a.test:80", "10.2.0.1"}: false, {"localhost:80", "127.0.0.1"}: false,
	} {
		assert.Equal(t, allowed, check(UserRequest, p, c[0], c[1]) == nil, c)
	}
}

func TestValidatingHosts(t *testing.T) {
	hosts := []string{"prometheus", "a.test:443", "*.svc", "10.0.0.1", "[::1]:80"}
	require.NoError(t, Policy{Hosts: hosts}.Validate())
	require.NoError(t, Policy{ExtraHosts: append(hosts, "10.0.0.0/8", "fd00::/8")}.Validate())
	for _, host := range []string{"", "*", "*a.test", "a.*", "A.test", "https://a.test", "a.test/b", "::1", "10.0.0.0/33"} {
		require.ErrorContains(t, Policy{Hosts: []string{host}}.Validate(), "--outbound-hosts", host)
		require.ErrorContains(t, Policy{ExtraHosts: []string{host}}.Validate(), "--outbound-extra-hosts", host)
	}
	require.Error(t, Policy{Hosts: []string{"10.0.0.0/8"}}.Validate())
	require.ErrorContains(t, Policy{Hosts: hosts, ExtraHosts: hosts}.Validate(), "use one of the two")
}
