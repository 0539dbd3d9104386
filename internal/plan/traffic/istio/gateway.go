package istio

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Gateway is one of Istio's own Gateways, with its servers as listeners.
type Gateway struct {
	gatewayv1.Gateway
	// Selector selects its pods, in any namespace.
	Selector labels.Set
}

// Fronts reports whether a Service selects only pods of the gateway.
func (g *Gateway) Fronts(service *corev1.Service) bool {
	return len(g.Selector) > 0 && g.Selector.AsSelectorPreValidated().Matches(labels.Set(service.Spec.Selector))
}

// DecodeGateway reads an unstructured Gateway of Istio's.
func DecodeGateway(object map[string]any) (*Gateway, error) {
	var stored struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Selector map[string]string `json:"selector"`
			Servers  []struct {
				Hosts []string `json:"hosts"`
				Port  struct {
					Number   int32  `json:"number"`
					Protocol string `json:"protocol"`
				} `json:"port"`
				TLS struct {
					Mode string `json:"mode"`
				} `json:"tls"`
			} `json:"servers"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &stored); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	gateway := &Gateway{Gateway: gatewayv1.Gateway{ObjectMeta: stored.Metadata}, Selector: stored.Spec.Selector}
	for _, server := range stored.Spec.Servers {
		protocol := gatewayv1.TCPProtocolType
		switch name := strings.ToUpper(server.Port.Protocol); {
		case name == "HTTP" || name == "HTTP2" || name == "GRPC" || name == "GRPC-WEB":
			protocol = gatewayv1.HTTPProtocolType
		case name == "HTTPS" && server.TLS.Mode != "" && !strings.HasSuffix(server.TLS.Mode, "PASSTHROUGH"):
			protocol = gatewayv1.HTTPSProtocolType
		}
		for _, host := range server.Hosts {
			namespace, name, qualified := strings.Cut(host, "/")
			if !qualified {
				namespace, name = "*", host
			}
			gateway.Spec.Listeners = append(gateway.Spec.Listeners, gatewayv1.Listener{
				Port: server.Port.Number, Protocol: protocol, Hostname: new(hostname(name)),
				AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: namespaces(namespace)},
			})
		}
	}
	return gateway, nil
}

func namespaces(hostNamespace string) *gatewayv1.RouteNamespaces {
	switch hostNamespace {
	case "*":
		return &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}
	case ".":
		return &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSame)}
	default:
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: hostNamespace}}
		return &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSelector), Selector: selector}
	}
}

func hostname(host string) gatewayv1.Hostname {
	if host == "*" {
		return ""
	}
	return gatewayv1.Hostname(host)
}
