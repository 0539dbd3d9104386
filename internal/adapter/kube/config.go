package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/workload"
)

// ConfigObjects returns those of some ConfigMaps and Secrets that exist, without their content.
func (v *View) ConfigObjects(ctx context.Context, namespace string, refs []v1alpha1.ConfigRef) (found []*config.Object, _ error) {
	for _, ref := range refs {
		object, err := v.Config[ref.Kind].Get(ctx, namespace, ref.Name)
		if err != nil {
			return nil, err
		}
		if object != nil {
			found = append(found, object)
		}
	}
	return found, nil
}

// ConfigCopies returns a workload's copies, of the kinds that a worker may read.
func (v *View) ConfigCopies(ctx context.Context, scope Scope, namespace string, of workload.Ref) ([]*config.Object, error) {
	ours := labels.Set{v1alpha1.LabelConfig: workload.ConfigLabel(of)}
	copies, err := v.Config[v1alpha1.KindConfigMap].List(ctx, namespace, ours)
	if err != nil || !scope.Secrets {
		return copies, err
	}
	secrets, err := v.Config[v1alpha1.KindSecret].List(ctx, namespace, ours)
	return append(copies, secrets...), err
}

// ListedConfig returns the objects of a Rollout's spec.config that a worker may read.
func (s Scope) ListedConfig(rollout *v1alpha1.Rollout) []v1alpha1.ConfigRef {
	listed := rollout.Spec.Config
	if !s.Secrets {
		listed.Secrets = nil
	}
	return listed.Refs()
}

// ConfigContent returns the content of a ConfigMap or a Secret, and its resourceVersion. That is empty if the object does not exist.
func (c *Client) ConfigContent(ctx context.Context, namespace string, ref v1alpha1.ConfigRef) (_ config.Content, resourceVersion string, _ error) {
	object, err := c.GetAny(ctx, config.Kinds[ref.Kind], namespace, ref.Name)
	if object == nil {
		return config.Content{}, "", err
	}
	return config.ContentOf(object.Object), object.GetResourceVersion(), nil
}

// metadataStore is a liveStore for which the API server sends no content.
type metadataStore struct {
	resource metadata.Getter
	decode   decoder
}

func (s metadataStore) get(ctx context.Context, namespace, name string) (metav1.Object, error) {
	object, err := s.resource.Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return s.decode.from(object)
}

func (s metadataStore) list(ctx context.Context, namespace string, selector labels.Selector) ([]metav1.Object, error) {
	list, err := s.resource.Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	objects := make([]metav1.Object, len(list.Items))
	for i := range list.Items {
		if objects[i], err = s.decode.from(&list.Items[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", list.Items[i].Name, err)
		}
	}
	return objects, nil
}

// from decodes an object as a client has returned it, whole or as metadata.
func (decode decoder) from(object runtime.Object) (metav1.Object, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	return decode(fields)
}
