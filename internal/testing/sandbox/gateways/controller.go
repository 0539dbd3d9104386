package gateways

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// propagation is how long after its status a change reaches the proxies.
const propagation = 150 * time.Millisecond

func resourceOf(kind string) schema.GroupVersionResource {
	switch kind {
	case "Service":
		return corev1.SchemeGroupVersion.WithResource("services")
	case "EndpointSlice":
		return discoveryv1.SchemeGroupVersion.WithResource("endpointslices")
	}
	names := map[string]string{"GatewayClass": "gatewayclasses", "Gateway": "gateways", "HTTPRoute": "httproutes", grpcRoute: "grpcroutes"}
	return schema.GroupVersionResource{Group: gatewayv1.GroupName, Version: "v1", Resource: names[kind]}
}

// controller follows one namespace. Only its own goroutine uses it.
type controller struct {
	*Gateway
	stores map[string]cache.Store
	// served holds the rules of each route as they were last taken.
	served map[types.UID][]*action
}

type delivery struct {
	*config
	due time.Time
}

func (g *Gateway) startController(ctx context.Context) error {
	c := &controller{Gateway: g, stores: map[string]cache.Store{}, served: map[types.UID][]*action{}}
	factory := dynamicinformer.NewFilteredDynamicSharedInformerFactory(g.client, 0, g.routeNamespace, nil)
	for _, kind := range []string{"Service", "EndpointSlice", "HTTPRoute", grpcRoute} {
		informer := factory.ForResource(resourceOf(kind)).Informer()
		c.stores[kind] = informer.GetStore()
		if err := sandbox.OnChange(informer, func(metav1.Object) { g.wake() }); err != nil {
			return fmt.Errorf("watch each %s: %w", kind, err)
		}
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	deliveries := make(chan delivery, 1024)
	g.running.Go(func() {
		defer close(deliveries)
		for {
			select {
			case <-ctx.Done():
				return
			case <-g.changed:
			}
			if err := c.reconcile(ctx); err != nil {
				time.AfterFunc(propagation, g.wake)
			}
			deliveries <- delivery{g.newest.Load(), time.Now().Add(propagation)}
		}
	})
	g.running.Go(func() {
		for next := range deliveries {
			time.Sleep(time.Until(next.due))
			for _, instance := range g.Instances {
				instance.receive(next.config)
			}
		}
	})
	return nil
}

func (g *Gateway) wake() {
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

func decodeAll[T any](store cache.Store) (all []*T, _ error) {
	data, err := json.Marshal(store.List())
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	return all, err
}

func (c *controller) read() (*translator, []*route, error) {
	services, serviceErr := decodeAll[corev1.Service](c.stores["Service"])
	endpointSlices, sliceErr := decodeAll[discoveryv1.EndpointSlice](c.stores["EndpointSlice"])
	routes, httpErr := decodeAll[route](c.stores["HTTPRoute"])
	calls, grpcErr := decodeAll[route](c.stores[grpcRoute])
	if !c.NoGRPCRoute {
		routes = append(routes, calls...)
	}
	slices.SortFunc(routes, func(a, b *route) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	t := &translator{Product: c.Product, faults: *c.faults.Load(), services: map[string]*corev1.Service{}, endpoints: map[target][]string{}}
	for _, service := range services {
		t.services[service.Name] = service
		for _, port := range service.Spec.Ports {
			t.endpoints[target{service.Name, port.Port}] = readyEndpoints(endpointSlices, service.Name, port.Name)
		}
	}
	return t, routes, errors.Join(serviceErr, sliceErr, httpErr, grpcErr)
}

func readyEndpoints(all []*discoveryv1.EndpointSlice, service, portName string) (addresses []string) {
	for _, slice := range all {
		port := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == portName })
		for _, endpoint := range slice.Endpoints {
			if port >= 0 && slice.Labels[discoveryv1.LabelServiceName] == service && ptr.Deref(endpoint.Conditions.Ready, true) {
				addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*slice.Ports[port].Port))))
			}
		}
	}
	slices.Sort(addresses)
	return addresses
}

