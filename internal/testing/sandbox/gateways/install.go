package gateways

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// install makes the objects that the gateway's chart, its controller and the cluster's administrator would.
func (g *Gateway) install(ctx context.Context) error {
	manifests := g.gatewayManifests()
	for _, s := range g.services {
		manifests = append(manifests, g.serviceManifests(s)...)
	}
	for _, manifest := range manifests {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
			return fmt.Errorf("parse %s: %w", manifest, err)
		}
		client := g.client.Resource(resourceOf(object.GetKind())).Namespace(object.GetNamespace())
		created, err := client.Create(ctx, &object, metav1.CreateOptions{})
		if status, has := object.Object["status"]; has && err == nil {
			created.Object["status"] = status
			_, err = client.UpdateStatus(ctx, created, metav1.UpdateOptions{})
		}
		if err != nil {
			return fmt.Errorf("create %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (g *Gateway) class() string { return g.Name + "-" + g.routeNamespace }

func (g *Gateway) namespaceOf(s service) string {
	if s.system {
		return g.systemNamespace
	}
	return g.Namespace
}

func trueConditions(types ...string) string {
	var all []string
	for _, name := range types {
		all = append(all, fmt.Sprintf("{type: %[1]s, status: 'True', reason: %[1]s, message: '', observedGeneration: 1, lastTransitionTime: %q}", name, time.Now().UTC().Format(time.RFC3339)))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func (g *Gateway) gatewayManifests() []string {
	plain, secure := g.box.GatewayPorts()
	var classAnnotations, annotations, tlsListener string
	if g.publishes {
		classAnnotations = "konghq.com/gatewayclass-unmanaged: 'true'"
		annotations = "konghq.com/publish-service: " + g.systemNamespace + "/" + g.services[0].name
	}
	const bothKinds = "{kind: HTTPRoute}, {kind: GRPCRoute}"
	listenerStatus := func(name, kinds string) string {
		return fmt.Sprintf("{name: %s, supportedKinds: [%s], attachedRoutes: 0, conditions: %s}", name, kinds, trueConditions("Accepted", "Programmed", "ResolvedRefs"))
	}
	listeners := listenerStatus("http", bothKinds)
	if g.NoGRPCRoute || g.GRPCNeedsTLS {
		listeners = listenerStatus("http", "{kind: HTTPRoute}")
	}
	if g.GRPCNeedsTLS {
		listeners += ", " + listenerStatus("https", bothKinds)
		// The certificate is the cloud's, and in no Secret.
		tlsListener = fmt.Sprintf("- {name: https, protocol: HTTPS, port: %d}", secure)
	}
	return []string{fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %s, annotations: {%s}}
spec: {controllerName: %s}
status: {conditions: %s}
`, g.class(), classAnnotations, g.Controller, trueConditions("Accepted")), fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %s, namespace: %s, annotations: {%s}}
spec:
  gatewayClassName: %s
  listeners:
  - {name: http, protocol: HTTP, port: %d, allowedRoutes: {namespaces: {from: All}}}
  %s
status: {addresses: [{type: IPAddress, value: %s}], listeners: [%s], conditions: %s}
`, GatewayName, g.Namespace, annotations, g.class(), plain, tlsListener, g.host, listeners, trueConditions("Accepted", "Programmed"))}
}

// serviceManifests returns a Service and its EndpointSlice. The Service has no selector, or the sandbox would write a slice of its own.
func (g *Gateway) serviceManifests(s service) []string {
	listener, _ := g.box.GatewayPorts()
	namespace, bound := g.namespaceOf(s), cmp.Or(s.port, g.boundPort())
	var endpoints []string
	pod := func(address, name string) {
		endpoints = append(endpoints, fmt.Sprintf("{addresses: [%s], conditions: {ready: true}, targetRef: {kind: Pod, namespace: %s, name: %s}}", address, namespace, name))
	}
	switch s.behind {
	case proxies:
		for _, instance := range g.Instances {
			host, _, _ := net.SplitHostPort(instance.Address)
			pod(host, strings.TrimPrefix(instance.Name, namespace+"/"))
		}
	case controlPlane:
		pod(g.box.Address(), s.name+"-0")
	case dummy:
		endpoints, bound = []string{"{addresses: [" + g.box.Address() + "], conditions: {ready: true}}"}, g.box.PodPort()
	}
	kind, status := "type: ClusterIP", ""
	if s.headless {
		kind = "clusterIP: None"
	} else if s.port == 0 {
		kind, status = "type: LoadBalancer", "status: {loadBalancer: {ingress: [{ip: "+g.host+"}]}}"
	}
	labels := strings.NewReplacer("$NS", g.Namespace, "$CLASS", g.class()).Replace(cmp.Or(s.labels, "{}"))
	return []string{fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %s, namespace: %s, labels: %s}
spec: {%s, ports: [{name: %s, port: %d, targetPort: %d}]}
%s
`, s.name, namespace, labels, kind, s.portName, cmp.Or(s.port, listener), bound, status), fmt.Sprintf(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, namespace: %s, labels: {kubernetes.io/service-name: %[1]s}}
addressType: FQDN
ports: [{name: %[3]s, port: %d}]
endpoints: [%s]
`, s.name, namespace, s.portName, bound, strings.Join(endpoints, ", "))}
}
