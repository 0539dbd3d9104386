// Package gateway asks gateway instances, each directly, what they route by.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"sluice.dev/sluice/internal/egress"
	"sluice.dev/sluice/internal/traffic"
)

const (
	requestTimeout = 2 * time.Second
	// maxReachRequests bounds how many of a Service's endpoints one round samples.
	maxReachRequests = 8
)

// Ask puts a question to a proxy, on every listener that serves the route.
func Ask(ctx context.Context, question traffic.Question) traffic.Reply {
	reply := traffic.Reply{Sighting: traffic.Silent, Detail: "has no listener to ask"}
	for _, target := range question.Targets {
		next := ask(ctx, question, target)
		switch next.Sighting {
		case traffic.Blocked:
			// A listener that only redirects to HTTPS, say, cannot speak against one that answers.
			if reply.Sighting != traffic.Current {
				reply = next
			}
		case traffic.Current:
			reply = next
		default:
			return next
		}
	}
	return reply
}

// Ping says why a listener is not up, if it is not. The request is about the server itself, and any answer or refusal will do.
func Ping(ctx context.Context, target traffic.Target) error {
	_, err := send(ctx, target, &http.Request{Method: http.MethodOptions, URL: &url.URL{Opaque: "*"}, Header: http.Header{}}, nil)
	if err == nil {
		return nil
	}
	switch reply := failure(err); reply.Sighting {
	case traffic.Blocked:
		return nil
	case traffic.Down:
		return ErrDown
	default:
		return errors.New(reply.Detail)
	}
}

func ask(ctx context.Context, question traffic.Question, target traffic.Target) traffic.Reply {
	if question.GRPC {
		return askGRPC(ctx, question, target)
	}
	got, err := get(ctx, target, question.Path)
	if err != nil {
		return failure(err)
	}
	reply := readVersion(got, question.Answer)
	if reply.Sighting == traffic.Blocked && len(question.Application) > 0 {
		// A proxy that merely lags passes the probe on, and it is the application that turns it away.
		if direct, _ := get(ctx, traffic.Target{Address: question.Application[0], Host: target.Host}, question.Path); direct.status == got.status {
			reply = traffic.Reply{Sighting: traffic.Silent, Detail: reply.Detail + ", as the application does"}
		}
	}
	if reply.Sighting != traffic.Current || len(question.Reach.Pods) == 0 {
		return reply
	}
	if detail := tryReach(ctx, target, question.Reach); detail != "" {
		return traffic.Reply{Sighting: traffic.Behind, Detail: fmt.Sprintf("has the change, but cannot reach Service %s: %s", question.Reach.Service, detail)}
	}
	return reply
}

func readVersion(got response, want string) traffic.Reply {
	// Only the host is compared: gateways add ports and change schemes.
	switch host := got.location; {
	case host == want:
		return traffic.Reply{Sighting: traffic.Current}
	case strings.HasSuffix(host, ".sluice.invalid"):
		return traffic.Reply{Sighting: traffic.Behind, Detail: "routes by an earlier change"}
	case host != "":
		return traffic.Reply{Sighting: traffic.Blocked, Detail: fmt.Sprintf("answers %d with a redirect elsewhere", got.status)}
	}
	switch got.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusBadRequest:
		return traffic.Reply{Sighting: traffic.Blocked, Detail: fmt.Sprintf("answers %d %s", got.status, http.StatusText(got.status))}
	default:
		return traffic.Reply{Sighting: traffic.Silent, Detail: "does not have the probe's rule yet"}
	}
}

// failure leaves addresses and ports out of the detail, so that the same failure gives the same status.
func failure(err error) traffic.Reply {
	refusal, refused := errors.AsType[egress.Refusal](err)
	opErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return traffic.Reply{Sighting: traffic.Down, Detail: "refuses connections"}
	case refused:
		return traffic.Reply{Sighting: traffic.Silent, Detail: "is not asked: " + refusal.Reason}
	case opErr != nil && opErr.Op == "remote error":
		return traffic.Reply{Sighting: traffic.Blocked, Detail: "refuses the TLS handshake, as when it wants a client certificate"}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return traffic.Reply{Sighting: traffic.Blocked, Detail: "closes the connection, as when it wants the PROXY protocol"}
	default:
		return traffic.Reply{Sighting: traffic.Silent, Detail: "does not answer"}
	}
}

// tryReach sends requests through the proxy to a Service, and says what went wrong, if anything.
// It sends several, since a proxy may hold dead endpoints beside live ones.
func tryReach(ctx context.Context, target traffic.Target, reach traffic.Reach) string {
	var pods *response
	for range min(len(reach.Pods)+1, maxReachRequests) {
		got, err := get(ctx, target, reach.Path)
		if err != nil {
			return "no answer"
		}
		if got.status < http.StatusInternalServerError {
			continue
		}
		if pods == nil {
			// When this fails, the status stays 0.
			direct, _ := get(ctx, traffic.Target{Address: reach.Pods[0], Host: target.Host}, reach.Path)
			pods = &direct
		}
		if !fromApplication(got, *pods) {
			return fmt.Sprintf("answers %d", got.status)
		}
	}
	return ""
}

// fromApplication tells an application's own server error, which proves reach,
// from a proxy's. A pod that answers the same settles it. Failing that, proxies
// use 502 to 504, and a bare 500 for a backend that they cannot resolve.
func fromApplication(got, direct response) bool {
	return got.status == direct.status || (got.status == http.StatusInternalServerError && got.hasBody)
}
