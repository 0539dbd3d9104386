package dispatch

import (
	"context"
	"reflect"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/panics"
)

// contain does some work on an item. If that panics, it stalls the item and returns the panic.
func (d *Dispatcher) contain(parent context.Context, next item, work func()) *panics.Error {
	caught := d.panics.Catch(next.area.name, next.key.String(), work)
	if caught == nil || next.area.stall == nil {
		return caught
	}
	ctx, cancel := context.WithTimeout(parent, directTimeout)
	defer cancel()
	d.panics.Contain(next.area.name, next.key.String(), func() {
		if err := next.area.stall(ctx, next.key, caught); err != nil && !kube.Outdated(err) && parent.Err() == nil {
			d.logOf(next).Error("Cannot report an internal error", zap.Error(err))
		}
	})
	return caught
}

// follow passes an object to each function that marks keys for it. A panic in one does not keep the others from theirs.
func follow[T metav1.Object](d *Dispatcher, object T, markers ...func(T)) {
	for _, marker := range markers {
		if caught := panics.Catch(func() { marker(object) }); caught != nil {
			key := activities.Key{Namespace: object.GetNamespace(), Name: object.GetName()}
			d.panics.Record(reflect.TypeOf(object).Elem().Name(), key.String(), caught)
		}
	}
}
