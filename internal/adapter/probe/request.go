package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// maxAnswer is how much of a body is read.
const maxAnswer = 64 << 10

type response struct {
	status   int
	location string
	// body is the start of a server error's.
	body string
	// code and message are a gRPC call's status, and version is the header that the proxy may have added.
	code, message, version string
}

func get(ctx context.Context, target traffic.Target, path string) (response, error) {
	return send(ctx, target, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path}, Header: http.Header{}}, nil)
}

// call makes a gRPC call with an empty message. It does without a gRPC client, which would hide a proxy's own HTTP status.
func call(ctx context.Context, target traffic.Target, path, version string) (response, error) {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	request := &http.Request{
		Method: http.MethodPost, URL: &url.URL{Path: path}, Body: io.NopCloser(bytes.NewReader(make([]byte, 5))),
		Header: http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}},
	}
	request.Header.Set(route.VersionHeader, version)
	return send(ctx, target, request, &protocols)
}

// send makes one request on a connection of its own, so that it meets the proxy's newest configuration.
func send(ctx context.Context, target traffic.Target, request *http.Request, protocols *http.Protocols) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request.Host, request.URL.Host, request.URL.Scheme = target.Host, target.Address, "http"
	if target.TLS {
		request.URL.Scheme = "https"
	}
	request.Header.Set("User-Agent", "sluice-probe")
	// The host may be made up, and a private CA unknown here. The probe sends no credentials.
	transport := egress.InfrastructureTransport(&tls.Config{ServerName: target.Host, InsecureSkipVerify: true}, protocols) //nolint:gosec // see above
	defer transport.CloseIdleConnections()
	answer, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return response{}, fmt.Errorf("probe %s: %w", target.Address, err)
	}
	defer answer.Body.Close()
	got := response{status: answer.StatusCode, version: answer.Header.Get(route.VersionHeader)}
	if protocols == nil && got.status >= http.StatusInternalServerError {
		// A body that breaks off is compared as far as it came.
		body, _ := io.ReadAll(io.LimitReader(answer.Body, maxAnswer))
		got.body = string(body)
	}
	if location, err := url.Parse(answer.Header.Get("Location")); err == nil && answer.StatusCode/100 == 3 {
		got.location = cmp.Or(location.Hostname(), target.Host)
	}
	if protocols != nil {
		// Trailers follow the body. If that breaks off, the status stays empty.
		_, _ = io.CopyN(io.Discard, answer.Body, maxAnswer)
		got.code = cmp.Or(answer.Header.Get("Grpc-Status"), answer.Trailer.Get("Grpc-Status"))
		got.message = cmp.Or(answer.Header.Get("Grpc-Message"), answer.Trailer.Get("Grpc-Message"))
	}
	return got, nil
}
