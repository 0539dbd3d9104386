package dispatch

import (
	"context"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/adapter/kube"
)

// get and list read the cache, which does no I/O and fails only on a broken index. They log such a failure.

func get[T metav1.Object](log *zap.Logger, reader kube.Reader[T], namespace, name string) T {
	object, err := reader.Get(context.Background(), namespace, name)
	if err != nil {
		log.Error("Cannot read the cache", zap.Error(err))
	}
	return object
}

func list[T metav1.Object](log *zap.Logger, reader kube.Reader[T], namespace string) []T {
	objects, err := reader.List(context.Background(), namespace, nil)
	if err != nil {
		log.Error("Cannot read the cache", zap.Error(err))
	}
	return objects
}
