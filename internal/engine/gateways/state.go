package gateways

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/write"
)

// stateKey is where a GatewayProxy's ConfigMap holds its state.
const stateKey = "state.json.gz"

// memo spares a look at the cache from reading the state again, and says which Services matter.
type memo struct {
	// version is the resourceVersion that the GatewayProxy had when the state was read.
	version  string
	stored   *corev1.ConfigMap
	state    apisix.State
	backends map[types.NamespacedName]bool
}

// Uses reports whether a GatewayProxy's configuration was last seen to hold a Service's endpoints.
func (c *Controller) Uses(key reconcile.Key, service types.NamespacedName) bool {
	return c.memos.Get(key).backends[service]
}

// readState returns a GatewayProxy's state. A look at the cache reads it again only when the GatewayProxy has changed.
func (c *Controller) readState(ctx context.Context, view *kube.View, key reconcile.Key, proxy *v1alpha1.GatewayProxy) (memo, error) {
	if proxy == nil || proxy.Spec.APISIX == nil {
		c.memos.Forget(key)
		return memo{}, nil
	}
	if last := c.memos.Get(key); view != c.Client.Live && last.version == proxy.ResourceVersion {
		return last, nil
	}
	stored, err := c.Client.ConfigMap(ctx, key.Namespace, stateName(proxy))
	read := memo{version: proxy.ResourceVersion, stored: stored}
	if stored != nil {
		read.state = apisix.Unpack(stored.BinaryData[stateKey])
	}
	return read, err
}

// storeState writes a state on condition that the stored one is still the same.
func (c *Controller) storeState(ctx context.Context, proxy *v1alpha1.GatewayProxy, stored *corev1.ConfigMap, state apisix.State) (*corev1.ConfigMap, error) {
	next := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: proxy.Namespace, Name: stateName(proxy), OwnerReferences: write.GatewayProxy.Controller(proxy),
	}}
	if stored != nil {
		next = stored.DeepCopy()
	}
	next.BinaryData = map[string][]byte{stateKey: state.Pack()}
	return c.Client.StoreConfigMap(ctx, next)
}

func stateName(proxy *v1alpha1.GatewayProxy) string {
	return names.Join(proxy.Name, "-apisix-state", validation.DNS1123SubdomainMaxLength)
}
