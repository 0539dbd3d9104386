// Package apisix stands in for one APISIX instance in standalone mode. It follows
// APISIX's source and documentation, and shares no code with Sluice's translation.
// It knows only the fields that Sluice sends, and refuses all others.
package apisix

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Release is the APISIX release whose answers an Instance gives.
type Release int

// The values of Release.
const (
	// V316 says in a refusal where the bad item is.
	V316 Release = iota
	// V317 does not, and has resource_id in what validate answers.
	V317
	// WithWait is V317 with the parameter wait.
	WithWait
)

// loadTime is how long a stored configuration takes to reach the workers.
const loadTime = 100 * time.Millisecond

const maxValidateBody = 1536 << 10

var lists = []string{
	"routes", "services", "upstreams", "consumers", "consumer_groups", "ssls", "global_rules",
	"plugin_configs", "plugin_metadata", "plugins", "protos", "secrets", "stream_routes",
}

// Instance is the state of one instance. Admin and Proxy serve its two ports.
type Instance struct {
	Release Release
	Key     string

	mu       sync.Mutex
	disabled string
	digest   string
	versions map[string]float64
	// stored counts the pushes and restarts, and loaded is the one that routes comes from.
	stored, loaded int
	routes         []*route
}

// Restart forgets the configuration, and starts again without a plugin, if one is named.
func (i *Instance) Restart(withoutPlugin string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.stored++
	i.disabled, i.digest, i.versions, i.routes, i.loaded = withoutPlugin, "", nil, nil, i.stored
}

type failure struct {
	Message     string    `json:"error_msg,omitempty"`
	Description string    `json:"description,omitempty"`
	Errors      []badItem `json:"errors,omitempty"`
}

type badItem struct {
	Type  string `json:"resource_type"`
	ID    string `json:"resource_id,omitempty"`
	Index int    `json:"index"`
	Error string `json:"error"`
}

func fail(w http.ResponseWriter, status int, body failure) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Admin serves the Admin API.
func (i *Instance) Admin(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch key, call := r.Header.Get("X-API-KEY"), r.Method+" "+r.URL.Path; {
	case key == "":
		fail(w, http.StatusUnauthorized, failure{Message: "failed to check token", Description: "missing apikey"})
	case key != i.Key:
		fail(w, http.StatusUnauthorized, failure{Message: "failed to check token", Description: "wrong apikey"})
	case call == "HEAD /apisix/admin/configs":
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.digest != "" {
			w.Header().Set("X-Digest", i.digest)
		}
	case call == "PUT /apisix/admin/configs":
		if wait, _ := strconv.Atoi(r.URL.Query().Get("wait")); !i.put(w, r.Header.Get("X-Digest"), body) {
			return
		} else if i.Release == WithWait && time.Duration(wait)*time.Millisecond > 2*loadTime {
			i.awaitWorkers()
			return
		}
		w.WriteHeader(http.StatusAccepted)
	case call == "POST /apisix/admin/configs/validate":
		i.validate(w, body)
	default:
		fail(w, http.StatusNotFound, failure{Message: "Not found"})
	}
}

func (i *Instance) awaitWorkers() {
	for behind := true; behind; {
		time.Sleep(loadTime / 2)
		i.mu.Lock()
		behind = i.loaded < i.stored
		i.mu.Unlock()
	}
}

func parse(w http.ResponseWriter, body []byte) (config map[string]json.RawMessage, items []json.RawMessage, ok bool) {
	err := json.Unmarshal(body, &config)
	if routes, sent := config["routes"]; err == nil && sent {
		if err = json.Unmarshal(routes, &items); items == nil {
			// cjson's null is userdata, of which Lua cannot take the length.
			http.Error(w, "<html><h1>500 Internal Server Error</h1></html>", http.StatusInternalServerError)
			return nil, nil, false
		}
	}
	if err != nil {
		fail(w, http.StatusBadRequest, failure{Message: "invalid request body: " + err.Error()})
	}
	return config, items, err == nil
}

// put reports whether it has stored the configuration. If not, it has answered.
func (i *Instance) put(w http.ResponseWriter, digest string, body []byte) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	refuse := func(format string, args ...any) bool {
		fail(w, http.StatusBadRequest, failure{Message: fmt.Sprintf(format, args...)})
		return false
	}
	if digest == "" {
		return refuse("missing digest header")
	}
	config, items, ok := parse(w, body)
	if !ok {
		return false
	}
	if digest == i.digest {
		w.WriteHeader(http.StatusNoContent)
		return false
	}
	routes, bad := i.check(items)
	switch {
	case len(bad) == 0:
	case i.Release == V316 && !strings.HasPrefix(bad[0].Error, "found duplicate"):
		return refuse("invalid routes at index %d, err: %s", bad[0].Index, bad[0].Error)
	default:
		return refuse("%s", bad[0].Error)
	}
	versions := map[string]float64{}
	for _, list := range lists {
		version := i.versions[list] + 1
		if sent, found := config[list+"_conf_version"]; found && json.Unmarshal(sent, &version) != nil {
			return refuse("%s_conf_version must be a number", list)
		}
		if versions[list] = version; version < i.versions[list] {
			return refuse("%s_conf_version must be greater than or equal to (%.0f)", list, i.versions[list])
		}
	}
	// With an equal version the list is ignored, though the answer and the digest say otherwise.
	if versions["routes"] > i.versions["routes"] {
		i.stored++
		push := i.stored
		time.AfterFunc(loadTime, func() {
			i.mu.Lock()
			defer i.mu.Unlock()
			if push > i.loaded {
				i.routes, i.loaded = routes, push
			}
		})
	}
	i.digest, i.versions = digest, versions
	w.Header().Set("X-Digest", digest)
	return true
}

func (i *Instance) validate(w http.ResponseWriter, body []byte) {
	if len(body) > maxValidateBody {
		fail(w, http.StatusBadRequest, failure{Message: "invalid request body: request size is greater than the maximum size allowed"})
		return
	}
	_, items, ok := parse(w, body)
	if !ok {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if _, bad := i.check(items); len(bad) > 0 {
		fail(w, http.StatusBadRequest, failure{Message: "Configuration validation failed", Errors: bad})
		return
	}
	fail(w, http.StatusOK, failure{})
}

func (i *Instance) check(items []json.RawMessage) (routes []*route, bad []badItem) {
	seen := map[string]bool{}
	for index, item := range items {
		r, err := decodeRoute(item, i.disabled)
		if err == nil && seen[r.ID] {
			err = fmt.Errorf("found duplicate id %s in routes", r.ID)
		}
		if seen[r.ID] = true; err != nil {
			found := badItem{Type: "routes", Index: index, Error: err.Error()}
			if i.Release != V316 {
				found.ID = r.ID
			}
			bad = append(bad, found)
		}
		routes = append(routes, r)
	}
	return routes, bad
}
