package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// CheckHold finds out how an adopted workload is held, by trying in a dry run
// what the hold exists to prevent: somebody else's template change that would roll out.
func (c *Client) CheckHold(ctx context.Context, namespace string, ref workload.Ref) (v1alpha1.Hold, error) {
	resume := `"paused":false`
	if ref.Kind == write.StatefulSet {
		resume = `"updateStrategy":{"type":"RollingUpdate","rollingUpdate":{"partition":0}}`
	}
	attempt := `{"spec":{` + resume + `,"template":{"metadata":{"annotations":{"sluice.dev/hold-check":"dry-run"}}}}}`
	result, err := c.Dynamic.Resource(ref.Kind.GroupVersionResource).Namespace(namespace).Patch(ctx, ref.Name, types.MergePatchType,
		[]byte(attempt), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "sluice-hold-check"})
	if Refused(err) {
		// A refusal by anything but Sluice's policy proves no hold, and staying paused is safe either way.
		// The API server gives every policy's refusal the same form, so only the message tells whose it is.
		return v1alpha1.Hold{Mode: v1alpha1.HoldAlways, Enforced: strings.Contains(err.Error(), "Sluice holds this "+ref.Kind.Name)}, nil
	}
	if err != nil {
		return v1alpha1.Hold{}, fmt.Errorf("check the hold on %s %s/%s: %w", ref.Kind.Name, namespace, ref.Name, redact.APIError(err, ref.Kind))
	}
	if admitted, err := workload.Decode(ref.Kind, result.Object); err == nil && admitted.Paused {
		return v1alpha1.Hold{Mode: v1alpha1.HoldOnChange, Enforced: true}, nil
	}
	return v1alpha1.Hold{Mode: v1alpha1.HoldAlways}, nil
}

// policyDelay is how long the API server may take to act on a changed policy.
const policyDelay = 3 * time.Second

// Policies follows the hold's admission policies, to say when CheckHold is due again.
type Policies struct {
	digest       atomic.Pointer[string]
	configCopies atomic.Bool
}

// PointPodsAtCopies reports whether the policy that versioned configuration needs is in force. It changes together with Digest.
func (p *Policies) PointPodsAtCopies() bool { return p.configCopies.Load() }

// Digest changes shortly after one of the policies or their bindings has.
func (p *Policies) Digest() string {
	if digest := p.digest.Load(); digest != nil {
		return *digest
	}
	return ""
}

// Start watches the policies until the context ends, and calls changed when Digest has.
// It leaves out the kinds that the cluster lacks or that the worker may not list.
func (p *Policies) Start(ctx context.Context, client *Client, changed func()) error {
	informers, err := policyInformers(ctx, client)
	if err != nil {
		return err
	}
	dirty := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case dirty <- struct{}{}:
		default:
		}
	}
	for _, informer := range informers {
		handler := cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, is any) { notify(is) }}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return fmt.Errorf("watch the admission policies: %w", err)
		}
		go informer.RunWithContext(ctx)
	}
	for _, informer := range informers {
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return fmt.Errorf("list the admission policies: %w", ctx.Err())
		}
	}
	// A policy installed together with the worker counts a moment later, like any other.
	p.store(policiesOf(informers, policyDelay))
	go p.follow(ctx, informers, dirty, changed)
	return nil
}

func (p *Policies) follow(ctx context.Context, informers []cache.SharedIndexInformer, dirty <-chan struct{}, changed func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-dirty:
		}
		policies := policiesOf(informers, 0)
		select {
		case <-ctx.Done():
			return
		case <-time.After(policyDelay):
		}
		if p.store(policies) {
			changed()
		}
	}
}

func policyInformers(ctx context.Context, client *Client) ([]cache.SharedIndexInformer, error) {
	var informers []cache.SharedIndexInformer
	for _, resource := range []string{
		"mutatingadmissionpolicies", "mutatingadmissionpolicybindings", "validatingadmissionpolicies", "validatingadmissionpolicybindings",
	} {
		for _, version := range []string{"v1", "v1beta1"} {
			gvr := schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: version, Resource: resource}
			err := client.serves(ctx, write.Kind{GroupVersionResource: gvr}, metav1.NamespaceAll)
			if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
				continue
			}
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", resource, err)
			}
			informers = append(informers, dynamicinformer.NewFilteredDynamicInformer(client.Dynamic, gvr, metav1.NamespaceAll, 0, nil,
				func(options *metav1.ListOptions) { options.LabelSelector = "app.kubernetes.io/name=sluice" }).Informer())
			break
		}
	}
	return informers, nil
}

func policiesOf(informers []cache.SharedIndexInformer, minAge time.Duration) (policies []metav1.Object) {
	for _, informer := range informers {
		for _, item := range informer.GetStore().List() {
			if object, ok := item.(metav1.Object); ok && (minAge == 0 || time.Since(object.GetCreationTimestamp().Time) > minAge) {
				policies = append(policies, object)
			}
		}
	}
	return policies
}

// store records some policies and bindings as those that are in force, and reports whether they are others than before.
func (p *Policies) store(policies []metav1.Object) (changed bool) {
	var versions []string
	for _, object := range policies {
		versions = append(versions, fmt.Sprint(object.GetUID(), "/", object.GetGeneration()))
	}
	slices.Sort(versions)
	policyAndBinding := list.Filter(policies, func(object metav1.Object) bool { return object.GetName() == config.PolicyName })
	p.configCopies.Store(len(policyAndBinding) == 2)
	before, digest := p.Digest(), names.Digest(8, versions...)
	p.digest.Store(&digest)
	return digest != before
}
