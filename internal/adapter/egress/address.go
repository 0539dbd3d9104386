package egress

import (
	"net/netip"
	"slices"
)

type ranges []netip.Prefix

func parseRanges(each ...string) (parsed ranges) {
	for _, text := range each {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

func (r ranges) contain(ip netip.Addr) bool {
	return slices.ContainsFunc(r, func(prefix netip.Prefix) bool { return prefix.Contains(ip) })
}

var (
	// metadata is the link-local ranges, and the metadata services of clouds that are outside them.
	metadata = parseRanges("169.254.0.0/16", "fe80::/10",
		"100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", // Alibaba, Azure, Oracle
		"fd00:ec2::254/128", "fd00:ec2::23/128", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128") // AWS, EKS, Google, Oracle
	// local holds the addresses that lead to the worker itself: loopback, and the unspecified addresses.
	local = parseRanges("127.0.0.0/8", "0.0.0.0/8", "::/127")
	// reserved holds the other ranges that the internet does not route, in IPv4 and within globalIPv6.
	reserved = parseRanges("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3", "2001::/23", "2001:db8::/32", "3fff::/20")
	globalIPv6 = netip.MustParsePrefix("2000::/3")

	// These end in an IPv4 address: NAT64's two prefixes, and the IPv4-compatible and IPv4-translated forms.
	endInIPv4 = parseRanges("64:ff9b::/96", "64:ff9b:1::/96", "::/96", "::ffff:0:0:0/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

// destination returns the IPv4 address that an IPv6 address is translated to, or else the address itself.
func destination(ip netip.Addr) netip.Addr {
	switch bytes := ip.As16(); {
	case endInIPv4.contain(ip) && !local.contain(ip):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(ip):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	default:
		return ip
	}
}

func public(ip netip.Addr) bool {
	return (ip.Is4() || globalIPv6.Contains(ip)) && !metadata.contain(ip) && !local.contain(ip) && !reserved.contain(ip)
}
