package apisix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync/atomic"
)

type route struct {
	ID              string                     `json:"id"`
	Name            string                     `json:"name"`
	Labels          map[string]string          `json:"labels"`
	Priority        int                        `json:"priority"`
	Hosts           []string                   `json:"hosts"`
	URIs            []string                   `json:"uris"`
	Methods         []string                   `json:"methods"`
	Vars            [][3]string                `json:"vars"`
	Upstream        *upstream                  `json:"upstream"`
	EnableWebsocket bool                       `json:"enable_websocket"`
	Plugins         map[string]json.RawMessage `json:"plugins"`

	split struct {
		Rules []struct {
			Upstreams []struct {
				Upstream *upstream `json:"upstream"`
				Weight   *int      `json:"weight"`
			} `json:"weighted_upstreams"`
		} `json:"rules"`
	}
	request struct {
		UseRealRequestURI bool `json:"use_real_request_uri_unsafe"`
		Headers           struct {
			Set, Add map[string]string
			Remove   []string
		}
	}
	response struct {
		Headers struct {
			Set         map[string]string
			Add, Remove []string
		}
	}
	redirect struct {
		URI               string `json:"uri"`
		RetCode           int    `json:"ret_code"`
		AppendQueryString bool   `json:"append_query_string"`
	}
	fault struct {
		Abort struct {
			HTTPStatus int `json:"http_status"`
		}
	}
	prometheus struct {
		PreferName bool `json:"prefer_name"`
	}
	requests atomic.Int64
}

type upstream struct {
	Type  string `json:"type"`
	Nodes []struct {
		Host   string `json:"host"`
		Port   int    `json:"port"`
		Weight *int   `json:"weight"`
	} `json:"nodes"`

	requests atomic.Int64
}

var (
	idPattern    = regexp.MustCompile(`^[a-zA-Z0-9-_.]{1,64}$`)
	hostPattern  = regexp.MustCompile(`^\*$|^\*?[0-9a-zA-Z-._\[\]:]+$`)
	labelPattern = regexp.MustCompile(`^\S{1,256}$`)
	addPattern   = regexp.MustCompile(`^[^:]+:[^:]*[^/]$`)
	methods      = regexp.MustCompile(`^(GET|POST|PUT|DELETE|PATCH|HEAD|OPTIONS|CONNECT|TRACE|PURGE)$`)
	anything     = regexp.MustCompile(`.`)
	// emptiness finds what no schema here takes. Empty nodes are valid.
	emptiness = regexp.MustCompile(`:null|"(hosts|uris|methods|remove|add)":\[\]|"(headers|set|add)":\{\}`)
)

func strictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func allFit(pattern *regexp.Regexp, items []string, unique bool) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !pattern.MatchString(item) }) &&
		(!unique || len(slices.Compact(slices.Sorted(slices.Values(items)))) == len(items))
}

func decodeRoute(item []byte, disabled string) (*route, error) {
	r := &route{}
	err := strictly(item, r)
	switch {
	case err != nil:
	case emptiness.Match(item):
		err = errors.New("a value is null or empty")
	case !idPattern.MatchString(r.ID) || !allFit(labelPattern, slices.Collect(maps.Values(r.Labels)), false):
		err = errors.New(`property "id" or "labels" validation failed`)
	case len(r.Name) > 256:
		err = errors.New(`property "name" validation failed`)
	case len(r.URIs) == 0 || (r.Upstream == nil && r.Plugins == nil):
		err = errors.New("object matches none of the required")
	case !allFit(anything, r.URIs, true) || !allFit(hostPattern, r.Hosts, true) || !allFit(methods, r.Methods, true):
		err = errors.New(`property "uris", "hosts" or "methods" validation failed`)
	case slices.ContainsFunc(r.Vars, func(v [3]string) bool { return v[1] != "==" && v[1] != "~~" }):
		err = errors.New("failed to validate the 'vars' expression: invalid operator")
	default:
		err = r.Upstream.check()
	}
	if err != nil {
		return r, fmt.Errorf("invalid configuration: %w", err)
	}
	known := map[string]any{
		"traffic-split": &r.split, "proxy-rewrite": &r.request, "response-rewrite": &r.response, "redirect": &r.redirect,
		"fault-injection": &r.fault, "prometheus": &r.prometheus,
	}
	for _, name := range slices.Sorted(maps.Keys(r.Plugins)) {
		if known[name] == nil || name == disabled {
			return r, fmt.Errorf("unknown plugin [%s]", name)
		}
		if err := errors.Join(strictly(r.Plugins[name], known[name]), r.checkPlugin(name)); err != nil {
			return r, fmt.Errorf("failed to check the configuration of plugin %s err: %w", name, err)
		}
	}
	return r, nil
}

func (u *upstream) check() error {
	if u == nil {
		return nil
	}
	if u.Nodes == nil || (u.Type != "" && u.Type != "roundrobin") {
		return errors.New(`property "upstream" validation failed`)
	}
	for _, node := range u.Nodes {
		if !hostPattern.MatchString(node.Host) || node.Weight == nil || node.Port < 1 || node.Port > 65535 {
			return errors.New(`property "nodes" validation failed`)
		}
	}
	return nil
}

func (r *route) checkPlugin(name string) (err error) {
	switch {
	case name == "response-rewrite" && !allFit(addPattern, r.response.Headers.Add, false):
		return errors.New(`property "headers" validation failed: object matches none of the required`)
	case name == "redirect" && (len(r.redirect.URI) < 2 || r.redirect.RetCode < 200):
		return errors.New(`property "uri" or "ret_code" validation failed`)
	case name == "fault-injection" && r.fault.Abort.HTTPStatus < 200:
		return errors.New(`property "abort" validation failed`)
	case name == "traffic-split":
		for _, rule := range r.split.Rules {
			if len(rule.Upstreams) < 1 || len(rule.Upstreams) > 20 {
				return errors.New(`property "weighted_upstreams" validation failed`)
			}
			for _, entry := range rule.Upstreams {
				err = errors.Join(err, entry.Upstream.check())
			}
		}
	}
	return err
}
