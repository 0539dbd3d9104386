package kube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
)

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
