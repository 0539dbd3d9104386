package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/write"
)

// change is a version of a Rollout. It is the last one if the Rollout has been deleted, or no longer matches the selectors.
type change struct {
	rollout *v1alpha1.Rollout
	deleted bool
}

// changes delivers each version of the Rollouts that match some selectors, until the context ends. It outlasts dropped connections.
func (c *cli) changes(ctx context.Context, selectors metav1.ListOptions) (<-chan change, error) {
	informer := dynamicinformer.NewFilteredDynamicInformer(c.client.Dynamic, write.Rollout.GroupVersionResource, c.namespace, 0, nil,
		func(options *metav1.ListOptions) {
			options.FieldSelector, options.LabelSelector = selectors.FieldSelector, selectors.LabelSelector
		}).Informer()
	changes := make(chan change)
	send := func(item any, deleted bool) {
		if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = missed.Obj
		}
		object, ok := item.(*unstructured.Unstructured)
		if !ok {
			return
		}
		if rollout, err := kube.Decode[v1alpha1.Rollout](object.Object); err == nil {
			select {
			case changes <- change{rollout, deleted}:
			case <-ctx.Done():
			}
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { send(item, false) },
		UpdateFunc: func(_, item any) { send(item, false) },
		DeleteFunc: func(item any) { send(item, true) },
	}); err != nil {
		return nil, fmt.Errorf("watch the Rollouts: %w", err)
	}
	go informer.RunWithContext(ctx)
	return changes, nil
}
