package kube

import (
	"context"
	"encoding/json"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// These read what an HPA reads. None of it can be watched, so none of it is cached.

func (c *Client) listFor(selector metav1.LabelSelector, path ...string) *rest.Request {
	return c.discovery.RESTClient().Get().AbsPath(path...).Param("labelSelector", metav1.FormatLabelSelector(&selector))
}

func items[T any](ctx context.Context, request *rest.Request) ([]T, error) {
	var list struct {
		Items []T `json:"items"`
	}
	body, err := request.SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", request.URL().Path, err)
	}
	return list.Items, nil
}

// WholePods lists pods with their specs, which the cache does not keep.
func (c *Client) WholePods(ctx context.Context, namespace string, selector metav1.LabelSelector) ([]corev1.Pod, error) {
	return items[corev1.Pod](ctx, c.listFor(selector, "/api/v1/namespaces", namespace, "pods"))
}

// ResourceUsage returns, by pod, how much of a resource one container uses or, with none named, all of them.
func (c *Client) ResourceUsage(ctx context.Context, namespace string, selector metav1.LabelSelector, name corev1.ResourceName, container string) (map[string]float64, error) {
	pods, err := items[struct {
		metav1.ObjectMeta `json:"metadata"`
		Containers        []struct {
			Name  string              `json:"name"`
			Usage corev1.ResourceList `json:"usage"`
		} `json:"containers"`
	}](ctx, c.listFor(selector, "/apis/metrics.k8s.io/v1beta1/namespaces", namespace, "pods"))
	usage := map[string]float64{}
	for _, pod := range pods {
		for _, part := range pod.Containers {
			if value := part.Usage[name]; container == "" || container == part.Name {
				usage[pod.Name] += value.AsApproximateFloat64()
			}
		}
	}
	return usage, err
}

// PodMetric returns a custom metric, by pod.
func (c *Client) PodMetric(ctx context.Context, namespace string, selector metav1.LabelSelector, metric autoscalingv2.MetricIdentifier) (map[string]float64, error) {
	request := c.listFor(selector, "/apis/custom.metrics.k8s.io/v1beta2/namespaces", namespace, "pods/*", metric.Name)
	if series, err := metav1.LabelSelectorAsSelector(metric.Selector); err == nil && metric.Selector != nil {
		request = request.Param("metricLabelSelector", series.String())
	}
	pods, err := items[struct {
		Pod   corev1.ObjectReference `json:"describedObject"`
		Value resource.Quantity      `json:"value"`
	}](ctx, request)
	values := map[string]float64{}
	for _, pod := range pods {
		values[pod.Pod.Name] = pod.Value.AsApproximateFloat64()
	}
	return values, err
}
