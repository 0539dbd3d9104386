package egress

import (
	"crypto/tls"
	"errors"
	"net/http"
)

// ErrDown is the error of an instance that does not listen.
var ErrDown = errors.New("refuses connections")

// InfrastructureTransport returns a transport for a probe or a push, which opens a connection for each request.
func InfrastructureTransport(config *tls.Config, protocols *http.Protocols) *http.Transport {
	return &http.Transport{
		DialContext:       Guard{Purpose: Infrastructure}.DialContext,
		DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10, Protocols: protocols, TLSClientConfig: config,
	}
}
