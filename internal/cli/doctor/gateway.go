package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// ExamineGateway tries a Gateway with scratch routes, and removes them however it ends. Each change gets the timeout to reach the proxies.
func (d *Doctor) ExamineGateway(ctx context.Context, name types.NamespacedName, timeout time.Duration) ([]Finding, error) {
	cluster := kube.Uncached(d.Client, kube.Scope{})
	found, err := routes.FindGateway(ctx, cluster, d.Client.Live, route.ParentKey{Kind: write.Gateway, NamespacedName: name})
	if err != nil {
		return nil, err
	}
	if found.Gateway == nil {
		return nil, fmt.Errorf("there is no Gateway %s; `kubectl get gateways -A` lists them, and --gateway takes NAME or NAMESPACE/NAME", name)
	}
	s := &scratch{Doctor: d, gateway: found.Gateway, id: strings.ToLower(rand.Text()[:16]), backends: map[write.Kind]*scratchBackend{}}
	if s.class, err = cluster.ClassOf(ctx, found.Gateway); err != nil {
		return nil, err
	}
	if err := s.place(ctx); err != nil {
		return nil, err
	}
	d.check = "Gateway"
	if gateway := s.class.Profile; gateway.Known() {
		d.find(OK, "%s is %s, by its %s", name, gateway.Name, s.class.Name)
	} else {
		d.find(OK, "%s is of a kind that Sluice has no profile for, so Sluice uses only the features that every gateway supports and those that its %s announces", name, s.class.Name)
	}
	d.check = "Instances"
	r := &rehearsal{scratch: s, timeout: timeout}
	if r.proxies = s.proxies(ctx, found); len(r.proxies) == 0 {
		return d.findings, ctx.Err()
	}
	// This also shows that the routes can be listed, without which they could not be removed.
	if err := s.remove(ctx); err != nil {
		return nil, err
	}
	d.run(ctx, "Reach", s.findBackends)
	func() {
		defer s.cleanUp(ctx)
		r.run(ctx)
	}()
	return d.findings, nil
}

func (s *scratch) cleanUp(ctx context.Context) {
	s.check = "Clean-up"
	if err := s.remove(ctx); err != nil {
		s.find(Failed, "Some temporary routes may be left behind; run `kubectl -n %s delete httproutes,grpcroutes -l %s`: %v", s.namespace, v1alpha1.LabelDoctor, err)
		return
	}
	s.find(OK, "The temporary routes for host %s have been removed from namespace %s", s.host, s.namespace)
}

// place picks a namespace and a listener for the scratch routes. It prefers the caller's namespace, and a listener that takes a made-up host.
func (s *scratch) place(ctx context.Context) error {
	for _, s.namespace = range []string{s.Namespace, s.gateway.Namespace} {
		namespace, err := s.Client.Live.Namespaces.Get(ctx, "", s.namespace)
		if namespace == nil {
			return cmp.Or(err, fmt.Errorf("there is no namespace %s; choose another with --namespace", s.namespace))
		}
		r := &route.Route{Kind: write.HTTPRoute}
		r.Namespace = s.namespace
		for _, listener := range s.gateway.Spec.Listeners {
			served, _ := traffic.Listeners(r, namespace.Labels, route.Parent{Ref: gatewayv1.ParentReference{SectionName: &listener.Name}}, s.gateway)
			if len(served) == 0 {
				continue
			}
			host := strings.Replace(cmp.Or(served[0].Hosts[0], "*.invalid"), "*", "sluice-doctor-"+s.id, 1)
			// A listener for plain HTTP often does no more than redirect to one for HTTPS.
			if madeUp := strings.Contains(host, s.id); s.host == "" || (madeUp && (!strings.Contains(s.host, s.id) || served[0].TLS)) {
				s.listener, s.host = listener, host
			}
		}
		if s.host != "" {
			return nil
		}
	}
	return fmt.Errorf("no HTTP or HTTPS listener of Gateway %s/%s accepts routes from namespace %s; use --namespace to name a namespace that it allows",
		s.gateway.Namespace, s.gateway.Name, s.Namespace)
}

// proxy is an instance, or the Gateway's address.
type proxy struct {
	name, address string
}

