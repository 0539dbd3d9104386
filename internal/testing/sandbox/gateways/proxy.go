package gateways

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// config is all that a proxy routes by. It never changes once it is made.
type config struct {
	// sites come in the order that settles a tie: the oldest route first, and then by name.
	sites     []site
	endpoints map[target][]string
	// healthyAt is when a load balancer that registers targets itself finds each one healthy.
	healthyAt map[registration]time.Time
}

// site is the rules of a route on one hostname. In a mesh that is SERVICE:PORT.
type site struct {
	hostname string
	tlsOnly  bool
	actions  []*action
}

type registration struct {
	target
	address string
}

// find returns the rule that wins. Only routes with the most specific hostname count.
func (c *config) find(r *http.Request, host string) (best *action) {
	var rank []int
	bestHost := 0
	for _, s := range c.sites {
		specific := hostPrecedence(s.hostname, host)
		if specific < bestHost || s.tlsOnly && r.TLS == nil {
			continue
		}
		if specific > bestHost {
			best, rank, bestHost = nil, nil, specific
		}
		for _, a := range s.actions {
			for _, m := range a.matches {
				if m.passes(r) && slices.Compare(m.precedence(), rank) > 0 {
					best, rank = a, m.precedence()
				}
			}
		}
	}
	return best
}

// Instance is one proxy.
type Instance struct {
	// Name is its pod's, as NAMESPACE/NAME. Address is the host and port on which it serves.
	Name, Address string

	gateway *Gateway

	mu              sync.Mutex
	current, latest *config
	lagging         bool
	// credit and turns are the state of the round robin, among backends and among endpoints.
	credit map[*backend]int64
	turns  map[target]int
}

// Lag keeps the instance on its present configuration, or with false has it catch up.
func (in *Instance) Lag(lagging bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lagging = lagging
	in.catchUp()
}

func (in *Instance) receive(next *config) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.latest = next
	in.catchUp()
}

func (in *Instance) catchUp() {
	if !in.lagging && in.current != in.latest {
		in.current, in.credit = in.latest, map[*backend]int64{}
	}
}

// choose returns the rule, the backend and the endpoint for a request, as far as there are any.
func (in *Instance) choose(r *http.Request) (a *action, b *backend, endpoint string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	host := r.Host
	if name, _, err := net.SplitHostPort(host); err == nil && !in.gateway.Mesh {
		host = name
	}
	if a = in.current.find(r, host); a == nil {
		return nil, nil, ""
	}
	// Smooth weighted round robin, which gives each backend its exact share of any run of requests.
	var total int64
	for i := range a.backends {
		next := &a.backends[i]
		in.credit[next] += next.weight
		if total += next.weight; next.weight > 0 && (b == nil || in.credit[next] > in.credit[b]) {
			b = next
		}
	}
	if b == nil {
		return a, nil, ""
	}
	in.credit[b] -= total
	endpoints := in.current.endpoints[b.target]
	if in.gateway.HealthDelay > 0 {
		// Targets come and go apart from the rules, and with no delay but the health check's.
		now := in.gateway.newest.Load()
		endpoints = slices.DeleteFunc(slices.Clone(now.endpoints[b.target]), func(address string) bool {
			return time.Now().Before(now.healthyAt[registration{b.target, address}])
		})
	}
	if in.turns[b.target]++; len(endpoints) > 0 {
		endpoint = endpoints[in.turns[b.target]%len(endpoints)]
	}
	return a, b, endpoint
}

func (in *Instance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g := in.gateway
	a, b, endpoint := in.choose(r)
	if a == nil {
		g.answer(w, r, g.notFound, nil)
		return
	}
	redirect := slices.IndexFunc(a.filters, func(f gatewayv1.HTTPRouteFilter) bool { return f.RequestRedirect != nil })
	switch {
	case redirect >= 0:
		to := a.filters[redirect].RequestRedirect
		w.Header().Set("Location", location(r, to))
		g.answer(w, r, answer{status: ptr.Deref(to.StatusCode, http.StatusFound)}, a.filters)
	case b == nil && len(a.backends) > 0 && g.weighing == byPod, b != nil && !b.unresolved && endpoint == "":
		g.answer(w, r, g.noEndpoints, a.filters)
	case b == nil || b.unresolved:
		g.answer(w, r, g.unresolved, a.filters)
	default:
		g.forward(w, r, endpoint, b.h2c || g.Mesh && r.ProtoMajor == 2, slices.Concat(a.filters, b.filters))
	}
}

func location(r *http.Request, to *gatewayv1.HTTPRequestRedirectFilter) string {
	host, port, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = r.Host
	}
	next := url.URL{Scheme: "http", Host: cmp.Or(string(ptr.Deref(to.Hostname, "")), host), Path: r.URL.Path, RawQuery: r.URL.RawQuery}
	if r.TLS != nil {
		next.Scheme = "https"
	}
	if to.Scheme != nil {
		next.Scheme, port = *to.Scheme, ""
	}
	if to.Port != nil {
		port = strconv.Itoa(int(*to.Port))
	}
	if port != "" {
		next.Host = net.JoinHostPort(next.Host, port)
	}
	if to.Path != nil {
		next.Path = ptr.Deref(to.Path.ReplaceFullPath, next.Path)
	}
	return next.String()
}

func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, endpoint string, h2c bool, filters []gatewayv1.HTTPRouteFilter) {
	proxy := httputil.ReverseProxy{
		Transport: g.http1,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = "http", endpoint
			for _, filter := range filters {
				modify(request.Out.Header, filter.RequestHeaderModifier)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			for _, filter := range filters {
				modify(response.Header, filter.ResponseHeaderModifier)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			g.answer(w, r, answer{http.StatusBadGateway, "upstream connect error"}, filters)
		},
	}
	if h2c {
		proxy.Transport = g.h2c
	}
	proxy.ServeHTTP(w, r)
}

// answer is the proxy's own. It carries the rule's response headers, even as a gRPC status with no trailers after it,
// except in Linkerd, which makes its errors outside the rule.
func (g *Gateway) answer(w http.ResponseWriter, r *http.Request, a answer, filters []gatewayv1.HTTPRouteFilter) {
	for _, filter := range filters {
		if !g.Mesh {
			modify(w.Header(), filter.ResponseHeaderModifier)
		}
	}
	if !g.translatesErrors || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
		return
	}
	code := codes.Unknown
	if a.status == http.StatusNotFound {
		code = codes.Unimplemented
	} else if a.status > http.StatusInternalServerError {
		code = codes.Unavailable
	}
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Status", strconv.Itoa(int(code)))
	w.Header().Set("Grpc-Message", a.body)
}

func modify(header http.Header, filter *gatewayv1.HTTPHeaderFilter) {
	if filter == nil {
		return
	}
	for _, h := range filter.Set {
		header.Set(string(h.Name), h.Value)
	}
	for _, h := range filter.Add {
		header.Add(string(h.Name), h.Value)
	}
	for _, name := range filter.Remove {
		header.Del(name)
	}
}
