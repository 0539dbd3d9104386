package kube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/write"
)

// componentManager is not the worker's own name, so the hold applies to what a Component writes.
const componentManager = "sluice-component"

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
