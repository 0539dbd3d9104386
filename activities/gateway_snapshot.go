package activities

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/apisixadmin"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// stateKey is where a GatewayProxy's ConfigMap holds its state.
const stateKey = "state.json.gz"

// gatewaySnapshot is a GatewayProxy, which is nil when it has gone, and what a round needs.
type gatewaySnapshot struct {
	proxy     *v1alpha1.GatewayProxy
	gateway   traffic.Gateway
	instances []traffic.Instance
	// problem is what keeps a round from being made.
	problem *stall.Problem

	stored      *corev1.ConfigMap
	state       apisix.State
	translation apisix.Translation
	digest      string
	// leftovers take Sluice's entries out of the status of routes that it no longer serves.
	leftovers []write.Request
}

// gatewayMemo spares a look at the cache from reading the state again, and says which Services matter.
type gatewayMemo struct {
	version  string
	stored   *corev1.ConfigMap
	state    apisix.State
	backends map[types.NamespacedName]bool
}

func (g *Gateways) instancesOf(ctx context.Context, view *kube.View, proxy *v1alpha1.GatewayProxy) (s gatewaySnapshot, err error) {
	s.proxy = proxy
	name := route.ParentKey{Kind: write.Gateway, NamespacedName: types.NamespacedName{Namespace: proxy.Namespace, Name: string(proxy.Spec.Gateway)}}
	if s.gateway, _, err = g.Cache.ReadGateway(ctx, view, name); err == nil && s.gateway.Gateway == nil && s.proxy.Spec.APISIX == nil {
		name.Kind = write.IstioGateway
		s.gateway, _, err = g.Cache.ReadGateway(ctx, g.Cache.View, name)
	}
	if err != nil || s.gateway.Gateway == nil {
		s.problem = stall.Problemf("GatewayNotFound", "Gateway %s does not exist; create it, or correct spec.gateway", name.Name)
		return s, err
	}
	s.gateway.Proxies = []*v1alpha1.GatewayProxy{s.proxy}
	services, err := g.Cache.ProxyServices(ctx, s.gateway.Proxies)
	if err != nil {
		return s, err
	}
	if s.gateway.Services, err = g.Cache.AllEndpoints(ctx, services); err != nil {
		return s, err
	}
	s.instances, _ = s.gateway.Instances()
	if address := s.gateway.AmbiguousAddress(); s.proxy.Spec.APISIX != nil && address != "" {
		s.problem = stall.Problemf("AddressHasPort", "Address %s has a port of its own, and Gateway %s has HTTP listeners on several; leave the port out, and have APISIX bind the listeners' ports", address, name.Name)
	}
	proxies, err := g.Cache.GatewayProxies.List(ctx, proxy.Namespace, nil)
	if first := traffic.Pusher(name.Name, proxies); s.proxy.Spec.APISIX != nil && first != nil && first.Name != proxy.Name {
		s.problem = stall.Problemf("GatewayTaken", "GatewayProxy %s already pushes to Gateway %s; list all instances there, and delete this one", first.Name, name.Name)
	}
	if err == nil && s.problem == nil && proxy.Spec.APISIX != nil {
		s.problem, err = g.rival(ctx, s)
	}
	return s, err
}

// rival says which older GatewayProxy pushes to one of the same instances, if one does. Each push replaces all that an instance has.
func (g *Gateways) rival(ctx context.Context, s gatewaySnapshot) (*stall.Problem, error) {
	all, err := g.Cache.GatewayProxies.List(ctx, metav1.NamespaceAll, nil)
	for _, older := range traffic.OlderPushers(s.proxy, all) {
		services, servicesErr := g.Cache.ProxyServices(ctx, []*v1alpha1.GatewayProxy{older})
		endpoints, endpointsErr := g.Cache.AllEndpoints(ctx, services)
		if err := cmp.Or(servicesErr, endpointsErr); err != nil {
			return nil, err
		}
		if instance := traffic.TakenInstance(s.proxy, s.instances, older, endpoints); instance != "" {
			return stall.Problemf("InstanceTaken", "GatewayProxy %s/%s already pushes to %s; give each Gateway instances of its own", older.Namespace, older.Name, instance), nil
		}
	}
	return nil, err
}

