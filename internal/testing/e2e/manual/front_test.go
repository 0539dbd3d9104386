package manual

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// frontTemporal puts the real Temporal behind what Temporal Cloud has: TLS, with a client certificate and an API key
// required. It writes the clients' files into the user's folder, and returns its address.
func (u user) frontTemporal(apiKey string) string {
	chain, key, err := cert.GenerateSelfSignedCertKey("temporal.test", nil, nil)
	require.NoError(u, err)
	own, err := tls.X509KeyPair(chain, key)
	require.NoError(u, err)
	u.write("ca.crt", string(chain))
	clientChain, clientKey, err := cert.GenerateSelfSignedCertKey("worker", nil, nil)
	require.NoError(u, err)
	client, err := tls.X509KeyPair(clientChain, clientKey)
	require.NoError(u, err)
	u.write("tls.crt", string(clientChain))
	u.write("tls.key", string(clientKey))

	upstream := &http.Transport{Protocols: new(http.Protocols)}
	upstream.Protocols.SetUnencryptedHTTP2(true)
	quiet, target := log.New(io.Discard, "", 0), &url.URL{Scheme: "http", Host: u.box.TemporalAddress}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: upstream, ErrorLog: quiet, ModifyResponse: keepStatus}
	u.front = &http.Server{
		ErrorLog: quiet, TLSConfig: &tls.Config{Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAnyClientCert},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+apiKey || !r.TLS.PeerCertificates[0].Equal(client.Leaf) {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			proxy.ServeHTTP(w, r)
		}),
	}
	listener, err := new(net.ListenConfig).Listen(u.Context(), "tcp", "127.0.0.1:0")
	require.NoError(u, err)
	go func() { _ = u.front.ServeTLS(listener, "", "") }()
	return listener.Addr().String()
}

// keepStatus moves an error that gRPC has sent as headers alone into trailers, which outlast the proxy's flush.
func keepStatus(response *http.Response) error {
	for _, name := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
		if values := response.Header[name]; values != nil {
			if response.Trailer == nil {
				response.Trailer = http.Header{}
			}
			response.Trailer[name] = values
			delete(response.Header, name)
		}
	}
	return nil
}
