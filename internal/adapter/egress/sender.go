package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
)

const (
	// MaxAnswer is the most that is read of an answer.
	MaxAnswer    = 1 << 20
	maxRedirects = 3
)

// Sender makes the requests that the users of one namespace write: checks and notifications.
// Its errors never hold a URL, a header or a body, any of which may be a secret.
type Sender struct {
	Policy    Policy
	Namespace string
	Addresses AddressBook
	// Dial, if set, connects in place of the guard, and must apply the guard's rules itself.
	// It is for a program outside the cluster, which cannot dial a Service's address.
	Dial func(ctx context.Context, guard Guard, target string) (net.Conn, error)
}

// failure is an error whose text is safe to show.
type failure string

func (f failure) Error() string { return string(f) }

// Failuref returns an error that Explain passes on as it is. Its text must be safe to show.
func Failuref(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

// Credentials are what a request authenticates with.
type Credentials struct {
	// Header goes to the first URL's origin alone, never after a redirect to another.
	Header http.Header
	TLS    *tls.Config
	// Secrets are the values to keep out of any text that the source sends back.
	Secrets []string
}

// Client returns a client that connects only where the purpose allows. Its errors must go through Explain.
func (s Sender) Client(purpose Purpose, credentials Credentials) *http.Client {
	return &http.Client{
		Transport: transport{Guard{Purpose: purpose, Policy: s.Policy, Namespace: s.Namespace, Addresses: s.Addresses}, s.Dial, credentials},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// It would hold the first URL, which may be a secret.
			next.Header.Del("Referer")
			if len(via) > maxRedirects {
				return failure("the source redirects too often")
			}
			// Whatever answers the GET would pass for the gate. Only a 303 says that the POST has been dealt with.
			if next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther {
				return failure("the source redirects the POST without its body; give the URL that it redirects to")
			}
			return nil
		},
	}
}

// queryPath is the path of an instant query, after a prefix in which no server can see the end of the path.
var queryPath = regexp.MustCompile(`^[-\w.~:@/]*/api/v1/query$`)

// transport sends one request, which may be a redirect, on a connection of its own.
type transport struct {
	guard Guard
	dial  func(context.Context, Guard, string) (net.Conn, error)
	Credentials
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if (request.URL.Scheme != "http" && request.URL.Scheme != "https") || request.URL.Hostname() == "" {
		return nil, failure("the URL must start with http:// or https://")
	}
	// Only a query may go where queries go. Otherwise an address or a redirect could lead to any page of a private host.
	if !queryPath.MatchString(request.URL.EscapedPath()) {
		t.guard.Purpose = UserRequest
	}
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	request = request.Clone(request.Context())
	if first.URL.Scheme == request.URL.Scheme && first.URL.Host == request.URL.Host {
		for name, values := range t.Header {
			if strings.ContainsAny(strings.Join(values, ""), "\r\n") {
				return nil, failure("a header's value is not one line; check its Secret")
			}
			request.Header[name] = values
			if name == "Host" {
				request.Host = values[0]
			}
		}
	}
	base := &http.Transport{DialContext: t.guard.DialContext, TLSClientConfig: t.TLS, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	if t.dial != nil {
		base.DialContext = func(ctx context.Context, _, target string) (net.Conn, error) { return t.dial(ctx, t.guard, target) }
	}
	response, err := base.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxAnswer)
	}
	return response, err
}

// Send POSTs a body as JSON or, with none, GETs. The status is 0 unless an answer began.
func Send(ctx context.Context, client *http.Client, address, body string) (status int, answer []byte, _ error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return 0, nil, failure("the URL is malformed")
	}
	request.Header.Set("User-Agent", "sluice")
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, Explain(err)
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	if err != nil {
		return response.StatusCode, nil, Explain(err)
	}
	return response.StatusCode, answer, nil
}

// Explain turns the error of a request into one that is safe to show.
func Explain(err error) error {
	if refused, ok := errors.AsType[Refusal](err); ok {
		return refused
	}
	if failed, ok := errors.AsType[failure](err); ok {
		return failed
	}
	_, large := errors.AsType[*http.MaxBytesError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return failure("no answer came in time")
	case large:
		return failure("the answer is over 1 MiB")
	case untrusted:
		return failure("the certificate cannot be verified")
	case unresolved:
		return failure("the host's name cannot be resolved")
	case errors.Is(err, syscall.ECONNREFUSED):
		return failure("the connection is refused")
	default:
		return failure("the connection fails or breaks off")
	}
}
