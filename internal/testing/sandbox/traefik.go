package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const classes = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: k8s.io/ingress-nginx}
`

// CountersPort is where Traefik's chart serves metrics.
const CountersPort = 9100

// TraefikOptions configure one gateway instance. The zero value is Traefik as it comes.
type TraefikOptions struct {
	// Address is where to listen. The default is a new address.
	Address string
	// Namespace is the only one to watch.
	Namespace string
	// Throttle is the least time between two changes of its configuration.
	Throttle time.Duration
	// Kubeconfig is how to reach the cluster.
	Kubeconfig string
	// Metrics has it serve metrics for StartPrometheus.
	Metrics bool
	// Counters has it serve them where its chart does instead, so that the judge finds them.
	Counters bool
	// Thrifty saves CPU. Above all it gives Traefik a default certificate, without which each change costs a new RSA key.
	Thrifty bool
	// Args are further flags.
	Args []string
}

// Traefik is one gateway instance.
type Traefik struct {
	*Process
	// Address is its IP address, and URL its HTTP listener.
	Address, URL string
}

// GatewayPorts returns the ports on which every Traefik serves HTTP and HTTPS. A Gateway's listeners must use them.
func (s *Sandbox) GatewayPorts() (http, https int) { return s.network.http, s.network.https }

// StartTraefik starts a gateway instance.
func (s *Sandbox) StartTraefik(ctx context.Context, o TraefikOptions) (*Traefik, error) {
	if o.Address == "" {
		o.Address = s.Address()
	}
	web := net.JoinHostPort(o.Address, strconv.Itoa(s.network.http))
	args := []string{
		"--global.checknewversion=false", "--global.sendanonymoususage=false", "--providers.kubernetesgateway=true",
		"--entrypoints.web.address=" + web, "--entrypoints.websecure.address=" + net.JoinHostPort(o.Address, strconv.Itoa(s.network.https)),
	}
	env := []string{"KUBECONFIG=" + cmp.Or(o.Kubeconfig, s.Kubeconfig())}
	if o.Thrifty {
		config := filepath.Join(s.Dir, "traefik-"+o.Address+".yaml")
		if err := os.WriteFile(config, []byte("tls: {stores: {default: {defaultCertificate: {certFile: tls.crt, keyFile: tls.key}}}}"), 0o600); err != nil {
			return nil, fmt.Errorf("configure Traefik: %w", err)
		}
		args, env = append(args, "--providers.file.filename="+config, "--providers.file.watch=false"), append(env, LazyGC)
	}
	if o.Namespace != "" {
		args = append(args, "--providers.kubernetesgateway.namespaces="+o.Namespace)
	}
	if o.Counters {
		args = append(args, "--metrics.prometheus.entrypoint=metrics", "--entrypoints.metrics.address="+net.JoinHostPort(o.Address, strconv.Itoa(CountersPort)))
	} else if o.Metrics {
		args = append(args, "--metrics.prometheus.entrypoint=metrics", "--entrypoints.metrics.address="+s.metricsHost(o.Address))
	}
	if o.Throttle > 0 {
		args = append(args, "--providers.providersthrottleduration="+o.Throttle.String())
	}
	process, err := s.run(ctx, "traefik-"+o.Address, env, "traefik", append(args, o.Args...)...)
	if err != nil {
		return nil, err
	}
	return &Traefik{process, o.Address, "http://" + web}, process.await(ctx, listening(web))
}

// CreateTraefikService makes the Service of type LoadBalancer that Traefik's chart has, with an address that nothing listens on.
func (s *Sandbox) CreateTraefikService(ctx context.Context, namespace string) error {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: traefik}, spec: {type: LoadBalancer, ports: [{name: web, port: 80, targetPort: web}]}}"
	if _, err := s.Kubectl(ctx, service, "-n", namespace, "create", "-f", "-"); err != nil {
		return err
	}
	status := fmt.Sprintf(`{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, s.Address())
	_, err := s.Kubectl(ctx, "", "-n", namespace, "patch", "service", "traefik", "--subresource=status", "--type=merge", "-p", status)
	return err
}

// StatusAddressArgs have Traefik copy that Service's address to its Gateways, as the chart does by default.
func StatusAddressArgs(namespace string) []string {
	const flag = "--providers.kubernetesgateway.statusaddress.service."
	return []string{flag + "name=traefik", flag + "namespace=" + namespace}
}

// ListTraefiks makes some instances the pods of that Service.
func (s *Sandbox) ListTraefiks(ctx context.Context, namespace string, addresses ...string) error {
	endpoints := make([]string, len(addresses))
	for i, address := range addresses {
		endpoints[i] = fmt.Sprintf("{addresses: [%s], targetRef: {kind: Pod, name: traefik-%d}}", address, i+1)
	}
	_, err := s.Kubectl(ctx, fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: traefik, labels: {kubernetes.io/service-name: traefik}},
  addressType: FQDN, ports: [{name: web, port: %d}], endpoints: [%s]}`, s.network.http, strings.Join(endpoints, ", ")), "-n", namespace, "apply", "-f", "-")
	return err
}
