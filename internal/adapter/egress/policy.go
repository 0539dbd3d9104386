package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Policy is where the operator lets checks and notifications go.
type Policy struct {
	// Hosts, if there are any, are the only ones: each a name, an address or *.SUFFIX, with or without a port.
	Hosts []string
	// ExtraHosts may be reached as well as the defaults. They may also be CIDRs.
	ExtraHosts     []string
	AllowLinkLocal bool
}

var hostSyntax = regexp.MustCompile(`^((\*\.)?[-a-z0-9.]+|\[[0-9a-f:]+\])(:[0-9]+)?$`)

// Validate says what is wrong with the policy, if anything is.
func (p Policy) Validate() error {
	if len(p.Hosts) > 0 && len(p.ExtraHosts) > 0 {
		return errors.New("--outbound-hosts lists the only hosts, so --outbound-extra-hosts cannot add to it; use one of the two")
	}
	for _, host := range p.Hosts {
		if !hostSyntax.MatchString(host) {
			return fmt.Errorf("--outbound-hosts %q: write HOST, HOST:PORT or *.SUFFIX, in lower case and with no scheme", host)
		}
	}
	for _, host := range p.ExtraHosts {
		if !ValidExtraHost(host) {
			return fmt.Errorf("--outbound-extra-hosts %q: write HOST, HOST:PORT, *.SUFFIX or a CIDR, in lower case and with no scheme", host)
		}
	}
	return nil
}

// Adds reports whether ExtraHosts has a target, HOST:PORT, or the address that it has resolved to, if it has.
func (p Policy) Adds(target, resolved string) bool {
	host, port, _ := net.SplitHostPort(target)
	address, err := netip.ParseAddrPort(resolved)
	return listsName(p.ExtraHosts, host, port) || (err == nil && listsAddress(p.ExtraHosts, address))
}

// ValidExtraHost reports whether a text may be among ExtraHosts.
func ValidExtraHost(host string) bool {
	_, err := netip.ParsePrefix(host)
	return err == nil || hostSyntax.MatchString(host)
}

// listsName reports whether a list has a host and port as a URL spells them.
func listsName(list []string, host, port string) bool {
	// The lower case of a name outside ASCII may be another name.
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return false
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return slices.ContainsFunc(list, func(entry string) bool {
		want := &url.URL{Host: entry}
		suffix, wildcard := strings.CutPrefix(strings.TrimSuffix(want.Hostname(), "."), "*")
		return (want.Port() == "" || want.Port() == port) && (host == suffix || (wildcard && strings.HasSuffix(host, suffix)))
	})
}

// listsAddress reports whether a list has an address, alone or in a CIDR.
func listsAddress(list []string, address netip.AddrPort) bool {
	return listsName(list, address.Addr().String(), strconv.Itoa(int(address.Port()))) || slices.ContainsFunc(list, func(entry string) bool {
		prefix, err := netip.ParsePrefix(entry)
		return err == nil && prefix.Contains(address.Addr())
	})
}
