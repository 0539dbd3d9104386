package kube

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// The content of Secrets and ConfigMaps is read one object at a time, and never cached.

// SecretValue returns one value of a Secret. Its errors are for status, and hold no value.
func (c *Client) SecretValue(ctx context.Context, namespace string, ref v1alpha1.SecretKeyRef) (string, error) {
	secret, err := c.core.Secrets(namespace).Get(ctx, string(ref.Name), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", fmt.Errorf("there is no Secret %s in namespace %s; create it, or correct the name", ref.Name, namespace)
	case apierrors.IsForbidden(err):
		return "", fmt.Errorf("the worker may not read Secret %s; add it to the chart's secrets.names", ref.Name)
	case err != nil:
		return "", fmt.Errorf("get Secret %s: %w", ref.Name, err)
	case strings.TrimSpace(string(secret.Data[ref.Key])) == "":
		return "", fmt.Errorf("key %s of Secret %s is missing or empty; set it, or correct the key", ref.Key, ref.Name)
	default:
		return string(secret.Data[ref.Key]), nil
	}
}

// ConfigMap returns a ConfigMap, or nil when it does not exist.
func (c *Client) ConfigMap(ctx context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	stored, err := c.core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("get ConfigMap %s/%s: %w", namespace, name, err)
	}
	return stored, nil
}

// StoreConfigMap creates a ConfigMap or, if it has a resourceVersion, replaces that one.
func (c *Client) StoreConfigMap(ctx context.Context, next *corev1.ConfigMap) (stored *corev1.ConfigMap, err error) {
	if client := c.core.ConfigMaps(next.Namespace); next.ResourceVersion == "" {
		stored, err = client.Create(ctx, next, metav1.CreateOptions{FieldManager: c.manager})
	} else {
		stored, err = client.Update(ctx, next, metav1.UpdateOptions{FieldManager: c.manager})
	}
	if err != nil {
		return nil, fmt.Errorf("store ConfigMap %s/%s: %w", next.Namespace, next.Name, err)
	}
	return stored, nil
}
