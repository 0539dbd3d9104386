package apisix

import (
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

// Proxy serves requests by the configuration that has been loaded.
func (i *Instance) Proxy(w http.ResponseWriter, request *http.Request) {
	i.mu.Lock()
	routes := i.routes
	i.mu.Unlock()
	var best []int
	var chosen *route
	for _, r := range routes {
		if rank := r.rank(request); slices.Compare(rank, best) > 0 {
			best, chosen = rank, r
		}
	}
	if chosen == nil {
		fail(w, http.StatusNotFound, failure{Message: "404 Route Not Found"})
		return
	}
	chosen.serve(w, request)
}

func variable(r *http.Request, name string) string {
	if header, ok := strings.CutPrefix(name, "http_"); ok {
		return r.Header.Get(strings.ReplaceAll(header, "_", "-"))
	}
	if param, ok := strings.CutPrefix(name, "arg_"); ok {
		return r.URL.Query().Get(param)
	}
	_, port, _ := net.SplitHostPort(r.Context().Value(http.LocalAddrContextKey).(net.Addr).String())
	// APISIX replaces NGINX's request_uri with one that has the decoded path.
	decoded := r.URL.Path
	if r.URL.RawQuery != "" {
		decoded += "?" + r.URL.RawQuery
	}
	return map[string]string{
		"uri": r.URL.Path, "request_uri": decoded, "real_request_uri": r.RequestURI,
		"server_port": port, "host": (&url.URL{Host: strings.ToLower(r.Host)}).Hostname(),
	}[name]
}

// rank orders routes as the router radixtree_host_uri does: by host, then by path, and only then by priority. It is nil for one that does not fit.
func (r *route) rank(request *http.Request) []int {
	host, path := -1, -1
	if len(r.Hosts) == 0 {
		host = 0
	}
	for _, want := range r.Hosts {
		if suffix, wildcard := strings.CutPrefix(want, "*"); wildcard && strings.HasSuffix(variable(request, "host"), suffix) {
			host = max(host, len(suffix))
		} else if want == variable(request, "host") {
			host = math.MaxInt
		}
	}
	for _, want := range r.URIs {
		if prefix, wildcard := strings.CutSuffix(want, "*"); wildcard && strings.HasPrefix(request.URL.Path, prefix) {
			path = max(path, len(prefix))
		} else if want == request.URL.Path {
			path = math.MaxInt
		}
	}
	fails := func(test [3]string) bool {
		if test[1] == "==" {
			return variable(request, test[0]) != test[2]
		}
		fits, _ := regexp.MatchString(test[2], variable(request, test[0]))
		return !fits
	}
	if host < 0 || path < 0 || (len(r.Methods) > 0 && !slices.Contains(r.Methods, request.Method)) || slices.ContainsFunc(r.Vars, fails) {
		return nil
	}
	return []int{host, path, r.Priority}
}

func (r *route) serve(w http.ResponseWriter, request *http.Request) {
	target := r.pick()
	switch {
	case r.fault.Abort.HTTPStatus != 0:
		w.WriteHeader(r.fault.Abort.HTTPStatus)
	case r.redirect.URI != "":
		location := os.Expand(r.redirect.URI, func(name string) string { return variable(request, name) })
		if r.redirect.AppendQueryString && request.URL.RawQuery != "" {
			location += "?" + request.URL.RawQuery
		}
		w.Header().Set("Location", location)
		w.WriteHeader(r.redirect.RetCode)
	case target != r.Upstream && len(target.Nodes) == 0:
		// Unlike a route's own, an empty upstream inside traffic-split is an error of the plugin.
		w.WriteHeader(http.StatusInternalServerError)
	case target == nil || len(target.Nodes) == 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		node := target.Nodes[target.requests.Add(1)%int64(len(target.Nodes))]
		(&httputil.ReverseProxy{
			Transport: transport, ErrorLog: log.New(io.Discard, "", 0), ModifyResponse: r.modifyResponse,
			Rewrite: func(p *httputil.ProxyRequest) {
				p.Out.URL.Scheme, p.Out.URL.Host = "http", node.Host+":"+strconv.Itoa(node.Port)
				if r.Plugins["proxy-rewrite"] != nil && !r.request.UseRealRequestURI {
					// The plugin encodes the decoded path again, which turns %2F into a slash.
					p.Out.URL.RawPath = ""
				}
				for name, value := range r.request.Headers.Add {
					p.Out.Header.Add(name, value)
				}
				modify(p.Out.Header, r.request.Headers.Set, r.request.Headers.Remove)
			},
		}).ServeHTTP(w, request)
	}
}

func (r *route) modifyResponse(response *http.Response) error {
	for _, line := range r.response.Headers.Add {
		name, value, _ := strings.Cut(line, ":")
		response.Header.Add(name, strings.TrimSpace(value))
	}
	modify(response.Header, r.response.Headers.Set, r.response.Headers.Remove)
	return nil
}

func modify(header http.Header, set map[string]string, remove []string) {
	for name, value := range set {
		header.Set(name, value)
	}
	for _, name := range remove {
		header.Del(name)
	}
}

// pick spreads requests evenly by weight. An omitted weight is 1, and an omitted upstream the route's own.
func (r *route) pick() *upstream {
	if len(r.split.Rules) == 0 {
		return r.Upstream
	}
	entries, total := r.split.Rules[0].Upstreams, 0
	bounds := make([]int, len(entries))
	for i, entry := range entries {
		if total++; entry.Weight != nil {
			total += *entry.Weight - 1
		}
		bounds[i] = total
	}
	_, point := math.Modf(float64(r.requests.Add(1)) * math.Phi)
	if at := slices.IndexFunc(bounds, func(bound int) bool { return point*float64(total) < float64(bound) }); at >= 0 && entries[at].Upstream != nil {
		return entries[at].Upstream
	}
	return r.Upstream
}
