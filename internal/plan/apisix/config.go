// Package apisix translates the HTTPRoutes of a Gateway into APISIX's standalone
// configuration, and the results of pushing that into status.
//
// Upstreams are written inside their routes. APISIX loads each list by itself, so a
// route that named its upstream could go live before it.
package apisix

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Config is the body of a push. Every list that it leaves out is emptied.
type Config struct {
	Version int64   `json:"routes_conf_version"`
	Routes  []Route `json:"routes"`
}

// Route is one match of one rule, on one port.
type Route struct {
	ID       string            `json:"id"`
	Name     string            `json:"name,omitempty"`
	Labels   map[string]string `json:"labels"`
	Priority int               `json:"priority"`
	Hosts    []string          `json:"hosts,omitempty"`
	URIs     []string          `json:"uris"`
	Methods  []string          `json:"methods,omitempty"`
	// Vars are tests: a variable, an operator and a value.
	Vars      [][3]string `json:"vars,omitempty"`
	Upstream  *Upstream   `json:"upstream,omitempty"`
	WebSocket bool        `json:"enable_websocket,omitempty"`
	Plugins   Plugins     `json:"plugins,omitzero"`

	// Source is the HTTPRoute that it comes from.
	Source types.UID `json:"-"`
	// rank is its precedence within a host, before the age of its HTTPRoute.
	rank [5]int
}

// Upstream is the ready endpoints of one backend. With none it answers 503, or 500 inside a Split.
type Upstream struct {
	Type  string `json:"type"`
	Nodes []Node `json:"nodes"`
}

// Node is one endpoint.
type Node struct {
	Host   string `json:"host"`
	Port   int    `json:"port"`
	Weight int    `json:"weight"`
}

// Plugins are those that a route uses.
type Plugins struct {
	Split      *Split           `json:"traffic-split,omitempty"`
	Request    *RequestRewrite  `json:"proxy-rewrite,omitempty"`
	Response   *ResponseRewrite `json:"response-rewrite,omitempty"`
	Redirect   *Redirect        `json:"redirect,omitempty"`
	Fault      *Fault           `json:"fault-injection,omitempty"`
	Prometheus *Prometheus      `json:"prometheus,omitempty"`
}

// Split divides requests by weight.
type Split struct {
	Rules [1]struct {
		Shares []Share `json:"weighted_upstreams"`
	} `json:"rules"`
}

// Share is one side of a Split. Without an upstream it is the route's own.
type Share struct {
	Upstream *Upstream `json:"upstream,omitempty"`
	Weight   int32     `json:"weight"`
}

// RequestRewrite changes a request's headers.
type RequestRewrite struct {
	// KeepURI passes the URI on as it came. Without it APISIX builds one from the decoded path, even for headers alone.
	KeepURI bool `json:"use_real_request_uri_unsafe"`
	Headers struct {
		Set    map[string]string `json:"set,omitempty"`
		Add    map[string]string `json:"add,omitempty"`
		Remove []string          `json:"remove,omitempty"`
	} `json:"headers"`
}

// ResponseRewrite changes a response's headers.
type ResponseRewrite struct {
	Headers struct {
		Set    map[string]string `json:"set,omitempty"`
		Add    []string          `json:"add,omitempty"`
		Remove []string          `json:"remove,omitempty"`
	} `json:"headers"`
}

// Redirect answers with a location, in which APISIX fills variables in.
type Redirect struct {
	URI         string `json:"uri"`
	Code        int    `json:"ret_code"`
	AppendQuery bool   `json:"append_query_string,omitempty"`
}

// Fault answers with a status.
type Fault struct {
	Abort struct {
		Status int `json:"http_status"`
	} `json:"abort"`
}

// Prometheus exports metrics of a route's requests.
type Prometheus struct {
	// PreferName labels them with the route's name instead of its ID.
	PreferName bool `json:"prefer_name"`
}

// Config returns what to push to an instance. A route that the instance has refused is sent in its last good form.
func (t Translation) Config(version int64, rejected Rejections) Config {
	config := Config{Version: version, Routes: []Route{}}
	for _, source := range t.Sources {
		switch rejection, refused := rejected[source.UID]; {
		case !refused && source.Problem == nil:
			config.Routes = append(config.Routes, source.current...)
		case !rejection.Dropped:
			config.Routes = append(config.Routes, source.lastGood...)
		}
	}
	// APISIX itself puts exact hosts before wildcards, and longer paths before shorter ones.
	// The sources are oldest first, and their rules in order, which is how ties are broken.
	slices.SortStableFunc(config.Routes, func(a, b Route) int { return slices.Compare(b.rank[:], a.rank[:]) })
	for i := range config.Routes {
		config.Routes[i].Priority = len(config.Routes) - i
	}
	return config
}

// Rejections holds, by HTTPRoute, why an instance has refused it.
type Rejections map[types.UID]Rejection

// Rejection is an instance's reason for refusing an HTTPRoute.
type Rejection struct {
	Reason string `json:"reason"`
	// Dropped is true when it has refused the last good form too.
	Dropped bool `json:"dropped,omitempty"`
}

// Reject records that an instance has refused some routes of a Config, given by index.
func (t Translation) Reject(config Config, reasons map[int]string, rejected Rejections) {
	seen := map[types.UID]bool{}
	for i, r := range config.Routes {
		reason, refused := reasons[i]
		if !refused || seen[r.Source] {
			continue
		}
		seen[r.Source] = true
		earlier, again := rejected[r.Source]
		untranslated := slices.ContainsFunc(t.Sources, func(s *Source) bool { return s.UID == r.Source && s.Problem != nil })
		rejected[r.Source] = Rejection{Reason: cmp.Or(earlier.Reason, reason), Dropped: again || untranslated}
	}
}