// proxies reports on the instances, and returns those to ask. From outside the cluster that is the Gateway's address alone.
func (s *scratch) proxies(ctx context.Context, found traffic.Gateway) (reachable []proxy) {
	instances, listable := found.Instances()
	var silent []string
	for _, instance := range instances {
		if p := (proxy{instance.Name, instance.Address(s.listener.Port)}); probe.Ping(ctx, s.target(p, probeTrial)) == nil {
			reachable = append(reachable, p)
		} else if instance.Ready {
			silent = append(silent, instance.Name)
		}
	}
	var names []string
	for _, p := range reachable {
		names = append(names, p.name)
	}
	switch {
	case found.AddressOnly() && len(reachable) > 0:
		s.find(OK, "Its proxies cannot be asked one by one, only together at %s. A release waits for that answer, and then for confirm.settle", names[0])
	case found.AddressOnly():
		s.find(Failed, "Its proxies can be asked only at the address in its status.addresses, which does not answer from here")
		return nil
	case !listable:
		s.find(Warning, "No instance of the Gateway was found, so no proxy would confirm a release's steps; name the instances in a GatewayProxy")
	case len(instances) == 0:
		s.find(Failed, "%s has no endpoint; check the gateway's pods", foundThrough(found))
		return nil
	case len(silent) == 0:
		s.find(OK, "%s, found through %s: %s", text.Count(int32(len(names)), "instance"), foundThrough(found), text.List(names))
	case len(reachable) > 0:
		s.find(Failed, "These instances do not answer, and would block every release: %s", text.List(silent))
	default:
		s.find(Warning, "%s, found through %s, cannot be reached from here; to ask each of them, run this command in a pod: %s",
			text.Count(int32(len(silent)), "instance"), foundThrough(found), text.List(silent))
	}
	if len(reachable) > 0 {
		return reachable
	}
	if addresses := found.Status.Addresses; len(addresses) > 0 {
		front := proxy{addresses[0].Value, found.FrontAddress(s.listener.Port)}
		if probe.Ping(ctx, s.target(front, probeTrial)) == nil {
			return []proxy{front}
		}
	}
	s.check = probeTrial.name
	s.find(Failed, "Neither an instance nor the Gateway's address answers from here, so nothing was tried")
	return nil
}

func foundThrough(found traffic.Gateway) string {
	if len(found.Proxies) > 0 {
		return "GatewayProxy " + found.Proxies[0].Name
	}
	return "Service " + found.Services[0].Service.Namespace + "/" + found.Services[0].Service.Name
}

func (s *scratch) target(p proxy, t trial) traffic.Target {
	return traffic.Target{Address: p.address, Host: s.hostOf(t), TLS: s.listener.Protocol == gatewayv1.HTTPSProtocolType}
}

// findBackends looks, for each kind of route, for a Service with ready pods that a route of the Gateway already leads to.
func (s *scratch) findBackends(ctx context.Context) error {
	for _, kind := range []write.Kind{write.HTTPRoute, write.GRPCRoute} {
		routes, err := listVisible(ctx, s.Client.Live.Routes[v1alpha1.RouteKind(kind.Name)], s.namespace)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		for _, r := range routes {
			if r.Namespace != s.namespace || r.Labels[v1alpha1.LabelDoctor] != "" || !slices.ContainsFunc(r.Parents(r), func(parent route.Parent) bool {
				return parent.Kind == write.Gateway && parent.Namespace == s.gateway.Namespace && parent.Name == s.gateway.Name
			}) {
				continue
			}
			for _, name := range r.Services(r) {
				// Traefik up to 3.7.5 keeps one set of filters for a Service, the last that it reads in any route.
				filtered := slices.ContainsFunc(routes, func(other *route.Route) bool { return gatewayapi.FiltersBackend(other, name) })
				if name.Namespace == s.namespace && s.backends[kind] == nil && !filtered {
					if s.backends[kind], err = s.backendOf(ctx, r, name.Name); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// backendOf returns nil for a Service that has no ready pod, or that may go with a release.
func (s *scratch) backendOf(ctx context.Context, r *route.Route, name string) (*scratchBackend, error) {
	service, err := s.Client.Live.Services.Get(ctx, s.namespace, name)
	if service == nil || service.Labels[v1alpha1.LabelWorkloadUID] != "" {
		return nil, err
	}
	found, err := s.Client.Live.Slices.List(ctx, s.namespace, labels.Set{discoveryv1.LabelServiceName: name})
	probe, _ := r.Probe(r, route.Edit{Withdrawn: []string{name}})
	port := probe.Sides[name].Port
	if pods := (traffic.Endpoints{Service: service, Slices: found}).Ready(port); len(pods) > 0 {
		return &scratchBackend{name, port, pods}, nil
	}
	return nil, err
}
