package convert

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Under Flagger, the Deployment's name stands for the canary's pods, and NAME-primary for the stable ones.
// Under Sluice both belong to the Deployment, so a query that went by that name would hide the canary's
// errors among the stable pods' successes. This file makes a query pick the same side again.

var (
	podLabel = regexp.MustCompile(`^(?:\w+_)?pod(?:_name)?$`)
	// A serviceLabel holds the name of a Service.
	serviceLabel = regexp.MustCompile(`^(?:(?:\w+_)?service(?:_name)?|kubernetes_name|authority)$`)
	// A neutralLabel may hold the Deployment's name, and has the same value for both sides under either tool.
	neutralLabel  = regexp.MustCompile(`^(?:\w+_)?(?:namespace|ingress|container|container_name|image|host|path|__name__)$`)
	linkerdMetric = regexp.MustCompile(`^(?:(?:route_)?(?:request_total|response_total|response_latency_ms)|tcp_|inbound_|outbound_)`)
	// routeMetric is a metric that is labelled by the routes or upstreams that Flagger made.
	routeMetric = regexp.MustCompile(`^(?:apisix|skipper|osm)_`)

	// fallback finds the operators that give a number when a selector matches nothing.
	fallback    = regexp.MustCompile(`(?i)\b(?:or|unless|absent|absent_over_time)\b`)
	aggregation = regexp.MustCompile(`(?i)\b(?:sum|avg|min|max|count|quantile|stddev|stdvar|scalar)\b`)
	grouping    = regexp.MustCompile(`(?i)\bwithout\b|\bby\s*\((?:[^)]*,|\s*(?:[^l\s)]|l[^e]|le\w))`)
)

// longestPlainName is the longest name of a Deployment whose pods' names are sure to hold the whole hash.
// Kubernetes cuts NAME-HASH- to 58 characters, and a hash has up to 10.
const longestPlainName = 58 - len("-0123456789-")

// podsOf returns a matcher for the pods of one side, given the label that holds a pod's name.
func (f *flagger) podsOf(side, label string) string {
	if len(f.spec.WorkloadRef.Name) > longestPlainName {
		f.get("spec", "targetRef").differ("this name is so long that the names of its pods may lose their hash, so the queries pick pods by " +
			"the label pod_template_hash. Check that Prometheus keeps that label of the pods")
		return byHash(side, label)
	}
	return fmt.Sprintf(`%s=~"{{workload}}-{{%s.hash}}-.+"`, label, side)
}

// byHash returns a matcher for the pod-template-hash of the pod that a label describes.
func byHash(side, label string) string {
	if strings.HasPrefix(label, "dst_") {
		return fmt.Sprintf(`dst_pod_template_hash="{{%s.hash}}"`, side)
	}
	return fmt.Sprintf(`pod_template_hash="{{%s.hash}}"`, side)
}

// retargeting is the conversion of one query.
type retargeting struct {
	*flagger
	target, service string
	// changes says what was replaced, and doubts what the reader must check.
	changes, doubts []string
	// byIstio is true once a selector goes by Istio's name for the Service.
	byIstio     bool
	picksCanary bool
}

// retarget makes a query of Flagger's measure Sluice's canary, and notes on the metric what it changed.
// It reports as unsafe a query that may select nothing and would then still give a number.
func (f *flagger) retarget(query string, metric *field) (_ string, unsafe bool, _ error) {
	r := &retargeting{flagger: f, target: string(f.spec.WorkloadRef.Name), service: string(f.spec.Traffic.Service)}
	query, outside, err := rewriteSelectors(query, r.selector)
	if err != nil {
		return "", false, err
	}
	if at := slices.IndexFunc(outside, r.namesASide); at >= 0 {
		r.doubt("the text %.60s is unchanged, because it is outside the selectors. Check that it does not stand for one version's pods", outside[at])
	}
	rest := operators(query)
	unsafe = len(r.doubts) > 0 && fallback.MatchString(rest)
	if !r.picksCanary && len(r.doubts) == 0 {
		r.doubt("nothing in the query picks the canary. If it should measure only the canary, select by {{canary.service}} or {{canary.hash}}")
	}
	if !aggregation.MatchString(rest) || grouping.MatchString(rest) {
		r.doubt("the query may return several series. Flagger judged the last of them, and for Sluice that is an error, so aggregate them with sum or max")
	}
	var notes []string
	if len(r.changes) > 0 {
		notes = append(notes, "to pick the right pods, "+strings.Join(r.changes, ", and "))
	}
	if r.byIstio && len(r.changes) > 0 {
		notes = append(notes, istioCaveat)
	}
	if notes = append(notes, r.doubts...); len(notes) > 0 {
		metric.differ("%s"+tryIt, sentences(notes), f.meta.Name)
	}
	return query, unsafe, nil
}

