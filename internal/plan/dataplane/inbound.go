package dataplane

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
)

// servicelessPort is the port of the one inbound of a Pod with no Service.
const servicelessPort = 49151

var protocols = []string{"tcp", "http", "http2", "grpc", "kafka", "triple"}

// binding is one port of a Service, on a Pod.
type binding struct {
	service *corev1.Service
	port    corev1.ServicePort
	v1alpha1.Inbound
}

// selects reports whether a Service selects a Pod, and whether it does so only with the ignored labels left out.
func (c Config) selects(service *corev1.Service, pod *workload.Pod) (selected, ignored bool) {
	if service == nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return false, false
	}
	counted := 0
	for key, want := range service.Spec.Selector {
		value, found := pod.Labels[key]
		switch fits := found && value == want; {
		case slices.Contains(c.IgnoredLabels, key):
			ignored = ignored || !fits
		case fits:
			counted++
		default:
			return false, false
		}
	}
	// A selector of ignored labels alone must not take in the whole namespace.
	return len(service.Spec.Selector) > 0 && (counted > 0 || !ignored), ignored
}

// bindings returns the Services that select a Pod, in order, and their ports on it.
func (c Config) bindings(pod *workload.Pod, services map[string]*corev1.Service) (selecting []*corev1.Service, all []binding) {
	for _, service := range services {
		if selected, _ := c.selects(service, pod); selected {
			selecting = append(selecting, service)
		}
	}
	slices.SortFunc(selecting, func(a, b *corev1.Service) int { return cmp.Compare(a.Name, b.Name) })
	for _, service := range selecting {
		state := stateOf(pod)
		if _, ignored := c.selects(service, pod); ignored {
			state = v1alpha1.InboundIgnored
		}
		for _, port := range service.Spec.Ports {
			number := containerPort(pod, port)
			if number == 0 {
				continue
			}
			tags := c.tags(pod, targetOf(service, port).Tag(), protocolOf(service, port))
			tags[v1alpha1.TagServiceName], tags[v1alpha1.TagServicePort] = service.Name, strconv.Itoa(int(port.Port))
			if service.Spec.ClusterIP == corev1.ClusterIPNone {
				tags[v1alpha1.TagInstance] = pod.Name
			}
			all = append(all, binding{service, port, v1alpha1.Inbound{Port: number, State: state, Tags: tags}})
		}
	}
	return selecting, all
}

func targetOf(service *corev1.Service, port corev1.ServicePort) Target {
	return Target{types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, port.Port}
}

func stateOf(pod *workload.Pod) v1alpha1.InboundState {
	if pod.Ready {
		return v1alpha1.InboundReady
	}
	return v1alpha1.InboundNotReady
}

// IsTCP reports whether a port's protocol is TCP, as it is by default.
func IsTCP(protocol corev1.Protocol) bool { return protocol == "" || protocol == corev1.ProtocolTCP }

// containerPort returns where a Pod serves a Service's port, or 0.
func containerPort(pod *workload.Pod, port corev1.ServicePort) int32 {
	if !IsTCP(port.Protocol) {
		return 0
	}
	if port.TargetPort.Type == intstr.Int {
		return cmp.Or(port.TargetPort.IntVal, port.Port)
	}
	for _, declared := range pod.Ports {
		if declared.Name == port.TargetPort.StrVal && IsTCP(declared.Protocol) {
			return declared.ContainerPort
		}
	}
	return 0
}

func protocolOf(service *corev1.Service, port corev1.ServicePort) string {
	if protocol := strings.ToLower(ptr.Deref(port.AppProtocol, "")); slices.Contains(protocols, protocol) {
		return protocol
	}
	prefix := fmt.Sprintf("%d.service.", port.Port)
	_, protocol := annotation(service, prefix, "protocol")
	return strings.ToLower(cmp.Or(protocol, service.Annotations[prefix+"kuma.io/protocol"], "tcp"))
}

func (c Config) tags(pod *workload.Pod, service, protocol string) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, pod.Labels)
	// A label must not pass for one of the mesh's own tags.
	maps.DeleteFunc(tags, func(key, value string) bool {
		return value == "" || slices.ContainsFunc(workload.MeshDomains, func(domain string) bool { return strings.Contains(key, domain) })
	})
	tags[v1alpha1.TagService], tags[v1alpha1.TagProtocol], tags[v1alpha1.TagNamespace] = service, protocol, pod.Namespace
	if c.Zone != "" {
		tags[v1alpha1.TagZone] = c.Zone
	}
	return tags
}

func (c Config) serviceless(pod *workload.Pod) v1alpha1.Inbound {
	tags := c.tags(pod, workloadOf(pod)+"_"+pod.Namespace+"_svc", "tcp")
	tags[v1alpha1.TagInstance] = pod.Name
	return v1alpha1.Inbound{Port: servicelessPort, State: stateOf(pod), Tags: tags}
}

var scheduledTime = regexp.MustCompile(`-[0-9]{8}$`)

// workloadOf derives the name of a Pod's workload from the names that controllers generate. That needs no lookup, and also
// works during a release, when the Deployment does not own the ReplicaSet.
func workloadOf(pod *workload.Pod) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case owner == nil:
		return pod.Name
	case owner.Kind == "ReplicaSet":
		return strings.TrimSuffix(owner.Name, "-"+cmp.Or(pod.Labels[workload.HashLabel], pod.Labels["rollouts-"+workload.HashLabel]))
	case owner.Kind == "Job":
		return scheduledTime.ReplaceAllString(owner.Name, "")
	default:
		return owner.Name
	}
}
