package dispatch

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
)

// forEachHandler passes an object to each handler. A panic in one is logged, and does not keep the others from running.
func forEachHandler[T metav1.Object](log *panics.Log, object T, handlers ...func(T)) {
	for _, handler := range handlers {
		if caught := panics.Catch(func() { handler(object) }); caught != nil {
			key := reconcile.Key{Namespace: object.GetNamespace(), Name: object.GetName()}
			log.Record(reflect.TypeOf(object).Elem().Name(), key.String(), caught)
		}
	}
}
