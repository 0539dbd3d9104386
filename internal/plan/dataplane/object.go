// Package dataplane decides what Dataplanes, ZoneIngresses and ZoneEgresses the Pods of a mesh have.
package dataplane

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Config is what the operator says of the mesh.
type Config struct {
	// SystemNamespace is the only one whose Pods may be a zone's ingress or egress.
	SystemNamespace string
	Zone            string
	// IgnoredLabels are the keys of a Service's selector that a Pod may miss and still get an inbound.
	IgnoredLabels []string
}

// Kinds are the kinds of object that a Pod may have.
var Kinds = []write.Kind{write.Dataplane, write.ZoneIngress, write.ZoneEgress}

// content is the part of an object that Sluice manages. A Dataplane uses the first two fields, and the other kinds use the last.
type content struct {
	mesh       string
	networking v1alpha1.Networking
	zone       v1alpha1.ZoneSpec
}

func contentOf(object metav1.Object) content {
	switch object := object.(type) {
	case *v1alpha1.Dataplane:
		return content{mesh: object.Mesh, networking: object.Spec.Networking}
	case *v1alpha1.ZoneIngress:
		return content{zone: object.Spec.ZoneSpec}
	case *v1alpha1.ZoneEgress:
		return content{zone: object.Spec}
	default:
		return content{}
	}
}

// fields returns the top-level fields of an object. Those that are empty are nil, so that a patch removes them.
func (c content) fields(kind write.Kind) write.Fields {
	if kind == write.Dataplane {
		n := c.networking
		networking := write.Fields{"address": n.Address, "admin": n.Admin, "inbound": n.Inbound, "outbound": n.Outbound}
		return write.Fields{"mesh": c.mesh, "spec": write.Fields{"networking": networking}}
	}
	n := c.zone.Networking
	return write.Fields{"spec": write.Fields{"zone": orNil(c.zone.Zone), "networking": write.Fields{
		"address": n.Address, "port": n.Port, "admin": n.Admin, "advertisedAddress": orNil(n.AdvertisedAddress), "advertisedPort": orNil(n.AdvertisedPort),
	}}}
}

func orNil[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// offer is something that the Pods of a mesh can call.
type offer struct {
	Target
	mesh, address string
	port          int32
	// instance is the Pod behind a headless Service.
	instance string
}

// desiredObject is the object that a Pod should have, without its outbounds.
type desiredObject struct {
	kind write.Kind
	// content is nil when there should be no object.
	content   *content
	offers    []offer
	reachable func(offer) bool
	// problem keeps an object from being created. An object that already exists is still updated as far as possible.
	problem error
}

func (c Config) desiredFor(pod *workload.Pod, s *namespaceState, node string) desiredObject {
	kind, roleErr := RoleOf(pod)
	if pod.Ended || pod.IP == "" {
		return desiredObject{}
	}
	admin, adminErr := adminOf(pod)
	selecting, bindings := c.bindings(pod, s.services)
	if kind != write.Dataplane {
		zone, err := c.zoneSpec(kind, pod, selecting, bindings, node)
		w := desiredObject{kind: kind, problem: cmp.Or(roleErr, adminErr, err)}
		if zone != nil {
			zone.Networking.Admin = admin
			w.content = &content{zone: *zone}
		}
		return w
	}
	made := &content{mesh: cmp.Or(meshOf(pod), s.mesh, DefaultMesh), networking: v1alpha1.Networking{Address: pod.IP, Admin: admin}}
	reachable, reachableErr := reachableOf(pod)
	w := desiredObject{kind: kind, content: made, reachable: reachable, problem: cmp.Or(roleErr, adminErr, reachableErr)}
	for _, b := range bindings {
		made.networking.Inbound = append(made.networking.Inbound, b.Inbound)
		o := offer{Target: targetOf(b.service, b.port), mesh: made.mesh, address: b.service.Spec.ClusterIP, port: b.port.Port}
		if o.address == corev1.ClusterIPNone {
			o.address, o.port, o.instance = pod.IP, b.Port, pod.Name
		}
		// A canary is called by the name of its Service. Listing it would rewrite the whole mesh twice for each release.
		if b.State != v1alpha1.InboundIgnored && b.service.Labels[v1alpha1.LabelWorkloadUID] == "" && w.problem == nil {
			w.offers = append(w.offers, o)
		}
	}
	if len(bindings) == 0 {
		made.networking.Inbound = []v1alpha1.Inbound{c.serviceless(pod)}
		if len(selecting) > 0 {
			w.problem = cmp.Or(w.problem, fmt.Errorf("no TCP port of Service %s leads to this Pod; add one, or declare the port that targetPort names", selecting[0].Name))
		}
	}
	return w
}

func (c Config) zoneSpec(kind write.Kind, pod *workload.Pod, selecting []*corev1.Service, bindings []binding, node string) (*v1alpha1.ZoneSpec, error) {
	switch {
	case pod.Namespace != c.SystemNamespace:
		return nil, fmt.Errorf("only a Pod in namespace %s may be a ZoneIngress or a ZoneEgress; move it there, or set the worker's --system-namespace", c.SystemNamespace)
	case len(selecting) != 1 || len(bindings) != 1:
		return nil, fmt.Errorf("the Pod needs exactly one Service with exactly one TCP port, but has %d Service(s) with %d TCP port(s)", len(selecting), len(bindings))
	}
	spec := &v1alpha1.ZoneSpec{Zone: c.Zone, Networking: v1alpha1.ZoneNetworking{Address: pod.IP, Port: bindings[0].Port}}
	var err error
	if kind == write.ZoneIngress {
		spec.Networking.AdvertisedAddress, spec.Networking.AdvertisedPort, err = advertised(pod, bindings[0], node)
	}
	return spec, err
}

func advertised(pod *workload.Pod, b binding, node string) (string, int32, error) {
	_, address := annotation(pod, "", "ingress-public-address")
	port, err := portOf(pod, "ingress-public-port")
	switch balancers := b.service.Status.LoadBalancer.Ingress; {
	case err != nil:
		return "", 0, err
	case (address == "") != (port == 0):
		return "", 0, errors.New("annotations sluice.dev/ingress-public-address and sluice.dev/ingress-public-port go together; set both or neither")
	case address != "":
		return address, port, nil
	case b.service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(balancers) > 0:
		return cmp.Or(balancers[0].IP, balancers[0].Hostname), b.port.Port, nil
	case b.service.Spec.Type != corev1.ServiceTypeNodePort:
		return "", 0, nil
	case node == "":
		return "", 0, fmt.Errorf("no Node has an address at which to advertise Service %s; set the annotations sluice.dev/ingress-public-address and sluice.dev/ingress-public-port", b.service.Name)
	default:
		return node, b.port.NodePort, nil
	}
}