// recall returns a GatewayProxy's state, which a look at the cache reads again only when the GatewayProxy has changed.
func (g *Gateways) recall(ctx context.Context, view *kube.View, key Key, proxy *v1alpha1.GatewayProxy) (memo gatewayMemo, err error) {
	if proxy == nil || proxy.Spec.APISIX == nil {
		g.memos.Delete(key)
		return memo, nil
	}
	last, _ := g.memos.Load(key)
	if memo, _ = last.(gatewayMemo); view == g.Client.Live || memo.version != proxy.ResourceVersion {
		memo.stored, err = g.Client.ConfigMap(ctx, key.Namespace, stateName(proxy))
		memo.version, memo.state = proxy.ResourceVersion, stateOf(memo.stored)
	}
	return memo, err
}

// snapshot reads the state before all that the configuration is made from, so that a round with older inputs cannot store it.
func (g *Gateways) snapshot(ctx context.Context, view *kube.View, key Key) (s gatewaySnapshot, err error) {
	proxy, err := view.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if err != nil {
		return s, err
	}
	memo, err := g.recall(ctx, view, key, proxy)
	if err == nil && proxy != nil {
		s, err = g.instancesOf(ctx, view, proxy)
	}
	if err != nil {
		return s, err
	}
	routes, err := g.Cache.Routes[v1alpha1.KindHTTPRoute].List(ctx, metav1.NamespaceAll, nil)
	if err != nil {
		return s, err
	}
	if s.leftovers, err = g.leftovers(ctx, view, key.Namespace, routes); err != nil {
		return s, err
	}
	if s.proxy == nil || s.proxy.Spec.APISIX == nil {
		return s, nil
	}
	if s.problem != nil {
		memo.backends = nil
		g.memos.Store(key, memo)
		return s, nil
	}
	if s.stored, s.state = memo.stored, memo.state; s.stored != nil && !metav1.IsControlledBy(s.stored, s.proxy) {
		s.problem = stall.Problemf("StateNameTaken", "ConfigMap %s exists and is not this GatewayProxy's, which needs the name; delete it", s.stored.Name)
		return s, nil
	}
	if s.translation, memo.backends, err = g.translate(ctx, view, s, routes); err == nil {
		s.digest = s.translation.Digest(s.state)
		g.memos.Store(key, memo)
	}
	return s, err
}

// translate finds the namespaces that matter in the cache and the state, and reads them from the view:
// a stale worker must not push old routes, grants or endpoints.
func (g *Gateways) translate(ctx context.Context, view *kube.View, s gatewaySnapshot, cached []*route.Route) (_ apisix.Translation, backends map[types.NamespacedName]bool, err error) {
	in := apisix.Inputs{Gateway: s.gateway, Namespaces: map[string]labels.Set{s.proxy.Namespace: nil}}
	for _, name := range s.state.Namespaces {
		in.Namespaces[name] = nil
	}
	for _, r := range cached {
		if len(apisix.ParentsIn(r, s.gatewayName())) > 0 {
			in.Namespaces[r.Namespace] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.Namespaces)) {
		routes, routesErr := view.Routes[v1alpha1.KindHTTPRoute].List(ctx, name, nil)
		namespace, namespaceErr := view.Namespaces.Get(ctx, "", name)
		if in.Routes, err = append(in.Routes, routes...), cmp.Or(err, routesErr, namespaceErr); namespace != nil {
			in.Namespaces[name] = namespace.Labels
		}
	}
	for _, namespace := range g.Cache.Scope.Each() {
		// The cluster may not have the kind.
		if grants, grantsErr := view.Grants.List(ctx, namespace, nil); !apierrors.IsNotFound(grantsErr) {
			in.Grants, err = append(in.Grants, grants...), cmp.Or(err, grantsErr)
		}
	}
	backends = map[types.NamespacedName]bool{}
	read := map[string]map[string]traffic.Endpoints{}
	in.Backend = func(name types.NamespacedName) traffic.Endpoints {
		if backends[name] = true; read[name.Namespace] == nil && g.Cache.Scope.Covers(name.Namespace) {
			var readErr error
			read[name.Namespace], readErr = allEndpoints(ctx, view, name.Namespace)
			err = cmp.Or(err, readErr)
		}
		return read[name.Namespace][name.Name]
	}
	translation := apisix.Translate(in, s.state.LastGood)
	return translation, backends, err
}

