// Package secrets turns references to Secrets into the credentials of a request. Its errors never hold a Secret's value.
package secrets

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
)

// Source gives the values of Secrets. A kube.Client is one.
type Source interface {
	SecretValue(ctx context.Context, namespace string, ref v1alpha1.SecretKeyRef) (string, error)
}

// Reader reads the Secrets of one namespace.
type Reader struct {
	Source    Source
	Namespace string
}

// Value returns a value of a Secret without the white space around it, such as the line end that a file leaves.
func (r Reader) Value(ctx context.Context, ref v1alpha1.SecretKeyRef) (string, error) {
	value, err := r.Source.SecretValue(ctx, r.Namespace, ref)
	return strings.TrimSpace(value), err
}

// HeaderValue returns a value that is to be sent in an HTTP header.
func (r Reader) HeaderValue(ctx context.Context, ref v1alpha1.SecretKeyRef) (string, error) {
	value, err := r.Value(ctx, ref)
	if err == nil && !httpguts.ValidHeaderFieldValue(value) {
		return "", fmt.Errorf("key %s of Secret %s cannot be sent in a header; it must be one line with no control characters", ref.Key, ref.Name)
	}
	return value, err
}

// TLS returns a client's TLS configuration, or nil if there is no spec.
func (r Reader) TLS(ctx context.Context, spec *v1alpha1.ClientTLS) (*tls.Config, error) {
	if spec == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: spec.ServerName, InsecureSkipVerify: spec.InsecureSkipVerify} //nolint:gosec // only if the user asks
	if spec.CA == nil {
		return config, nil
	}
	authorities, err := r.Value(ctx, *spec.CA)
	if err != nil {
		return nil, err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
		return nil, fmt.Errorf("key %s of Secret %s holds no PEM certificate", spec.CA.Key, spec.CA.Name)
	}
	return config, nil
}

// Credentials returns the headers and the TLS configuration of a check's request.
func (r Reader) Credentials(ctx context.Context, access v1alpha1.Access) (egress.Credentials, error) {
	config, err := r.TLS(ctx, access.TLS)
	if err != nil {
		return egress.Credentials{}, err
	}
	credentials := egress.Credentials{Header: http.Header{}, TLS: config}
	for _, header := range access.Headers {
		if header.Secret != nil {
			header.Value, err = r.HeaderValue(ctx, *header.Secret)
			if err != nil {
				return egress.Credentials{}, err
			}
			credentials.Secrets = append(credentials.Secrets, header.Value)
		}
		credentials.Header.Set(string(header.Name), header.Value)
	}
	if access.BearerToken != nil {
		token, err := r.HeaderValue(ctx, *access.BearerToken)
		if err != nil {
			return egress.Credentials{}, err
		}
		credentials.Secrets = append(credentials.Secrets, token)
		credentials.Header.Set("Authorization", "Bearer "+token)
	}
	if basic := access.BasicAuth; basic != nil {
		password, err := r.Value(ctx, basic.Password)
		if err != nil {
			return egress.Credentials{}, err
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(basic.Username + ":" + password))
		credentials.Secrets = append(credentials.Secrets, password, encoded)
		credentials.Header.Set("Authorization", "Basic "+encoded)
	}
	return credentials, nil
}
