package xds

import (
	"maps"
	"slices"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/text"
)

// subscription is what one stream has asked for, been sent and acknowledged, of one type.
type subscription struct {
	names []string
	// unanswered is true when a name has been added, which must be answered even if nothing has changed.
	unanswered     bool
	nonce, version string
	// sent and acked hold digests by name. A name leaves acked when other content is sent,
	// so that a change which is taken back needs an ACK of its own.
	sent, acked map[string]string
	// rejection is the client's reason for refusing the last response, if it has.
	rejection string
}

// handleRequest updates the subscription from a request, which may be an ACK, a NACK or a change of names.
func (s *subscription) handleRequest(request *discoveryv3.DiscoveryRequest) {
	// The client has yet to see the last response, and will ask again when it has.
	if request.GetResponseNonce() != s.nonce && s.nonce != "" {
		return
	}
	switch detail := request.GetErrorDetail(); {
	case s.nonce == "":
	case detail != nil:
		s.rejection = text.Line(detail.GetMessage()+" ", 300)
	case request.GetVersionInfo() == s.version && s.rejection == "":
		// After a NACK, a change of names has the same nonce and no error.
		s.acked = maps.Clone(s.sent)
	}
	names := slices.Compact(slices.Sorted(slices.Values(request.GetResourceNames())))
	for _, name := range names {
		if !s.wants(name) {
			s.unanswered = true
		}
	}
	s.names = names
	for _, digests := range []map[string]string{s.sent, s.acked} {
		maps.DeleteFunc(digests, func(name, _ string) bool { return !s.wants(name) })
	}
}

func (s *subscription) wants(name string) bool {
	_, found := slices.BinarySearch(s.names, name)
	return found
}

// respond returns the response that brings the client up to some resources, or nil when it has been sent them.
func (s *subscription) respond(resources map[string]*resource, nonce string) *discoveryv3.DiscoveryResponse {
	response, digests := &discoveryv3.DiscoveryResponse{Nonce: nonce}, map[string]string{}
	var all []string
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		response.Resources, all = append(response.Resources, resources[name].body), append(all, resources[name].digest)
		digests[name] = resources[name].digest
	}
	if !s.unanswered && maps.Equal(digests, s.sent) {
		return nil
	}
	response.VersionInfo = names.Digest(16, all...)
	maps.DeleteFunc(s.acked, func(name, digest string) bool { return digests[name] != digest })
	s.unanswered, s.nonce, s.version, s.sent, s.rejection = false, nonce, response.GetVersionInfo(), digests, ""
	return response
}

// has reports whether the client has acknowledged a resource as it is, and if not, any reason that it gave.
func (s *subscription) has(name string, current *resource) (acked bool, rejection string) {
	if s.acked[name] == current.digest {
		return true, ""
	}
	if s.sent[name] == current.digest {
		return false, s.rejection
	}
	return false, ""
}
