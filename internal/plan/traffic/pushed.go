package traffic

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Pusher returns the GatewayProxy through which Sluice configures a Gateway, if there is one: the oldest that asks for it.
func Pusher(gateway string, proxies []*v1alpha1.GatewayProxy) *v1alpha1.GatewayProxy {
	pushers := slices.DeleteFunc(slices.Clone(proxies), func(p *v1alpha1.GatewayProxy) bool { return p.Spec.APISIX == nil || string(p.Spec.Gateway) != gateway })
	if len(pushers) == 0 {
		return nil
	}
	return slices.MinFunc(pushers, byAge)
}

func byAge(a, b *v1alpha1.GatewayProxy) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// OlderPushers returns the older GatewayProxies that push another Gateway's configuration to the same admin port.
func OlderPushers(proxy *v1alpha1.GatewayProxy, all []*v1alpha1.GatewayProxy) []*v1alpha1.GatewayProxy {
	older := slices.DeleteFunc(slices.Clone(all), func(other *v1alpha1.GatewayProxy) bool {
		if other.Spec.APISIX == nil || other.Spec.APISIX.AdminPort != proxy.Spec.APISIX.AdminPort || byAge(other, proxy) >= 0 ||
			(other.Namespace == proxy.Namespace && other.Spec.Gateway == proxy.Spec.Gateway) {
			return true
		}
		neighbours := slices.DeleteFunc(slices.Clone(all), func(p *v1alpha1.GatewayProxy) bool { return p.Namespace != other.Namespace })
		return Pusher(string(other.Spec.Gateway), neighbours) != other
	})
	slices.SortFunc(older, byAge)
	return older
}

// TakenInstance returns an instance that a GatewayProxy shares with an older one, or "" if there is none. The Services are
// the older one's. If that is in another namespace, the instance must have stored one of its pushes: naming an address is
// not enough to take it.
func TakenInstance(proxy *v1alpha1.GatewayProxy, instances []Instance, older *v1alpha1.GatewayProxy, services []Endpoints) string {
	theirs, _ := Gateway{Proxies: []*v1alpha1.GatewayProxy{older}, Services: services}.Instances()
	taken := map[string]bool{}
	for _, instance := range theirs {
		if older.Namespace == proxy.Namespace ||
			slices.ContainsFunc(older.Status.Instances, func(s v1alpha1.InstanceStatus) bool { return s.Name == instance.Name && s.Version != 0 }) {
			taken[instance.Host()] = true
		}
	}
	if at := slices.IndexFunc(instances, func(i Instance) bool { return taken[i.Host()] }); at >= 0 {
		return instances[at].Name
	}
	return ""
}

// addPushes adds the instances' answers to Sluice's own push, and reports whether there are any. An instance that has
// stored the push but may not have loaded it is probed. If the reason says that it cannot be, the settle time applies.
func (v probePlanner) addPushes(parent route.Parent, gateway Gateway, reason, why string) bool {
	pusher := Pusher(gateway.Name, gateway.Proxies)
	if pusher == nil {
		return false
	}
	// The GatewayProxy's status is written before the route's, and read after it.
	accepted := parent.Accepted != nil && parent.Accepted.Status == metav1.ConditionTrue
	instances, _ := gateway.Instances()
	var answers []ack.Answer
	for _, instance := range instances {
		var status v1alpha1.InstanceStatus
		if at := slices.IndexFunc(pusher.Status.Instances, func(s v1alpha1.InstanceStatus) bool { return s.Name == instance.Name }); at >= 0 {
			status = pusher.Status.Instances[at]
		}
		answer := ack.Answer{Proxy: instance.Name, Result: v1alpha1.ResultConfirmed, Evidence: v1alpha1.EvidenceSync}
		switch {
		case status.Absent && !instance.Ready:
			continue
		case status.Version == 0 || !accepted:
			answer.Result, answer.Detail = v1alpha1.ResultPending, cmp.Or(status.Failure, "has not stored the change yet")
		case slices.Contains(status.Refused, string(v.route.UID)):
			// The route's status, which is written second, is about to say so.
			answer.Result, answer.Detail = v1alpha1.ResultPending, "has refused the route"
		case reason == "":
			continue
		case !status.Live:
			answer.Result, answer.Reason, answer.Detail = v1alpha1.ResultUnverifiable, reason, why
		}
		answers = append(answers, answer)
	}
	return v.addAnswers(answers)
}
