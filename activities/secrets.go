package activities

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
)

// secret returns a value of a Secret, without the line end that a file leaves on it.
func (c *Cluster) secret(ctx context.Context, namespace string, ref v1alpha1.SecretKeyRef) (string, error) {
	value, err := c.Client.SecretValue(ctx, namespace, ref)
	return strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")), err
}

func (c *Cluster) clientTLS(ctx context.Context, namespace string, spec *v1alpha1.ClientTLS) (*tls.Config, error) {
	if spec == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: spec.ServerName, InsecureSkipVerify: spec.InsecureSkipVerify} //nolint:gosec // only if the user asks
	if spec.CA == nil {
		return config, nil
	}
	authorities, err := c.secret(ctx, namespace, *spec.CA)
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
		err = fmt.Errorf("key %s of Secret %s holds no PEM certificate", spec.CA.Key, spec.CA.Name)
	}
	return config, err
}

func (c *Cluster) credentials(ctx context.Context, namespace string, access v1alpha1.Access) (egress.Credentials, error) {
	config, err := c.clientTLS(ctx, namespace, access.TLS)
	credentials := egress.Credentials{Header: http.Header{}, TLS: config}
	keep := func(secret string) string {
		credentials.Secrets = append(credentials.Secrets, secret)
		return secret
	}
	read := func(ref v1alpha1.SecretKeyRef) string {
		value, readErr := c.secret(ctx, namespace, ref)
		err = cmp.Or(err, readErr)
		return keep(value)
	}
	for _, header := range access.Headers {
		if header.Secret != nil {
			header.Value = read(*header.Secret)
		}
		credentials.Header.Set(string(header.Name), header.Value)
	}
	if token := access.BearerToken; token != nil {
		credentials.Header.Set("Authorization", "Bearer "+read(*token))
	}
	if basic := access.BasicAuth; basic != nil {
		credentials.Header.Set("Authorization", "Basic "+keep(base64.StdEncoding.EncodeToString([]byte(basic.Username+":"+read(basic.Password)))))
	}
	return credentials, err
}
