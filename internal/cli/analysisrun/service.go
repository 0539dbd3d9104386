package analysisrun

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/adapter/egress"
)

// destination is where the worker's connection to a target would end: at a pod, or outside the cluster.
type destination struct {
	pod *podPort
	// address is the IP:PORT that the worker would dial to reach the pod, and place how its guard would see that.
	address string
	place   egress.Place
	// external is the HOST:PORT to dial, if there is no pod.
	external string
}

type podPort struct {
	namespace, name string
	port            int32
}

// serviceError says why a Service does not lead to a pod, whoever calls it.
type serviceError string

func (e serviceError) Error() string { return string(e) }

func serviceErrorf(format string, args ...any) error {
	return serviceError(fmt.Sprintf(format, args...))
}

// serviceName is a host name as the cluster's DNS reads it.
type serviceName struct {
	// hostname names one pod of a headless Service.
	hostname, service, namespace string
	// certain is false for SERVICE.NAMESPACE, which could also be a public name.
	certain bool
}

// parseServiceName reads a host as the worker's resolver would, which looks for a bare name in the worker's own namespace.
func parseServiceName(host, workerNamespace string) (serviceName, bool) {
	host, absolute := strings.CutSuffix(strings.ToLower(host), ".")
	parts := strings.Split(host, ".")
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || slices.ContainsFunc(parts, func(p string) bool { return len(validation.IsDNS1123Label(p)) > 0 }) {
		return serviceName{}, false
	}
	// A cluster may have any domain, so a name with another than the default one may be public.
	certain := func(svc int) bool { return len(parts) == svc+1 || strings.Join(parts[svc+1:], ".") == "cluster.local" }
	switch {
	case len(parts) > 2 && parts[2] == "svc":
		return serviceName{service: parts[0], namespace: parts[1], certain: certain(2)}, true
	case len(parts) > 3 && parts[3] == "svc":
		return serviceName{hostname: parts[0], service: parts[1], namespace: parts[2], certain: certain(3)}, true
	case absolute || len(parts) > 2:
		return serviceName{}, false
	case len(parts) == 2:
		return serviceName{service: parts[0], namespace: parts[1]}, true
	default:
		return serviceName{service: host, namespace: workerNamespace, certain: true}, true
	}
}

// maxAliases bounds a chain of ExternalName Services.
const maxAliases = 4

// resolve finds out where a target, HOST:PORT, leads from inside the cluster. The namespace is the template's.
func (r *Runner) resolve(ctx context.Context, namespace, target string) (destination, error) {
	host, port, _ := net.SplitHostPort(target)
	for range maxAliases {
		external := destination{external: net.JoinHostPort(host, port)}
		name, isService := parseServiceName(host, r.WorkerNamespace)
		if !isService {
			return external, nil
		}
		service, err := r.Client.Live.Services.Get(ctx, name.namespace, name.service)
		switch {
		case err != nil:
			return destination{}, err
		case service == nil && !strings.Contains(host, "."):
			return destination{}, serviceErrorf("the worker looks for the host %s in its own namespace, %s, which has no such Service; write %[1]s.{{namespace}} for one in the Rollout's", host, name.namespace)
		case service == nil && (name.certain || name.namespace == namespace):
			return destination{}, serviceErrorf("there is no Service %s in namespace %s; correct the address", name.service, name.namespace)
		case service == nil:
			return external, nil
		case service.Spec.Type != corev1.ServiceTypeExternalName:
			return r.choosePod(ctx, namespace, service, name.hostname, port)
		}
		host = service.Spec.ExternalName
	}
	return destination{}, serviceErrorf("%s leads through too many ExternalName Services; give the address that it stands for", target)
}

// choosePod picks a ready pod behind a port of a Service.
func (r *Runner) choosePod(ctx context.Context, namespace string, service *corev1.Service, hostname, port string) (destination, error) {
	all, err := r.Client.Live.Slices.List(ctx, service.Namespace, labels.Set{discoveryv1.LabelServiceName: service.Name})
	if err != nil {
		return destination{}, err
	}
	ready, err := readyEndpoints(service, all, hostname, port)
	if err != nil {
		return destination{}, err
	}
	for _, endpoint := range ready {
		// An EndpointSlice can be written by hand, and may name a pod that the worker's connection would not reach.
		pod, err := r.Client.Live.Pods.Get(ctx, service.Namespace, endpoint.pod)
		if err != nil {
			return destination{}, err
		}
		if pod == nil || !slices.Contains(pod.IPs, endpoint.ip) {
			continue
		}
		found := destination{pod: &podPort{service.Namespace, pod.Name, endpoint.port}, address: net.JoinHostPort(service.Spec.ClusterIP, port), place: egress.OwnService}
		if service.Spec.ClusterIP == corev1.ClusterIPNone {
			found.address = net.JoinHostPort(endpoint.ip, port)
		}
		if service.Namespace != namespace {
			found.place = egress.Inside
		} else if len(service.Spec.Selector) == 0 && service.Spec.ClusterIP != corev1.ClusterIPNone {
			found.place = egress.NoSelector
		}
		return found, nil
	}
	return destination{}, serviceErrorf("Service %s in namespace %s has no ready pod to forward the request to", service.Name, service.Namespace)
}

// endpoint is a pod's address and port, as an EndpointSlice lists them.
type endpoint struct {
	pod, ip string
	port    int32
}

// readyEndpoints lists where a connection to a port of a Service may end. A hostname narrows that down to one pod.
func readyEndpoints(service *corev1.Service, all []*discoveryv1.EndpointSlice, hostname, port string) (ready []endpoint, _ error) {
	var declared []string
	var wanted *corev1.ServicePort
	// A client of a headless Service connects to the pod itself, so its port is not translated.
	headless := service.Spec.ClusterIP == corev1.ClusterIPNone
	for _, p := range service.Spec.Ports {
		declared = append(declared, fmt.Sprint(p.Port))
		if p.Protocol == corev1.ProtocolTCP && (fmt.Sprint(p.Port) == port || (headless && p.TargetPort.String() == port)) {
			wanted = &p
		}
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || (wanted == nil && len(declared) > 0) {
		return nil, serviceErrorf("Service %s in namespace %s has no TCP port %s; its ports are %s", service.Name, service.Namespace, port, strings.Join(declared, ", "))
	}
	for _, slice := range all {
		podPort := int32(number)
		if !headless {
			at := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
				return wanted != nil && p.Port != nil && ptr.Deref(p.Name, "") == wanted.Name
			})
			if at < 0 {
				continue
			}
			podPort = *slice.Ports[at].Port
		}
		for _, e := range slice.Endpoints {
			isPod := e.TargetRef != nil && e.TargetRef.Kind == "Pod" && len(e.Addresses) > 0
			if isPod && ptr.Deref(e.Conditions.Ready, true) && (hostname == "" || hostname == ptr.Deref(e.Hostname, "")) {
				ready = append(ready, endpoint{pod: e.TargetRef.Name, ip: e.Addresses[0], port: podPort})
			}
		}
	}
	return ready, nil
}