func allEndpoints(ctx context.Context, view *kube.View, namespace string) (map[string]traffic.Endpoints, error) {
	services, servicesErr := view.Services.List(ctx, namespace, nil)
	found, slicesErr := view.Slices.List(ctx, namespace, nil)
	all := map[string]traffic.Endpoints{}
	for _, service := range services {
		all[service.Name] = traffic.Endpoints{Service: service}
	}
	for _, slice := range found {
		if endpoints, exists := all[slice.Labels[discoveryv1.LabelServiceName]]; exists {
			endpoints.Slices = append(endpoints.Slices, slice)
			all[endpoints.Service.Name] = endpoints
		}
	}
	return all, cmp.Or(servicesErr, slicesErr)
}

func (g *Gateways) leftovers(ctx context.Context, view *kube.View, namespace string, routes []*route.Route) (writes []write.Request, _ error) {
	proxies, err := view.GatewayProxies.List(ctx, namespace, nil)
	for _, r := range routes {
		for _, name := range gatewayapi.OwnGateways(r) {
			if name.Namespace == namespace && err == nil && (traffic.Pusher(name.Name, proxies) == nil || len(apisix.ParentsIn(r, name)) == 0) {
				writes = append(writes, *gatewayapi.SetOwnEntries(r, name, nil))
				break
			}
		}
	}
	return writes, err
}

func (s gatewaySnapshot) gatewayName() types.NamespacedName {
	return types.NamespacedName{Namespace: s.proxy.Namespace, Name: string(s.proxy.Spec.Gateway)}
}

func (s gatewaySnapshot) routeStatuses(results []apisix.Result) (writes []write.Request) {
	for _, source := range s.translation.Sources {
		if write := apisix.RouteStatus(s.gatewayName(), source, results, time.Now()); write != nil {
			writes = append(writes, *write)
		}
	}
	return writes
}

func stateName(proxy *v1alpha1.GatewayProxy) string {
	return names.Join(proxy.Name, "-apisix-state", validation.DNS1123SubdomainMaxLength)
}

func stateOf(stored *corev1.ConfigMap) apisix.State {
	if stored == nil {
		return apisix.State{}
	}
	return apisix.Unpack(stored.BinaryData[stateKey])
}

// storeState writes a state on condition that the stored one is still the same.
func (g *Gateways) storeState(ctx context.Context, proxy *v1alpha1.GatewayProxy, stored *corev1.ConfigMap, state apisix.State) (*corev1.ConfigMap, error) {
	next := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: proxy.Namespace, Name: stateName(proxy), OwnerReferences: write.GatewayProxy.Controller(proxy)}}
	if stored != nil {
		next = stored.DeepCopy()
	}
	next.BinaryData = map[string][]byte{stateKey: state.Pack()}
	return g.Client.StoreConfigMap(ctx, next)
}

// admin returns how to reach an instance's Admin API. If the Secret will not do, that is the snapshot's problem.
func (g *Gateways) admin(ctx context.Context, s *gatewaySnapshot) func(traffic.Instance) apisixadmin.Client {
	spec := s.proxy.Spec.APISIX
	if spec == nil || s.problem != nil {
		return nil
	}
	var admin apisixadmin.Client
	var err error
	if admin.TLS, err = g.clientTLS(ctx, s.proxy.Namespace, spec.TLS); err != nil {
		s.problem = stall.Problemf("SecretUnusable", "spec.apisix.tls.ca: %v", err)
	}
	if admin.Key, err = g.secret(ctx, s.proxy.Namespace, spec.AdminKey); err != nil {
		s.problem = stall.Problemf("SecretUnusable", "spec.apisix.adminKey: %v", err)
	}
	return func(instance traffic.Instance) apisixadmin.Client {
		own := admin
		own.Address = net.JoinHostPort(instance.Host(), strconv.Itoa(int(spec.AdminPort)))
		return own
	}
}
