package gateways

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// snapshot is a GatewayProxy, which is nil when it has gone, and what a round needs.
type snapshot struct {
	proxy     *v1alpha1.GatewayProxy
	gateway   traffic.Gateway
	instances []traffic.Instance
	// problem is what keeps a round from being made.
	problem *stall.Problem
	// leftovers take Sluice's entries out of the status of routes that it no longer serves.
	leftovers []write.Request

	// These are set only for APISIX.
	stored      *corev1.ConfigMap
	state       apisix.State
	translation apisix.Translation
	digest      string
}

// snapshot reads the state before all that the configuration is made from, so that a round with older inputs cannot store it.
func (c *Controller) snapshot(ctx context.Context, view *kube.View, key reconcile.Key) (s snapshot, _ error) {
	proxy, err := view.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if err != nil {
		return s, err
	}
	read, err := c.readState(ctx, view, key, proxy)
	if err == nil && proxy != nil {
		s, err = c.findInstances(ctx, view, proxy)
	}
	if err != nil {
		return s, err
	}
	proxies, err := view.GatewayProxies.List(ctx, key.Namespace, nil)
	if err != nil {
		return s, err
	}
	withEntries := kube.Find(c.Cache, c.Cache.Routes[v1alpha1.KindHTTPRoute], kube.WithOwnEntryIn(key.Namespace))
	s.leftovers = apisix.Leftovers(key.Namespace, proxies, withEntries)
	if proxy == nil || proxy.Spec.APISIX == nil {
		return s, nil
	}
	if s.problem != nil {
		read.backends = nil
		c.memos.Set(key, read)
		return s, nil
	}
	s.stored, s.state = read.stored, read.state
	if s.stored != nil && !metav1.IsControlledBy(s.stored, proxy) {
		s.problem = stall.Problemf("StateNameTaken", "ConfigMap %s already exists, and this GatewayProxy needs that name to store its state; delete the ConfigMap", s.stored.Name)
		return s, nil
	}
	s.translation, read.backends, err = c.translate(ctx, view, s)
	if err != nil {
		return s, err
	}
	s.digest = s.translation.Digest(s.state)
	c.memos.Set(key, read)
	return s, nil
}

// translate finds the namespaces that matter in the cache and the state, and reads them from the view,
// because a stale worker must not push old routes, grants or endpoints. It also returns the Services that the routes name.
func (c *Controller) translate(ctx context.Context, view *kube.View, s snapshot) (_ apisix.Translation, backends map[types.NamespacedName]bool, err error) {
	in := apisix.Inputs{Gateway: s.gateway, Namespaces: map[string]labels.Set{s.proxy.Namespace: nil}, Prometheus: s.proxy.Spec.APISIX.Prometheus}
	for _, name := range s.state.Namespaces {
		in.Namespaces[name] = nil
	}
	attached := kube.AttachedTo(route.ParentKey{Kind: write.Gateway, NamespacedName: gatewayName(s.proxy)})
	for _, r := range kube.Find(c.Cache, c.Cache.Routes[v1alpha1.KindHTTPRoute], attached) {
		in.Namespaces[r.Namespace] = nil
	}
	for _, name := range slices.Sorted(maps.Keys(in.Namespaces)) {
		routes, routesErr := view.Routes[v1alpha1.KindHTTPRoute].List(ctx, name, nil)
		namespace, namespaceErr := view.Namespaces.Get(ctx, "", name)
		in.Routes, err = append(in.Routes, routes...), cmp.Or(err, routesErr, namespaceErr)
		if namespace != nil {
			in.Namespaces[name] = namespace.Labels
		}
	}
	for _, namespace := range c.Cache.Scope.Each() {
		// The cluster may not have the kind.
		if grants, grantsErr := view.Grants.List(ctx, namespace, nil); !apierrors.IsNotFound(grantsErr) {
			in.Grants, err = append(in.Grants, grants...), cmp.Or(err, grantsErr)
		}
	}
	backends = map[types.NamespacedName]bool{}
	read := map[string]map[string]traffic.Endpoints{}
	in.Backend = func(name types.NamespacedName) traffic.Endpoints {
		backends[name] = true
		if read[name.Namespace] == nil && c.Cache.Scope.Covers(name.Namespace) {
			var readErr error
			read[name.Namespace], readErr = allEndpoints(ctx, view, name.Namespace)
			err = cmp.Or(err, readErr)
		}
		return read[name.Namespace][name.Name]
	}
	translation := apisix.Translate(in, s.state.LastGood)
	return translation, backends, err
}

// allEndpoints returns the endpoints of a namespace's Services, by name.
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
