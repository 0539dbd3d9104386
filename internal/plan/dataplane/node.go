package dataplane

import (
	"cmp"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Node is a view of a Node.
type Node struct {
	metav1.ObjectMeta
	// Address is its external IP address, or else its internal one.
	Address string
	// Ranges are its own addresses and those of its pods, as CIDRs.
	Ranges []string
}

// DecodeNode makes a view of an unstructured Node.
func DecodeNode(object map[string]any) (*Node, error) {
	var fields struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Spec struct {
			PodCIDRs []string `json:"podCIDRs"`
		} `json:"spec"`
		Status struct {
			Addresses []corev1.NodeAddress `json:"addresses"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &fields); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	first, ranges := map[corev1.NodeAddressType]string{}, fields.Spec.PodCIDRs
	for _, address := range fields.Status.Addresses {
		first[address.Type] = cmp.Or(first[address.Type], address.Address)
		if ip, err := netip.ParseAddr(address.Address); err == nil {
			ranges = append(ranges, netip.PrefixFrom(ip, ip.BitLen()).String())
		}
	}
	return &Node{metav1.ObjectMeta{Name: fields.Metadata.Name}, cmp.Or(first[corev1.NodeExternalIP], first[corev1.NodeInternalIP]), ranges}, nil
}
