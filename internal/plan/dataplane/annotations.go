package dataplane

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// DefaultMesh is the mesh of a Pod that names none, in a namespace that names none.
const DefaultMesh = "default"

// roles are the annotations that ask for an object. The first that is on decides.
var roles = []struct {
	annotation string
	kind       write.Kind
}{{"ingress", write.ZoneIngress}, {"egress", write.ZoneEgress}, {"xds-enable", write.Dataplane}}

// annotation returns the key and the value of an annotation in either spelling, or no key.
func annotation(object metav1.Object, prefix, name string) (key, value string) {
	for _, domain := range workload.MeshDomains {
		if value, found := object.GetAnnotations()[prefix+domain+name]; found {
			return prefix + domain + name, value
		}
	}
	return "", ""
}

// RoleOf returns the kind of object that a Pod asks for, or none. With an error and no
// role that is on, it returns the kind whose annotation cannot be read.
func RoleOf(pod *workload.Pod) (kind write.Kind, err error) {
	for _, role := range roles {
		switch key, value := annotation(pod, "", role.annotation); {
		case slices.Contains([]string{"enabled", "true", "yes"}, value):
			return role.kind, err
		case key != "" && err == nil && !slices.Contains([]string{"disabled", "false", "no"}, value):
			kind, err = role.kind, fmt.Errorf("annotation %s is %.40q; write \"enabled\" or \"disabled\"", key, value)
		}
	}
	return kind, err
}

// MustConfirm reports whether a Pod is to get a Dataplane, as far as its role tells.
func MustConfirm(pod *workload.Pod) bool {
	if pod == nil || pod.Ended {
		return false
	}
	kind, _ := RoleOf(pod)
	return kind == write.Dataplane
}

// MeshOf returns the mesh of a Pod in a Namespace. Either may be nil.
func MeshOf(pod *workload.Pod, namespace *corev1.Namespace) string {
	mesh := DefaultMesh
	if namespace != nil {
		mesh = cmp.Or(meshOf(namespace), mesh)
	}
	if pod != nil {
		mesh = cmp.Or(meshOf(pod), mesh)
	}
	return mesh
}

func meshOf(object metav1.Object) string {
	_, mesh := annotation(object, "", "mesh")
	return mesh
}

// portOf returns the port in an annotation, or 0.
func portOf(pod *workload.Pod, name string) (int32, error) {
	key, value := annotation(pod, "", name)
	if key == "" {
		return 0, nil
	}
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("annotation %s is %.40q; write a port from 1 to 65535", key, value)
	}
	return int32(port), nil
}

func adminOf(pod *workload.Pod) (*v1alpha1.Admin, error) {
	port, err := portOf(pod, "envoy-admin-port")
	if port == 0 {
		return nil, err
	}
	return &v1alpha1.Admin{Port: port}, nil
}

// reachableOf returns the test of what a Pod may call, or nil if it may call everything.
func reachableOf(pod *workload.Pod) (func(offer) bool, error) {
	key, value := annotation(pod, "", "reachable-services")
	if key == "" {
		return nil, nil
	}
	var wanted []offer
	for _, name := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) }) {
		if parts := strings.Split(name, "_"); len(parts) == 4 && parts[2] == "svc" {
			name = parts[0] + "." + parts[1] + ":" + parts[3]
		}
		target, ok := ParseTarget(name, pod.Namespace)
		if !ok {
			return nil, fmt.Errorf("annotation %s lists %.40q; write NAME, NAME.NAMESPACE or NAME.NAMESPACE:PORT, with commas between", key, name)
		}
		wanted = append(wanted, offer{Target: target})
	}
	return func(o offer) bool {
		return slices.ContainsFunc(wanted, func(w offer) bool {
			return w.NamespacedName == o.NamespacedName && cmp.Or(w.Port, o.Port) == o.Port
		})
	}, nil
}
