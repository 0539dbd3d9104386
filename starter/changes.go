package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/write"
)

// change is a version of an object. It is the last one if the object has been deleted, or no longer matches the selectors.
type change[T any] struct {
	object  *T
	deleted bool
}

// named selects the object with a name.
func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
}

// changesOf delivers each version of the objects that match some selectors, until the context ends. It outlasts dropped connections.
func changesOf[T any](ctx context.Context, c *cli, kind write.Kind, selectors metav1.ListOptions) (<-chan change[T], error) {
	informer := dynamicinformer.NewFilteredDynamicInformer(c.client.Dynamic, kind.GroupVersionResource, c.namespace, 0, nil,
		func(options *metav1.ListOptions) {
			options.FieldSelector, options.LabelSelector = selectors.FieldSelector, selectors.LabelSelector
		}).Informer()
	changes := make(chan change[T])
	send := func(item any, deleted bool) {
		if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = missed.Obj
		}
		stored, ok := item.(*unstructured.Unstructured)
		if !ok {
			return
		}
		if object, err := kube.Decode[T](stored.Object); err == nil {
			select {
			case changes <- change[T]{object, deleted}:
			case <-ctx.Done():
			}
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { send(item, false) },
		UpdateFunc: func(_, item any) { send(item, false) },
		DeleteFunc: func(item any) { send(item, true) },
	}); err != nil {
		return nil, fmt.Errorf("watch the %s: %w", kind.Resource, err)
	}
	go informer.RunWithContext(ctx)
	return changes, nil
}
