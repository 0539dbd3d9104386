package gateways

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// target is a port of a Service.
type target struct {
	service string
	port    int32
}

// action is what a proxy does with the requests that a rule matches.
type action struct {
	matches  []match
	filters  []gatewayv1.HTTPRouteFilter
	backends []backend
}

type backend struct {
	target
	weight  int64
	filters []gatewayv1.HTTPRouteFilter
	// unresolved has the proxy answer this backend's share itself.
	unresolved, h2c bool
}

// faults are what a test has made go wrong.
type faults struct {
	dropHeaderMatches bool
	// unresolved holds the Services that cannot be resolved, and whether status says so.
	unresolved map[string]bool
}

// translator turns routes into what a proxy does, given the rest of their namespace.
type translator struct {
	Product
	faults
	services  map[string]*corev1.Service
	endpoints map[target][]string
}

// translation is what has become of one route.
type translation struct {
	*translator
	route      *route
	actions    []*action
	conditions []metav1.Condition
	// worst is the greatest effect on the route, and onRule the greatest on the rule in hand.
	worst, onRule effect
}

func (t *translator) translate(r *route) *translation {
	out := &translation{translator: t, route: r}
	out.set(accepted, metav1.ConditionTrue, "Accepted", "")
	out.set(resolvedRefs, metav1.ConditionTrue, "ResolvedRefs", "")
	for i, rule := range r.Spec.Rules {
		out.onRule = taken
		switch next := out.actionFor(i, rule); {
		case out.onRule == failRule:
			out.actions = append(out.actions, &action{matches: next.matches})
		case out.onRule < failRule:
			out.actions = append(out.actions, next)
		}
	}
	if partial := meta.FindStatusCondition(out.conditions, string(partiallyInvalid)); partial != nil && len(out.actions) == 0 {
		out.set(accepted, metav1.ConditionFalse, partial.Reason, partial.Message)
		meta.RemoveStatusCondition(&out.conditions, string(partiallyInvalid))
	}
	if out.worst == dropRoute {
		out.actions = nil
	}
	return out
}

func (t *translation) set(condition gatewayv1.RouteConditionType, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&t.conditions, metav1.Condition{Type: string(condition), Status: status, Reason: reason, Message: message})
}

// refuse records a refusal. Like the real ones, a condition lists all its causes.
func (t *translation) refuse(how refusal, rule int, what string) effect {
	t.worst, t.onRule = max(t.worst, how.effect), max(t.onRule, how.effect)
	if how.condition == "" {
		return how.effect
	}
	status, message := metav1.ConditionFalse, fmt.Sprintf("spec.rules[%d]: %s", rule, what)
	if how.condition == partiallyInvalid {
		status, message = metav1.ConditionTrue, "Dropped Rule(s): "+message
	}
	if earlier := meta.FindStatusCondition(t.conditions, string(how.condition)); earlier != nil && earlier.Message != "" {
		message = earlier.Message + "; " + message
	}
	t.set(how.condition, status, how.reason, message)
	return how.effect
}

// meet applies the gateway's refusal of a feature, if it has one. The feature's names go from the specific to the general.
func (t *translation) meet(rule int, names ...string) effect {
	for _, name := range names {
		for _, key := range []string{t.route.Kind + " " + name, name} {
			if how, found := t.refusals[key]; found {
				return t.refuse(how, rule, "unsupported "+names[0])
			}
		}
	}
	return taken
}

func (t *translation) actionFor(i int, r rule) *action {
	out := &action{matches: r.Matches}
	if len(r.Matches) == 0 {
		out.matches = []match{{}}
	}
	for _, m := range r.Matches {
		if !m.valid() || t.dropHeaderMatches && len(m.Headers) > 0 {
			t.refuse(t.badMatch, i, "invalid match")
		}
		if (m.Method.call.Service == "") != (m.Method.call.Method == "") {
			t.meet(i, partialMethod)
		}
	}
	out.filters, _ = t.filtersOf(i, r.Filters, "", anyFilter)
	if len(r.BackendRefs) == 0 {
		t.meet(i, noBackend)
	}
	for _, ref := range r.BackendRefs {
		if next := t.backendFor(i, ref); !next.unresolved || !t.skipsUnresolved {
			out.backends = append(out.backends, next)
		}
	}
	if t.sameAnnotations != "" && slices.ContainsFunc(out.backends, func(b backend) bool { return !maps.Equal(t.shared(b), t.shared(out.backends[0])) }) {
		t.meet(i, mixedAnnotations)
	}
	t.weigh(i, out.backends)
	return out
}

