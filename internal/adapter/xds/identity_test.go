package xds

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	for listen, problem := range map[Listen]string{
		{}: "", {Address: "127.0.0.9:1"}: "", {Address: "[::1]:1"}: "", {Address: "localhost:1"}: "",
		{Address: ":1"}: "needs mutual TLS", {Address: "0.0.0.0:1"}: "needs mutual TLS", {Address: "xds.example:1"}: "needs mutual TLS",
		{Address: "18000"}: "HOST:PORT", {Address: ":1", CertFile: "a", KeyFile: "b"}: "must all be set together",
		{":1", "missing", "missing", "missing"}: "read --xds-tls-cert",
	} {
		if problem == "" {
			assert.NoError(t, listen.Check())
		} else {
			assert.ErrorContains(t, listen.Check(), problem)
		}
	}
}

// selfSigned returns a certificate for 127.0.0.1 with a SPIFFE ID in namespace shop, and its two files.
func selfSigned(t *testing.T) (_ tls.Certificate, certFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		URIs: []*url.URL{{Scheme: "spiffe", Host: "cluster.local", Path: "/ns/shop/sa/web"}},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "crt"), filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	require.NoError(t, err)
	return pair, certFile, keyFile
}

// identifier takes the service name of a health check for a node ID.
type identifier struct {
	healthv1.UnimplementedHealthServer
}

func (identifier) Check(ctx context.Context, request *healthv1.HealthCheckRequest) (*healthv1.HealthCheckResponse, error) {
	_, err := identify(ctx, request.GetService())
	return &healthv1.HealthCheckResponse{}, err
}

func TestAClientNeedsATrustedCertificateForItsNamespace(t *testing.T) {
	trusted, certFile, keyFile := selfSigned(t)
	untrusted, _, _ := selfSigned(t)
	listen := Listen{"127.0.0.1:0", certFile, keyFile, certFile}
	require.NoError(t, listen.Check())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", listen.Address)
	require.NoError(t, err)
	server := grpc.NewServer(listen.serverOptions()...)
	healthv1.RegisterHealthServer(server, identifier{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	roots := x509.NewCertPool()
	roots.AddCert(trusted.Leaf)
	for _, c := range []struct {
		certificates []tls.Certificate
		id           string
		want         codes.Code
	}{
		{[]tls.Certificate{trusted}, "shop/web-1", codes.OK},
		{[]tls.Certificate{trusted}, "sho/web-1", codes.PermissionDenied},
		{[]tls.Certificate{trusted}, "", codes.InvalidArgument},
		{[]tls.Certificate{untrusted}, "shop/web-1", codes.Unavailable},
		{nil, "shop/web-1", codes.Unavailable},
	} {
		connection, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithNoProxy(),
			grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, Certificates: c.certificates})))
		require.NoError(t, err)
		_, err = healthv1.NewHealthClient(connection).Check(t.Context(), &healthv1.HealthCheckRequest{Service: c.id})
		assert.Equal(t, c.want, status.Code(err), "%s: %v", c.id, err)
		require.NoError(t, connection.Close())
	}
}
