package sandbox

import (
	"fmt"
	"strings"
)

// Deployment returns the manifest of a Deployment whose pods have the label app=NAME.
func Deployment(name, image string, replicas int) string {
	return fmt.Sprintf(`
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: app
        image: %[2]q
`, name, image, replicas)
}

// Service returns the manifest of a Service that selects app=APP.
func Service(name, app string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Service
metadata: {name: %s}
spec:
  selector: {app: %s}
  ports: [{name: http, port: 80, targetPort: 8080}]
`, name, app)
}

// Route returns the manifest of an HTTPRoute on Gateway edge, with one rule that leads to a Service.
func Route(name, service string) string {
	return fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s}
spec:
  parentRefs: [{name: edge}]
  rules:
  - backendRefs: [{name: %s, port: 80}]
`, name, service)
}

// Gateway returns the manifest of Gateway edge, with an HTTP listener.
func (s *Sandbox) Gateway() string {
	return fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: traefik
  listeners:
  - {name: http, protocol: HTTP, port: %d}
`, s.network.http)
}

// GatewayProxy returns the manifest that names the instances of Gateway edge.
func GatewayProxy(addresses ...string) string {
	return fmt.Sprintf(`
---
apiVersion: sluice.dev/v1alpha1
kind: GatewayProxy
metadata: {name: edge}
spec:
  gateway: edge
  instances: {addresses: [%s]}
`, strings.Join(addresses, ", "))
}