func (t *translation) filtersOf(i int, filters []gatewayv1.HTTPRouteFilter, prefix, general string) (kept []gatewayv1.HTTPRouteFilter, worst effect) {
	for _, filter := range filters {
		effect := t.meet(i, prefix+string(filter.Type), general)
		if worst = max(worst, effect); effect == taken {
			kept = append(kept, filter)
		}
	}
	return kept, worst
}

func (t *translation) backendFor(i int, ref gatewayv1.HTTPBackendRef) backend {
	out := backend{target: target{string(ref.Name), ptr.Deref(ref.Port, 0)}, weight: int64(ptr.Deref(ref.Weight, 1)), unresolved: true}
	service := t.services[out.service]
	port := portOf(service, out.port)
	reported, broken := t.faults.unresolved[out.service]
	if port == nil || reported || string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(t.route.Namespace))) != t.route.Namespace {
		t.refuse(refusal{condition: resolvedRefs, reason: "BackendNotFound"}, i, fmt.Sprintf("Service %q with port %d not found", out.service, out.port))
		return out
	}
	if port.NodePort == 0 {
		t.meet(i, noNodePort)
	}
	var worst effect
	out.filters, worst = t.filtersOf(i, ref.Filters, "backend ", anyBackendFilter)
	out.unresolved = broken || worst == failBackend || !t.exported(service)
	listed := strings.Split(service.Annotations[t.h2cAnnotation], ",")
	out.h2c = t.route.Kind == grpcRoute && !t.grpcNeedsAppProtocol || ptr.Deref(port.AppProtocol, "") == "kubernetes.io/h2c" ||
		t.h2cAnnotation != "" && port.AppProtocol == nil && (slices.Contains(listed, port.Name) || slices.Contains(listed, strconv.Itoa(int(port.Port))))
	return out
}

func portOf(service *corev1.Service, number int32) *corev1.ServicePort {
	if service == nil {
		return nil
	}
	for _, port := range service.Spec.Ports {
		if port.Port == number {
			return &port
		}
	}
	return nil
}

// exported reports whether a Gateway in another namespace sees a Service. Status never tells.
func (t *translation) exported(service *corev1.Service) bool {
	return t.exportAnnotation == "" || slices.ContainsFunc(strings.Split(service.Annotations[t.exportAnnotation], ","), func(to string) bool {
		return strings.TrimSpace(to) == "*" || slices.ContainsFunc(t.route.Spec.ParentRefs, func(ref gatewayv1.ParentReference) bool {
			return refersTo(ref, t.route.Namespace, "Gateway", strings.TrimSpace(to))
		})
	})
}

func (t *translation) shared(b backend) map[string]string {
	annotations := maps.Clone(t.services[b.service].Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !strings.HasPrefix(key, t.sameAnnotations) })
	return annotations
}

// weigh replaces the route's weights by those that the proxy uses.
func (t *translation) weigh(rule int, backends []backend) {
	var total int64
	for _, b := range backends {
		total += b.weight
	}
	rest := int64(10_000)
	for i := range backends {
		b := &backends[i]
		written := b.weight
		switch pods := int64(len(t.endpoints[b.target])); {
		case t.weighing == byPod && (pods == 0 || b.weight == 0):
			written, b.weight = 0, 0
		case t.weighing == byPod:
			written = max(b.weight/pods, 1)
			b.weight = written * pods
		case t.weighing == byPercent && total > 0 && i < len(backends)-1:
			b.weight = b.weight * 10_000 / total
			rest -= b.weight
		case t.weighing == byPercent && total > 0:
			b.weight = rest
		}
		if t.maxWeight > 0 && written > t.maxWeight {
			t.meet(rule, heavyWeight)
		}
	}
}