// sentences joins notes, which begin in lower case.
func sentences(notes []string) string {
	text := notes[0]
	for _, note := range notes[1:] {
		text += ". " + strings.ToUpper(note[:1]) + note[1:]
	}
	return text
}

func (r *retargeting) doubt(format string, args ...any) {
	r.doubts = appendNew(r.doubts, fmt.Sprintf(format, args...))
}

func word(name string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^a-z0-9])` + regexp.QuoteMeta(name) + `($|[^a-z0-9])`)
}

func (r *retargeting) namesASide(value string) bool {
	value = strings.NewReplacer("{{namespace}}", "", `\`, "").Replace(value)
	return word(r.target).MatchString(value) || word(r.service).MatchString(value) || strings.Contains(value, "-primary")
}

// selector converts the matchers of one label together, since one may exclude what another includes.
func (r *retargeting) selector(s selector) ([]string, error) {
	var all, labels []string
	changed := false
	for _, m := range s.matchers {
		labels = appendNew(labels, m.label)
	}
	for _, label := range labels {
		group := slices.DeleteFunc(slices.Clone(s.matchers), func(m matcher) bool { return m.label != label })
		var before []string
		for _, m := range group {
			before = append(before, m.String())
		}
		after, err := r.label(s.metric, label, group)
		if err != nil {
			return nil, fmt.Errorf("its query selects by %.120s, %w. Pick the canary by {{canary.service}} or {{canary.hash}}", strings.Join(before, ", "), err)
		}
		if after == "" {
			all = append(all, before...)
			continue
		}
		all, changed = appendNew(all, after), true
		r.picksCanary = r.picksCanary || strings.Contains(after, "{{canary.")
		r.changes = appendNew(r.changes, strings.Join(before, ", ")+" became "+after)
	}
	if !changed {
		return nil, nil
	}
	return all, nil
}

// label returns what replaces the matchers of one label, or nothing if they stay.
func (r *retargeting) label(metric, label string, group []matcher) (string, error) {
	if label == "canary" && strings.HasPrefix(metric, "nginx_ingress_controller_") && !r.accepts(group, "") {
		r.picksCanary = true
	}
	const pod = "-5c7d9f6b84-x2k4q"
	isLinkerd := linkerdMetric.MatchString(metric)
	switch {
	case neutralLabel.MatchString(label) || !slices.ContainsFunc(group, func(m matcher) bool { return r.namesASide(m.value) }):
		return "", nil
	case routeMetric.MatchString(metric):
		return "", fmt.Errorf("and %.60s will have no series for Sluice's canary", metric)
	case podLabel.MatchString(label):
		return r.bySide(group, pod, func(side string) string { return r.podsOf(side, label) })
	case isLinkerd && (label == "deployment" || label == "dst_deployment"):
		return r.bySide(group, "", func(side string) string { return r.podsOf(side, strings.Replace(label, "deployment", "pod", 1)) })
	case slices.Contains([]string{"destination_workload", "destination_app", "destination_canonical_service"}, label):
		r.byIstio = true
		return r.bySide(group, "", func(side string) string { return `destination_service_name="{{` + side + `.service}}"` })
	case strings.HasPrefix(metric, "traefik_") && label == "service":
		return r.traefik(group)
	case slices.ContainsFunc(group, func(m matcher) bool { return word(r.canaryService()).MatchString(m.value) }), serviceLabel.MatchString(label), label == "job":
		return r.byService(label, group)
	case strings.HasPrefix(label, "source_") || strings.HasPrefix(metric, "kube_"):
		return "", errors.New("which no longer tells the canary from the stable pods")
	default:
		return r.bySide(group, "", func(side string) string { return r.byPodLabel(side, label) })
	}
}

// accepts reports whether a value passes all matchers of its label.
func (r *retargeting) accepts(group []matcher, value string) bool {
	return !slices.ContainsFunc(group, func(m matcher) bool {
		m.value = strings.ReplaceAll(m.value, "{{namespace}}", r.namespace())
		return !m.accepts(value)
	})
}

// bySide finds out which of Flagger's Deployments the matchers pick, by trying the value that each gives the label.
func (r *retargeting) bySide(group []matcher, suffix string, pick func(side string) string) (string, error) {
	canary, stable := r.accepts(group, r.target+suffix), r.accepts(group, r.target+"-primary"+suffix)
	alternatives := slices.ContainsFunc(group, func(m matcher) bool { return m.operator == "=~" && strings.Contains(m.value, "|") })
	switch {
	case canary && stable:
		r.doubt("the selector %.120s is unchanged. It covered both versions under Flagger, so check that it still does, and that you want that", group[0])
		return "", nil
	case !canary && !stable && slices.ContainsFunc(group, func(m matcher) bool {
		return strings.Contains(m.value, "primary") || strings.Contains(m.value, "canary")
	}):
		return "", errors.New("which names something that only Flagger makes")
	case !canary && !stable:
		r.doubt("the selector %.120s is unchanged. Check that it does not stand for the canary's pods, because the stable pods now have the same Deployment", group[0])
		return "", nil
	case alternatives || r.accepts(group, "another"+suffix):
		return "", errors.New("which picks one version together with other workloads")
	case canary:
		return pick("canary"), nil
	default:
		return pick("stable"), nil
	}
}

// byPodLabel is for a label that is probably copied from the pods, such as app. Flagger gave the primary's pods another value.
func (r *retargeting) byPodLabel(side, label string) string {
	r.doubt("this works only if the series have the label pod_template_hash, which Prometheus must copy from the pods. "+
		"Check that they have, because %.60s now has the same value for both versions", label)
	return fmt.Sprintf("%s=%s, %s", label, strconv.Quote(r.target), byHash(side, label))
}

// traefik replaces the name that Traefik gave a Service behind Flagger's TraefikService.
func (r *retargeting) traefik(group []matcher) (string, error) {
	picks := func(role string) bool {
		// The port is not known, so try the numbers in the matchers and a usual one.
		for _, port := range append(regexp.MustCompile(`\d+`).FindAllString(fmt.Sprint(group), -1), "80") {
			if r.accepts(group, fmt.Sprintf("%s-%s-%s-%s@kubernetescrd", r.namespace(), r.service, role, port)) {
				return true
			}
		}
		return false
	}
	switch canary, stable := picks("canary"), picks("primary"); {
	case canary && !stable:
		return traefikCanary, nil
	case stable && !canary:
		return strings.Replace(traefikCanary, "{{canary.", "{{stable.", 1), nil
	default:
		return "", errors.New("but Traefik gives the Services of an HTTPRoute other names")
	}
}

// byService converts matchers that name Flagger's Services. The canary Service keeps its name, and the user's own replaces the primary's.
func (r *retargeting) byService(label string, group []matcher) (string, error) {
	var after []string
	changed := false
	for _, m := range group {
		was := m.value
		m.value = word(r.canaryService()).ReplaceAllString(m.value, "${1}{{canary.service}}${2}")
		m.value = word(r.service+"-primary").ReplaceAllString(m.value, "${1}{{stable.service}}${2}")
		if strings.Contains(m.value, "primary") {
			return "", errors.New("which names something that only Flagger makes")
		}
		after, changed = append(after, m.String()), changed || m.value != was
	}
	if !changed {
		r.doubt("the selector %.120s is unchanged. If that label holds the name of a Service, it picks the stable pods, and otherwise it may mix both versions. "+
			"To measure the canary, select by {{canary.service}} or {{canary.hash}}", group[0])
		return "", nil
	}
	if !serviceLabel.MatchString(label) && label != "job" && label != "envoy_cluster_name" {
		r.doubt("check that the label %.60s holds the name of the Service, and not of something else that Flagger made", label)
	}
	return strings.Join(after, ", "), nil
}
