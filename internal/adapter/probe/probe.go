// Package probe asks each instance of a gateway directly which version of a route it has.
package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

const requestTimeout = 2 * time.Second

// Ask puts a question to a proxy, on every listener that serves the route.
func Ask(ctx context.Context, question traffic.Question) traffic.Reply {
	reply := traffic.Reply{Result: traffic.Silent, Detail: "has no listener to probe"}
	for _, target := range question.Targets {
		next := ask(ctx, question, target)
		switch next.Result {
		case traffic.Blocked:
			// A listener that turns the probe away, as by redirecting to HTTPS, does not outweigh one that answers it.
			if reply.Result != traffic.Current {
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

// Ping returns an error if a listener is not up. It sends OPTIONS *, and any answer or refusal shows that the listener is up.
func Ping(ctx context.Context, target traffic.Target) error {
	_, err := send(ctx, target, &http.Request{Method: http.MethodOptions, URL: &url.URL{Opaque: "*"}, Header: http.Header{}}, nil)
	if err == nil {
		return nil
	}
	switch reply := failure(err); reply.Result {
	case traffic.Blocked:
		return nil
	case traffic.Down:
		return egress.ErrDown
	default:
		return errors.New(reply.Detail)
	}
}

// Redirect returns the host to which a proxy redirects a request, or nothing.
func Redirect(ctx context.Context, target traffic.Target, path, query string, header http.Header) string {
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path, RawQuery: query}, Header: http.Header{}}
	maps.Copy(request.Header, header)
	// A request that fails has not been redirected.
	got, _ := send(ctx, target, request, nil)
	return got.location
}

func ask(ctx context.Context, question traffic.Question, target traffic.Target) traffic.Reply {
	if question.GRPC {
		return askGRPC(ctx, question, target)
	}
	got, err := get(ctx, target, question.Path)
	if err != nil {
		return unanswered(question, err)
	}
	reply := readVersion(got, question.Answer)
	if reply.Result == traffic.Blocked && len(question.Application) > 0 {
		// A proxy that merely lags passes the probe on, and it is the application that turns it away.
		if direct, _ := get(ctx, traffic.Target{Address: question.Application[0], Host: target.Host}, question.Path); direct.status == got.status {
			reply = traffic.Reply{Result: traffic.Silent, Detail: reply.Detail + ", as the application does"}
		}
	}
	if reply.Result != traffic.Current || len(question.Reach.Pods) == 0 {
		return reply
	}
	if detail := tryReach(ctx, question, target); detail != "" {
		return unreached(question.Reach, detail)
	}
	return reply
}

func unreached(reach traffic.Reach, detail string) traffic.Reply {
	detail = fmt.Sprintf("has the change, but cannot reach Service %s: %s", reach.Service, detail)
	if len(reach.Untried) > 0 {
		detail += fmt.Sprintf("; if the gateway does not support %s, remove that from the route's annotation %s", text.List(reach.Untried), v1alpha1.AnnotationSupportedFeatures)
	}
	return traffic.Reply{Result: traffic.Behind, Detail: detail}
}

// unanswered is the reply of a proxy to which a request has failed. A Gateway's address is often closed to the cluster's own pods.
func unanswered(question traffic.Question, err error) traffic.Reply {
	reply := failure(err)
	if question.Shared {
		reply.Result = traffic.Blocked
	}
	return reply
}

func readVersion(got response, want string) traffic.Reply {
	// Only the host is compared: gateways add ports and change schemes.
	switch host := got.location; {
	case host == want:
		return traffic.Reply{Result: traffic.Current}
	case strings.HasSuffix(host, route.AnswerSuffix):
		return traffic.Reply{Result: traffic.Behind, Detail: "still uses an earlier version of the route"}
	case host != "":
		return traffic.Reply{Result: traffic.Blocked, Detail: fmt.Sprintf("answers %d with a redirect elsewhere", got.status)}
	}
	switch got.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusBadRequest:
		return traffic.Reply{Result: traffic.Blocked, Detail: fmt.Sprintf("answers %d %s", got.status, http.StatusText(got.status))}
	default:
		return traffic.Reply{Result: traffic.Silent, Detail: "does not have the probe's rule yet"}
	}
}

// failure turns the error of a request into a reply. It leaves addresses and ports out, so that the same failure gives the
// same status.
func failure(err error) traffic.Reply {
	refusal, refused := errors.AsType[egress.Refusal](err)
	opErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return traffic.Reply{Result: traffic.Down, Detail: "refuses connections"}
	case refused:
		return traffic.Reply{Result: traffic.Silent, Detail: "is not contacted: " + refusal.Reason}
	case opErr != nil && opErr.Op == "remote error":
		return traffic.Reply{Result: traffic.Blocked, Detail: "refuses the TLS handshake (it may require a client certificate)"}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return traffic.Reply{Result: traffic.Blocked, Detail: "closes the connection (it may require the PROXY protocol)"}
	default:
		return traffic.Reply{Result: traffic.Silent, Detail: "does not answer"}
	}
}

// tryReach sends requests through the proxy to a Service, and says what went wrong, if anything.
// It sends several, since a proxy may hold dead endpoints beside live ones.
func tryReach(ctx context.Context, question traffic.Question, target traffic.Target) string {
	reach := question.Reach
	var pods *response
	for range traffic.ReachRequests(len(reach.Pods)) {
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
		if !fromApplication(question, got, *pods) {
			return fmt.Sprintf("answers %d", got.status)
		}
	}
	return ""
}

// fromApplication reports whether a server error came from the application, which proves that the proxy reaches it. It
// compares the error with a pod's direct answer. If no pod can be asked, only a 500 counts, and only if it is known not to
// be the proxy's own page.
func fromApplication(question traffic.Question, got, direct response) bool {
	proxysOwn := got.body == "" || slices.ContainsFunc(question.ErrorPages, func(page string) bool {
		return strings.Contains(got.body, page) && !strings.Contains(direct.body, page)
	})
	switch {
	case got.status == direct.status && got.body == direct.body:
		return true
	case proxysOwn:
		return false
	case direct.status == 0 || direct.status == http.StatusForbidden:
		// A network policy or a mesh keeps the worker from the pods.
		return got.status == http.StatusInternalServerError && question.KnownGateway
	default:
		// An application's page may hold a time or a request's ID, but begins alike each time.
		return got.status == direct.status && sameStart(got.body, direct.body)
	}
}

func sameStart(a, b string) bool {
	const enough = 8
	return len(a) >= enough && strings.HasPrefix(b, a[:enough])
}
