package traffic

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// attachment is a listener that serves a route, and a host by which to reach the route there.
type attachment struct {
	port int32
	tls  bool
	host string
}

// Listener is a listener that serves a route, and the hosts that both accept. An empty host matches every host.
type Listener struct {
	Name  gatewayv1.SectionName
	Port  int32
	TLS   bool
	Hosts []string
}

// Listeners returns the listeners that serve a route through one of its parents. If there are none, it returns the reason.
func Listeners(r *route.Route, namespace labels.Set, parent route.Parent, gateway *gatewayv1.Gateway) (found []Listener, _ gatewayv1.RouteConditionReason) {
	reason := gatewayv1.RouteReasonNoMatchingParent
	for _, listener := range gateway.Spec.Listeners {
		if ptr.Deref(parent.Ref.SectionName, listener.Name) != listener.Name || ptr.Deref(parent.Ref.Port, listener.Port) != listener.Port {
			continue
		}
		if reason == gatewayv1.RouteReasonNoMatchingParent {
			reason = gatewayv1.RouteReasonNotAllowedByListeners
		}
		if !speaksHTTP(listener) || !admits(listener, r.Kind.Name, gateway.Namespace == r.Namespace, namespace) {
			continue
		}
		reason = gatewayv1.RouteReasonNoMatchingListenerHostname
		if hosts := commonHosts(string(ptr.Deref(listener.Hostname, "")), parent.Hostnames); len(hosts) > 0 {
			found = append(found, Listener{listener.Name, listener.Port, listener.Protocol == gatewayv1.HTTPSProtocolType, hosts})
		}
	}
	return found, reason
}

func speaksHTTP(listener gatewayv1.Listener) bool {
	return listener.Protocol == gatewayv1.HTTPProtocolType || listener.Protocol == gatewayv1.HTTPSProtocolType
}

func attachments(r *route.Route, namespace labels.Set, parent route.Parent, gateway *gatewayv1.Gateway) []attachment {
	listeners, _ := Listeners(r, namespace, parent, gateway)
	// A gateway may serve a kind of route on only some listeners, as AWS's serves gRPC only on HTTPS. If its status lists the
	// kind on no listener, the status is ignored.
	if serving := slices.DeleteFunc(slices.Clone(listeners), func(l Listener) bool { return !supports(gateway, l.Name, r.Kind.Name) }); len(serving) > 0 {
		listeners = serving
	}
	var found []attachment
	for _, listener := range listeners {
		found = append(found, attachment{listener.Port, listener.TLS, probeHost(listener.Hosts[0], r.UID)})
	}
	return found
}

// supports reports whether a Gateway's status names a kind of route for one of its listeners, or names no kind there.
func supports(gateway *gatewayv1.Gateway, listener gatewayv1.SectionName, kind string) bool {
	return !slices.ContainsFunc(gateway.Status.Listeners, func(status gatewayv1.ListenerStatus) bool {
		return status.Name == listener && len(status.SupportedKinds) > 0 &&
			!slices.ContainsFunc(status.SupportedKinds, func(k gatewayv1.RouteGroupKind) bool { return string(k.Kind) == kind })
	})
}

// Targets returns one target for each HTTP port of an instance.
func (g Gateway) Targets(instance Instance) []Target {
	var targets []Target
	for _, listener := range g.Spec.Listeners {
		target := Target{instance.address(listener.Port), probeHost(string(ptr.Deref(listener.Hostname, "")), g.UID), listener.Protocol == gatewayv1.HTTPSProtocolType}
		if speaksHTTP(listener) && !slices.ContainsFunc(targets, func(t Target) bool { return t.Address == target.Address }) {
			targets = append(targets, target)
		}
	}
	return targets
}

func admits(listener gatewayv1.Listener, kind string, sameNamespace bool, namespace labels.Set) bool {
	allowed := ptr.Deref(listener.AllowedRoutes, gatewayv1.AllowedRoutes{})
	if len(allowed.Kinds) > 0 && !slices.ContainsFunc(allowed.Kinds, func(k gatewayv1.RouteGroupKind) bool { return string(k.Kind) == kind }) {
		return false
	}
	namespaces := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
	switch ptr.Deref(namespaces.From, gatewayv1.NamespacesFromSame) {
	case gatewayv1.NamespacesFromAll:
		return true
	case gatewayv1.NamespacesFromSame:
		return sameNamespace
	case gatewayv1.NamespacesFromSelector:
		selector, err := metav1.LabelSelectorAsSelector(namespaces.Selector)
		return err == nil && selector.Matches(namespace)
	default:
		return false
	}
}

func commonHosts(listener string, hostnames []gatewayv1.Hostname) (hosts []string) {
	if len(hostnames) == 0 {
		return []string{listener}
	}
	for _, hostname := range hostnames {
		if host := string(hostname); covers(host, listener) {
			hosts = append(hosts, listener)
		} else if covers(listener, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// probeHost makes a host up for a wildcard, because a more specific hostname on
// another route would win over the probe's exact path.
func probeHost(host string, uid types.UID) string {
	unclaimed := "sluice-" + names.Digest(12, string(uid))
	if host == "" {
		return unclaimed + ".invalid"
	}
	return strings.Replace(host, "*", unclaimed, 1)
}

// covers reports whether every host that inner accepts is accepted by outer.
func covers(outer, inner string) bool {
	suffix, wildcard := strings.CutPrefix(outer, "*")
	return outer == "" || outer == inner || (wildcard && strings.HasSuffix(inner, suffix))
}
