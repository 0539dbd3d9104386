package httproute

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/phrase"
)

// Limits of the HTTPRoute API.
const (
	MaxRules   = 16
	maxMatches = 128
)

const probePrefix = "/.sluice/"

// Probe is how to ask a proxy whether it routes by an edit.
type Probe struct {
	// Path redirects to Answer on a proxy that has the edit.
	Path, Answer string
	// Reach leads to the Services whose endpoints the proxy must know.
	Reach []Reach
}

// Reach is a path that leads to one Service alone.
type Reach struct {
	Service, Path string
	// Users is the user's own Service of the same split.
	Users string
	// Port is the Service's port.
	Port int32

	backend backend
}

// Probe returns the probe of a TrafficRouting's edit. It returns false when the
// route does not carry one, for want of room or because none was asked for.
func (r *Route) Probe(owner string) (Probe, bool) {
	edit, _ := r.EditBy(owner)
	probe := r.probeOf(edit, r.rules)
	return probe, edit.Token != "" && slices.ContainsFunc(r.rules, func(rule any) bool { return probePath(rule) == probe.Path })
}

func (r *Route) probeOf(edit Edit, rules []any) Probe {
	probe := Probe{
		Path:   probePrefix + edit.Token + "/version",
		Answer: fmt.Sprintf("g%d-%s.sluice.invalid", edit.Generation, phrase.Digest(8, edit.Intent)),
	}
	for _, split := range edit.Splits {
		for _, rule := range rules {
			list := backends(rule)
			if at := r.indexOf(list, split.Service); at >= 0 {
				target := runtime.DeepCopyJSON(list[at])
				target["name"], target["weight"] = split.Reach, int64(1)
				// Filters may hold credentials for the application, which a probe has no use for.
				delete(target, "filters")
				port, _ := target["port"].(int64)
				probe.Reach = append(probe.Reach, Reach{split.Reach, probePrefix + edit.Token + "/reach/" + split.Reach, split.Service, int32(port), target})
				break
			}
		}
	}
	return probe
}

// withProbes appends each edit's probe where there is room. It never shifts a
// rule of the user's: Envoy Gateway names clusters by rule index.
func (r *Route) withProbes(rules []any, edits []Edit) []any {
	for _, edit := range edits {
		if edit.Token == "" {
			continue
		}
		probe := r.probeOf(edit, rules)
		// Every field that the API server would default is spelt out, so that a
		// stored rule equals the one rendered.
		added := []any{probeRule(probe.Path, "filters", map[string]any{
			"type":            "RequestRedirect",
			"requestRedirect": map[string]any{"hostname": probe.Answer, "statusCode": int64(302)},
		})}
		for _, reach := range probe.Reach {
			added = append(added, probeRule(reach.Path, "backendRefs", reach.backend))
		}
		if len(rules)+len(added) <= MaxRules && countMatches(rules)+len(added) <= maxMatches {
			for _, rule := range added {
				// An admission policy may add fields to every rule, and would again on every write.
				if at := slices.IndexFunc(r.rules, func(stored any) bool { return contains(stored, rule) }); at >= 0 {
					rule = r.rules[at]
				}
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// contains reports whether a value has all that another has, and perhaps more fields or items.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for name, value := range part {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return !slices.ContainsFunc(part, func(value any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return contains(item, value) })
		})
	default:
		return whole == part
	}
}

func probeRule(path, field string, value map[string]any) any {
	return map[string]any{
		"matches": []any{map[string]any{"path": map[string]any{"type": "Exact", "value": path}}},
		field:     []any{value},
	}
}

func matches(rule any) []any {
	fields, _ := rule.(map[string]any)
	list, _ := fields["matches"].([]any)
	return list
}

func countMatches(rules []any) (count int) {
	for _, rule := range rules {
		count += len(matches(rule))
	}
	return count
}

// probePath returns the path of a rule that matches one exact path and no other.
func probePath(rule any) string {
	list := matches(rule)
	if len(list) != 1 {
		return ""
	}
	match, _ := list[0].(map[string]any)
	path, _ := match["path"].(map[string]any)
	if value, ok := path["value"].(string); ok && path["type"] == "Exact" {
		return value
	}
	return ""
}

func isProbe(rule any) bool { return strings.HasPrefix(probePath(rule), probePrefix) }
