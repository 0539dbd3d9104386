package xds

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"sluice.dev/sluice/internal/plan/text"
)

// Listen says where and how the server listens.
type Listen struct {
	// Address is empty when the server is off.
	Address                         string
	CertFile, KeyFile, ClientCAFile string
}

// Check says what is wrong with the settings, if anything is.
func (l Listen) Check() error {
	if l.CertFile+l.KeyFile+l.ClientCAFile != "" {
		if l.Address == "" || l.CertFile == "" || l.KeyFile == "" || l.ClientCAFile == "" {
			return errors.New("--xds-tls-cert, --xds-tls-key and --xds-tls-client-ca must all be set together, and they need --xds-address")
		}
		_, err := l.loadTLS()
		return err
	}
	if l.Address == "" {
		return nil
	}
	host, _, err := net.SplitHostPort(l.Address)
	if err != nil {
		return fmt.Errorf("--xds-address must be HOST:PORT: %w", err)
	}
	if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && host != "localhost" {
		return fmt.Errorf("--xds-address %s is not on loopback, so it needs mutual TLS; set --xds-tls-cert, --xds-tls-key and --xds-tls-client-ca", l.Address)
	}
	return nil
}

func (l Listen) loadTLS() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("read --xds-tls-cert and --xds-tls-key: %w", err)
	}
	authorities, err := os.ReadFile(l.ClientCAFile)
	if err != nil {
		return nil, fmt.Errorf("read --xds-tls-client-ca: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("--xds-tls-client-ca %s contains no PEM certificate", l.ClientCAFile)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12}, nil
}

// credentials reads the files for each connection, so that they can be rotated.
func (l Listen) credentials() credentials.TransportCredentials {
	return credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.loadTLS() }})
}

// node is who a client says that it is.
type node struct {
	// name is how reports and status call it.
	name           string
	namespace, pod string
}

// identify reads a node ID of the form NAMESPACE/POD. Any other is a client with no Pod, in namespace default.
// A certificate with a SPIFFE ID confines its holder to that ID's namespace.
func identify(ctx context.Context, id string) (node, error) {
	if id == "" || len(id) > 320 {
		return node{}, status.Error(codes.InvalidArgument, "set node.id in the bootstrap configuration to NAMESPACE/POD")
	}
	n := node{name: text.Line(id, 320), namespace: "default"}
	if namespace, pod, found := strings.Cut(id, "/"); found {
		n.namespace, n.pod = namespace, pod
	}
	if info, ok := peerOf(ctx).AuthInfo.(credentials.TLSInfo); ok && info.SPIFFEID != nil {
		if rest, scoped := strings.CutPrefix(info.SPIFFEID.Path, "/ns/"); scoped && !strings.HasPrefix(rest+"/", n.namespace+"/") {
			return node{}, status.Errorf(codes.PermissionDenied, "node.id is in namespace %q, but the client certificate is for %s", n.namespace, info.SPIFFEID)
		}
	}
	return n, nil
}
