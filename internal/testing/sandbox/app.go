package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Serve sets the default namespace up for a release: a trial install with its
// worker, and Deployment web behind two gateway instances. It returns their URLs
// once they answer.
func (s *Sandbox) Serve(ctx context.Context, gateways TraefikOptions) (urls []string, _ error) {
	app := s.Gateway() + Deployment("web", "web:v1", 4) + Service("web", "web") + Route("web", "web")
	if _, err := s.Kubectl(ctx, app, "apply", "-f", "-"); err != nil {
		return nil, err
	}
	if err := s.CreateTraefikService(ctx, "default"); err != nil {
		return nil, err
	}
	var addresses []string
	gateways.Args = append(gateways.Args, StatusAddressArgs("default")...)
	for range 2 {
		traefik, err := s.StartTraefik(ctx, gateways)
		if err != nil {
			return nil, err
		}
		addresses, urls = append(addresses, traefik.Address), append(urls, traefik.URL)
	}
	options, err := s.installTrial(ctx, "sandbox")
	if err != nil {
		return nil, err
	}
	if _, err := s.StartWorker(ctx, "worker", options); err != nil {
		return nil, err
	}
	for _, url := range urls {
		serving := func(ctx context.Context) (bool, error) { return !NewClient("").Get(ctx, url).Lost(), nil }
		if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, serving); err != nil {
			return nil, fmt.Errorf("wait for %s to serve the application: %w", url, err)
		}
	}
	return urls, s.ListTraefiks(ctx, "default", addresses...)
}

// installTrial installs Sluice under a cluster name, and returns the options of its worker.
func (s *Sandbox) installTrial(ctx context.Context, cluster string) (WorkerOptions, error) {
	if _, err := output(s.Command(ctx, "sluice", "install", "--image=sluice-worker")); err != nil {
		return WorkerOptions{}, err
	}
	// The CLI reads the worker's settings from its Deployment, so they go there.
	const addFlag = `{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":%q}`
	patch := fmt.Sprintf("["+addFlag+","+addFlag+"]", "--cluster-name="+cluster, "--outbound-extra-hosts="+s.Sources())
	if _, err := s.Kubectl(ctx, "", "patch", "deployment/sluice", "--namespace=sluice-system", "--type=json", "--patch", patch); err != nil {
		return WorkerOptions{}, err
	}
	return s.Deployed(ctx, "sluice-system", "sluice")
}

// Sources returns where the servers that checks and notifications call listen, for --outbound-extra-hosts.
// The rest of loopback stays refused.
func (s *Sandbox) Sources() string { return fmt.Sprintf("127.0.0.1,127.%d.0.0/16", s.network.octet) }

// Example returns a file of deploy/examples, with each old text replaced by the new one that follows it.
func (s *Sandbox) Example(name string, oldNew ...string) (string, error) {
	text, err := os.ReadFile(filepath.Join(s.Root, "deploy/examples", name))
	if err != nil {
		return "", fmt.Errorf("read an example: %w", err)
	}
	return strings.NewReplacer(oldNew...).Replace(string(text)), nil
}

// AnalysisExample returns analysis.yaml for a Prometheus of the sandbox, with seconds in place of minutes.
func (s *Sandbox) AnalysisExample(p *Prometheus) (string, error) {
	return s.Example("analysis.yaml", "prometheus.monitoring:9090", p.Host, "interval: 1m", "interval: 3s")
}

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
