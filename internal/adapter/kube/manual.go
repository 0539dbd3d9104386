package kube

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/plan/write"
)

var decoders = sync.OnceValue(func() map[write.Kind]decoder {
	all := map[write.Kind]decoder{}
	newView(func(kind write.Kind, decode decoder) store {
		all[kind] = decode
		return nil
	})
	return all
})

// DecodeKind turns an unstructured object into the type that the readers of its kind return, as a manual cache needs it.
func DecodeKind(kind write.Kind, object map[string]any) (metav1.Object, error) {
	return decoders()[kind](object)
}

// ViewAfter returns a view of the cache that calls a function before each read. It lets a manual cache stand in for the API server.
func (c *Cache) ViewAfter(before func() error) *View {
	return newView(func(kind write.Kind, _ decoder) store {
		return delayedStore{cachedStore{c.indexers[kind], indexesLabels(kind)}, before}
	})
}

type delayedStore struct {
	store
	before func() error
}

func (s delayedStore) get(ctx context.Context, namespace, name string) (metav1.Object, error) {
	if err := s.before(); err != nil {
		return nil, err
	}
	return s.store.get(ctx, namespace, name)
}

func (s delayedStore) list(ctx context.Context, namespace string, selector labels.Selector) ([]metav1.Object, error) {
	if err := s.before(); err != nil {
		return nil, err
	}
	return s.store.list(ctx, namespace, selector)
}
