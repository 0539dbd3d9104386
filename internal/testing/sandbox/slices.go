package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// sliceWriter stands in for the EndpointSlice controller. The API server refuses
// loopback addresses in an IPv4 slice, but takes the same digits as an FQDN.
type sliceWriter struct {
	*Sandbox
	pods     corelisters.PodLister
	services corelisters.ServiceLister
	queue    workqueue.TypedRateLimitingInterface[cache.ObjectName]
	// written holds the last slice written for each Service.
	written sync.Map
}

func (w *sliceWriter) podChanged(pod metav1.Object) {
	services, _ := w.services.Services(pod.GetNamespace()).List(labels.Everything())
	for _, service := range services {
		if labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.GetLabels())) {
			w.queue.Add(cache.MetaObjectToName(service))
		}
	}
}

func (w *sliceWriter) sync(ctx context.Context, name cache.ObjectName) error {
	service, _ := w.services.Services(name.Namespace).Get(name.Name)
	if service == nil || len(service.Spec.Selector) == 0 {
		// The garbage collector removes the slice of a Service that has gone.
		return nil
	}
	slice, err := w.sliceFor(service)
	last, _ := w.written.Load(name)
	if err != nil || equality.Semantic.DeepEqual(last, slice) {
		return err
	}
	client := w.Client.DiscoveryV1().EndpointSlices(name.Namespace)
	// Like the real controller, it deletes the slice of an earlier Service of this name.
	// The garbage collector misses it if the Service was replaced while its watch was broken.
	if earlier, ok := last.(*discoveryv1.EndpointSlice); ok && earlier.Name != slice.Name {
		if err := client.Delete(ctx, earlier.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete EndpointSlice %s: %w", earlier.Name, err)
		}
	}
	if _, err = client.Update(ctx, slice, metav1.UpdateOptions{}); apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, slice, metav1.CreateOptions{})
	}
	if err == nil {
		w.written.Store(name, slice)
	}
	return err
}

func (w *sliceWriter) sliceFor(service *corev1.Service) (*discoveryv1.EndpointSlice, error) {
	pods, err := w.pods.Pods(service.Namespace).List(labels.SelectorFromSet(service.Spec.Selector))
	if err != nil {
		return nil, fmt.Errorf("list the pods of Service %s: %w", service.Name, err)
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, Name: fmt.Sprintf("%s-%.5s", service.Name, service.UID),
			Labels:          map[string]string{discoveryv1.LabelServiceName: service.Name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))},
		},
		AddressType: discoveryv1.AddressTypeFQDN,
	}
	for _, port := range service.Spec.Ports {
		slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: new(int32(w.network.pod))})
	}
	for _, pod := range pods {
		if pod.Status.PodIP == "" || pod.Spec.NodeName == OtherNode || !reaches(service, pod) {
			continue
		}
		serving, terminating := podReady(pod), pod.DeletionTimestamp != nil
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{pod.Status.PodIP},
			Conditions: discoveryv1.EndpointConditions{Ready: new(serving && !terminating), Serving: &serving, Terminating: &terminating},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		})
	}
	return slice, nil
}

func reaches(service *corev1.Service, pod *corev1.Pod) bool {
	only, restricted := pod.Annotations[ListensAnnotation]
	return !restricted || slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.TargetPort.String() == only })
}