// reconcile makes the newest configuration, and writes the routes' status.
func (c *controller) reconcile(ctx context.Context) error {
	t, routes, err := c.read()
	if err != nil {
		return fmt.Errorf("decode the namespace: %w", err)
	}
	last, next := c.newest.Load(), &config{endpoints: t.endpoints, healthyAt: map[registration]time.Time{}}
	var translations []*translation
	var worst effect
	for _, r := range routes {
		if !slices.ContainsFunc(r.Spec.ParentRefs, c.isParent) {
			continue
		}
		out := t.translate(r)
		translations, worst = append(translations, out), max(worst, out.worst)
		if out.worst != keepRoute {
			c.served[r.UID] = out.actions
		}
		for _, hostname := range c.hostnames(t, r) {
			next.sites = append(next.sites, site{hostname, c.GRPCNeedsTLS && r.Kind == grpcRoute, c.served[r.UID]})
		}
	}
	if c.Mesh {
		next.addDefaultRoutes()
	}
	switch {
	case worst >= freezeGateway && c.HealthDelay == 0:
		// The endpoints are part of the configuration that was refused.
		next = last
	case worst >= freezeGateway:
		next.sites = last.sites
		fallthrough
	default:
		next.register(last, time.Now().Add(c.HealthDelay))
	}
	c.newest.Store(next)
	for _, out := range translations {
		if worst != haltGateway {
			err = errors.Join(err, c.writeStatus(ctx, out))
		}
	}
	return err
}

func (c *controller) isParent(ref gatewayv1.ParentReference) bool {
	if c.Mesh {
		return refersTo(ref, c.routeNamespace, "Service", c.routeNamespace)
	}
	return refersTo(ref, c.routeNamespace, "Gateway", c.Namespace) && ref.Name == GatewayName
}

func (c *controller) hostnames(t *translator, r *route) (hostnames []string) {
	switch {
	case !c.Mesh && len(r.Spec.Hostnames) == 0:
		return []string{""}
	case !c.Mesh:
		return r.Spec.Hostnames
	}
	for to := range t.endpoints {
		if slices.ContainsFunc(r.Spec.ParentRefs, func(ref gatewayv1.ParentReference) bool {
			return c.isParent(ref) && to == target{string(ref.Name), ptr.Deref(ref.Port, to.port)}
		}) {
			hostnames = append(hostnames, to.String())
		}
	}
	return hostnames
}

func (t target) String() string { return fmt.Sprintf("%s:%d", t.service, t.port) }

// addDefaultRoutes has a sidecar reach each port of a Service that has no route.
func (c *config) addDefaultRoutes() {
	for to := range c.endpoints {
		if !slices.ContainsFunc(c.sites, func(s site) bool { return s.hostname == to.String() }) {
			c.sites = append(c.sites, site{hostname: to.String(), actions: []*action{{matches: []match{{}}, backends: []backend{{target: to, weight: 1}}}}})
		}
	}
}

// register starts the health checks of new targets. They start only once a rule names the Service, at any weight.
func (c *config) register(last *config, healthyAt time.Time) {
	for _, s := range c.sites {
		for _, a := range s.actions {
			for _, b := range a.backends {
				for _, address := range c.endpoints[b.target] {
					key := registration{b.target, address}
					c.healthyAt[key] = cmp.Or(last.healthyAt[key], healthyAt)
				}
			}
		}
	}
}

func (c *controller) writeStatus(ctx context.Context, out *translation) error {
	r, controllerName := out.route, gatewayv1.GatewayController(c.Controller)
	parents := slices.DeleteFunc(slices.Clone(r.Status.Parents), func(p gatewayv1.RouteParentStatus) bool { return p.ControllerName == controllerName })
	for _, ref := range r.Spec.ParentRefs {
		if !c.isParent(ref) {
			continue
		}
		entry, generation := gatewayv1.RouteParentStatus{ParentRef: ref, ControllerName: controllerName}, r.Generation
		if c.Mesh {
			entry.ParentRef.Group, entry.ParentRef.Namespace, generation = new(gatewayv1.Group("core")), new(gatewayv1.Namespace(r.Namespace)), 0
		}
		for _, condition := range out.conditions {
			condition.ObservedGeneration = generation
			for _, stored := range r.Status.Parents {
				if was := meta.FindStatusCondition(stored.Conditions, condition.Type); stored.ControllerName == controllerName && was != nil && was.Status == condition.Status {
					condition.LastTransitionTime = was.LastTransitionTime
				}
			}
			entry.Conditions = append(entry.Conditions, condition)
		}
		parents = append(parents, entry)
	}
	if equality.Semantic.DeepEqual(parents, r.Status.Parents) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": metav1.ObjectMeta{ResourceVersion: r.ResourceVersion}, "status": gatewayv1.RouteStatus{Parents: parents}})
	if err == nil {
		_, err = c.client.Resource(resourceOf(r.Kind)).Namespace(r.Namespace).Patch(ctx, r.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: c.Name}, "status")
	}
	return err
}
