package gatewayapi

import (
	"cmp"
	"reflect"
	"slices"

	"sigs.k8s.io/gateway-api/pkg/features"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// matchPlan is how matching requests get to the canaries. Each request is routed by the same rule of the user's as before,
// or by a narrower copy of that rule, so that the rule's filters still apply.
type matchPlan struct {
	copies []ruleCopy
	// whole holds, by rule, the Services for which every request of that rule matches.
	whole map[int][]string
}

type ruleCopy struct {
	origin int
	rule   fields
	// whole are the Services whose share goes to their canaries.
	whole []string
}

// canaryMatch is one condition of a split, and the Services whose canaries get the requests that meet it.
type canaryMatch struct {
	route.Condition
	services []string
}

// entry is one match of one of the user's rules.
type entry struct {
	rule, index int
	match       fields
	shape
}

func (a *entry) beats(b *entry) bool {
	return cmp.Or(compare(a.shape, b.shape), b.rule-a.rule, b.index-a.index) > 0
}

type foreignEntry struct {
	route *route.Route
	shape
}

// narrowing is the part of an entry that also meets a canaryMatch.
type narrowing struct {
	of          *entry
	canaryMatch *canaryMatch
	shape
}

type matcher struct {
	editor
	rules      []fields
	entries    []*entry
	narrowings []narrowing
	// foreign holds the matches of competing routes. Sluice cannot add rules to those routes to protect them.
	foreign []foreignEntry
	// fullyMatched holds, by Service, the entries whose requests all meet one of its canaryMatches.
	fullyMatched map[string][]*entry
}

func (e editor) planMatches(rules []fields, splits []route.Split) (matchPlan, error) {
	wanted, err := e.canaryMatches(splits)
	if err != nil || len(wanted) == 0 {
		return matchPlan{}, err
	}
	m := &matcher{editor: e, rules: rules, fullyMatched: map[string][]*entry{}}
	for i, rule := range rules {
		for j, match := range matchesOf(rule) {
			m.entries = append(m.entries, &entry{i, j, match, e.shapeOf(match)})
		}
	}
	for _, rival := range e.Competitors() {
		// A damaged record leaves the rules as they stand.
		was, _ := rival.Record()
		for _, rule := range rival.Provider.(*provider).editor(rival).usersRules(was) {
			for _, match := range matchesOf(rule) {
				m.foreign = append(m.foreign, foreignEntry{rival, e.shapeOf(match)})
			}
		}
	}
	for _, cm := range wanted {
		for _, own := range m.entries {
			if len(m.servicesOf(own.rule, cm)) > 0 {
				if _, _, err := m.narrow(own, cm); err != nil {
					return matchPlan{}, err
				}
			}
		}
	}
	// Shielding an entry narrows it too, which may call for more shields.
	for i := 0; i < len(m.narrowings); i++ {
		if err := m.shield(m.narrowings[i]); err != nil {
			return matchPlan{}, err
		}
	}
	plan := matchPlan{}
	plan.whole, err = m.wholeRules(splits)
	if err == nil {
		plan.copies, err = m.copies()
	}
	return plan, err
}

func matchesOf(rule fields) []fields {
	if matches := route.List(rule, "matches"); len(matches) > 0 {
		return matches
	}
	return []fields{{}}
}

func (e editor) canaryMatches(splits []route.Split) ([]*canaryMatch, error) {
	var wanted []*canaryMatch
	for _, split := range splits {
		conditions, err := e.Conditions(split)
		if err != nil {
			return nil, err
		}
		for _, c := range conditions {
			c, err = e.admit(c)
			if err != nil {
				return nil, err
			}
			at := slices.IndexFunc(wanted, func(cm *canaryMatch) bool { return reflect.DeepEqual(cm.Condition, c) })
			if at < 0 {
				at, wanted = len(wanted), append(wanted, &canaryMatch{Condition: c})
			}
			wanted[at].services = append(wanted[at].services, split.Service)
		}
	}
	return wanted, nil
}

// admit converts a condition to the form that this kind of route supports, or says why it cannot.
func (e editor) admit(c route.Condition) (route.Condition, error) {
	switch {
	case len(c.Query) > 0 && e.grpc:
		return c, e.Unsupported("gRPC calls have no query; match on a header or a path")
	case len(c.Query) > 0:
		return c, e.Require(string(features.SupportHTTPRouteQueryParamMatching), "a match on the query")
	case e.grpc && c.Path != route.Path{}:
		_, method, ok := callOf(c.Path)
		c.Path.Exact = method != ""
		if !ok {
			return c, e.Unsupported("a path must be /package.Service/Method, or the prefix /package.Service")
		}
	}
	return c, nil
}

func (m *matcher) servicesOf(rule int, cm *canaryMatch) []string {
	if weightless(m.rules[rule]) {
		return nil
	}
	backends := route.List(m.rules[rule], backendRefs)
	return slices.DeleteFunc(slices.Clone(cm.services), func(service string) bool { return m.Find(backends, service) == nil })
}

// narrow records the part of an entry that meets a canaryMatch, and returns it. It returns false if no request can be
// routed by that part, because it is empty or another entry takes all of its requests.
func (m *matcher) narrow(own *entry, cm *canaryMatch) (shape, bool, error) {
	if !own.overlaps(shape{Condition: cm.Condition}) {
		return shape{}, false, nil
	}
	part, err := own.and(cm.Condition)
	if err != nil {
		return part, false, m.Unsupported("a match cannot be added to rule %d: %v", own.rule+1, err)
	}
	switch {
	case slices.ContainsFunc(m.entries, func(other *entry) bool { return other.beats(own) && part.within(other.shape) }),
		slices.ContainsFunc(m.foreign, func(other foreignEntry) bool { return compare(other.shape, own.shape) > 0 && part.within(other.shape) }):
		return part, false, nil
	case own.within(part):
		for _, service := range m.servicesOf(own.rule, cm) {
			m.fullyMatched[service] = append(m.fullyMatched[service], own)
		}
	case !slices.ContainsFunc(m.narrowings, func(n narrowing) bool { return n.of == own && n.canaryMatch == cm }):
		m.narrowings = append(m.narrowings, narrowing{own, cm, part})
	}
	return part, true, nil
}

// shield protects the entries that rank between a narrowing and the entry that it was made from. The narrowing would take
// their requests, so they are narrowed too.
func (m *matcher) shield(n narrowing) error {
	for _, other := range m.foreign {
		if compare(other.shape, n.of.shape) > 0 && compare(other.shape, n.shape) <= 0 && other.overlaps(n.shape) {
			return m.Unsupported("a match added to rule %d would take requests from %s in namespace %s; make the match narrower, or merge the two routes",
				n.of.rule+1, other.route.Ref(), other.route.Namespace)
		}
	}
	for _, other := range m.entries {
		// Traefik ranks gRPC rules by their length, so there every higher entry needs a shield.
		if other.rule == n.of.rule || !other.beats(n.of) || !other.overlaps(n.shape) || (compare(other.shape, n.shape) >= 0 && !m.grpc) {
			continue
		}
		part, live, err := m.narrow(other, n.canaryMatch)
		if err != nil {
			return err
		}
		// Copies come after the user's rules, and in their order.
		if order := compare(part, n.shape); live && (order < 0 || (order == 0 && other.rule > n.of.rule && !other.within(part))) {
			return m.Unsupported("a match added to rule %d would take requests from rule %d; make the match or one of the rules narrower", n.of.rule+1, other.rule+1)
		}
	}
	return nil
}

// wholeRules finds the rules whose requests all go to the canary. They are edited in place, because a copy would rank no higher.
func (m *matcher) wholeRules(splits []route.Split) (map[int][]string, error) {
	whole := map[int][]string{}
	for _, split := range splits {
		matched := m.fullyMatched[split.Service]
		for _, own := range matched {
			if slices.ContainsFunc(m.entries, func(e *entry) bool { return e.rule == own.rule && !slices.Contains(matched, e) }) {
				return nil, m.Unsupported("a match covers all requests of spec.rules[%d].matches[%d] but not the rest of that rule; move that entry to a rule of its own", own.rule, own.index)
			}
			whole[own.rule] = append(whole[own.rule], split.Service)
		}
	}
	return whole, nil
}

func (m *matcher) copies() ([]ruleCopy, error) {
	var copies []ruleCopy
	slices.SortStableFunc(m.narrowings, func(a, b narrowing) int { return a.of.rule - b.of.rule })
	for _, n := range m.narrowings {
		origin, whole := m.rules[n.of.rule], m.servicesOf(n.of.rule, n.canaryMatch)
		if origin["name"] != nil && m.Annotations[v1alpha1.AnnotationCopyNamedRules] != "true" {
			return nil, m.Unsupported("a match needs a copy of rule %d, and a policy that is attached to that rule by name would not cover the copy; if there is no such policy, annotate the route with %s=true",
				n.of.rule+1, v1alpha1.AnnotationCopyNamedRules)
		}
		// Such a rule may have one match only, whose path is what it replaces.
		alone := slices.ContainsFunc(append(route.List(origin, backendRefs), origin), replacesPrefix)
		if alone && n.Path != n.of.Path {
			return nil, m.Unsupported("rule %d replaces its path's prefix, so a match cannot narrow that path; match on the rule's whole prefix", n.of.rule+1)
		}
		at := slices.IndexFunc(copies, func(c ruleCopy) bool { return c.origin == n.of.rule && slices.Equal(c.whole, whole) })
		if at < 0 || alone {
			rule := route.Clone(origin)
			delete(rule, "name")
			delete(rule, "matches")
			at, copies = len(copies), append(copies, ruleCopy{n.of.rule, rule, whole})
		}
		rule := copies[at].rule
		route.SetList(rule, "matches", append(route.List(rule, "matches"), m.narrowed(n.of.match, n.of.shape, n.shape)))
	}
	return copies, nil
}

func replacesPrefix(owner fields) bool {
	return slices.ContainsFunc(route.List(owner, "filters"), isPrefixFilter)
}

func isPrefixFilter(filter fields) bool {
	return route.Map(filter, "urlRewrite", "path")["type"] == "ReplacePrefixMatch" || route.Map(filter, "requestRedirect", "path")["type"] == "ReplacePrefixMatch"
}
