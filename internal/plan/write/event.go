package write

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Event is a Kubernetes event to record.
type Event struct {
	About                 corev1.ObjectReference
	Type, Reason, Message string
}

// Normal returns an event that reports progress.
func Normal(kind Kind, about metav1.Object, reason, format string, args ...any) Event {
	return Event{
		About: corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Name,
			Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		Type: corev1.EventTypeNormal, Reason: reason, Message: fmt.Sprintf(format, args...),
	}
}

// Named returns enough of an object for an event about it.
func Named(namespace, name string, uid types.UID) metav1.Object {
	return &metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid}
}

// Warning returns an event that asks for attention.
func Warning(kind Kind, about metav1.Object, reason, format string, args ...any) Event {
	event := Normal(kind, about, reason, format, args...)
	event.Type = corev1.EventTypeWarning
	return event
}
