package kube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
)

// componentManager is not the worker's own name, so the hold applies to what a Component writes.
const componentManager = "sluice-component"

// Resolve finds where the API serves a kind. It reports false unless the kind exists and is namespaced.
func (c *Client) Resolve(ctx context.Context, kind schema.GroupVersionKind) (write.Kind, bool, error) {
	if revision.IsDeployment(kind) {
		return write.Deployment, true, nil
	}
	resource, err := c.Discover(ctx, kind)
	if resource == nil || !resource.Namespaced {
		return write.Kind{}, false, err
	}
	return write.Kind{GroupVersionResource: kind.GroupVersion().WithResource(resource.Name), Name: kind.Kind}, true, nil
}

// Discover returns the resource that serves a kind, or nil when none does.
func (c *Client) Discover(ctx context.Context, kind schema.GroupVersionKind) (*metav1.APIResource, error) {
	path := []string{"/apis", kind.Group, kind.Version}
	if kind.Group == "" {
		path[0] = "/api"
	}
	var served metav1.APIResourceList
	if err := c.discovery.RESTClient().Get().AbsPath(path...).Do(ctx).Into(&served); err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("discover %s: %w", kind, err)
	}
	for _, resource := range served.APIResources {
		if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
			return &resource, nil
		}
	}
	return nil, nil
}

// GetAny returns an object of any kind, or nil when it does not exist.
func (c *Client) GetAny(ctx context.Context, kind write.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	object, err := c.Dynamic.Resource(kind.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("get %s %s/%s: %w", kind.Name, namespace, name, err)
	}
	return object, nil
}

// Apply applies a Component's workload on the server, and returns it as it is or, in a dry run, would be stored.
func (c *Client) Apply(ctx context.Context, kind write.Kind, object *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: componentManager, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	stored, err := c.Dynamic.Resource(kind.GroupVersionResource).Namespace(object.GetNamespace()).Apply(ctx, object.GetName(), object, options)
	if err != nil && (strings.Contains(err.Error(), "failed to create typed patch object") || strings.Contains(err.Error(), "failed to convert new object")) {
		// The API server reports an unknown field or a malformed value as a 500 with no reason or cause.
		// Only the message tells it from a failure that is worth a retry.
		err = apierrors.NewBadRequest(err.Error())
	}
	if err != nil {
		return nil, fmt.Errorf("apply %s %s: %w", kind.Name, object.GetName(), redact.APIError(err, kind))
	}
	return stored, nil
}
