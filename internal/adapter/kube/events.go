package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/record/util"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// Events records Kubernetes events in the background.
type Events struct {
	recorder record.EventRecorder
	api      typedcorev1.EventsGetter
}

// NewEvents returns a recorder that runs until the context ends.
func NewEvents(ctx context.Context, config *rest.Config) (*Events, error) {
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("configure the events client: %w", err)
	}
	// The defaults take a release for spam: they merge the tenth step into the
	// ninth, and drop all that follows the 25th event.
	limits := record.CorrelatorOptions{BurstSize: 500, QPS: 1, MaxEvents: 500}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(limits))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	return &Events{broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: v1alpha1.FieldManager}), core}, nil
}

// Record records events.
func (e *Events) Record(events ...write.Event) {
	for _, event := range events {
		e.recorder.Event(&event.About, event.Type, event.Reason, event.Message)
	}
}

// Write records an event at once. Record queues 1,000 and drops the rest, which a batch of Pods would exceed.
func (e *Events) Write(ctx context.Context, event write.Event) error {
	now := metav1.NewTime(time.Now())
	_, err := e.api.Events(event.About.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: util.GenerateEventName(event.About.Name, now.UnixNano())},
		InvolvedObject: event.About, Type: event.Type, Reason: event.Reason, Message: event.Message,
		Source: corev1.EventSource{Component: v1alpha1.FieldManager}, Count: 1, FirstTimestamp: now, LastTimestamp: now,
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("record an event on %s %s/%s: %w", event.About.Kind, event.About.Namespace, event.About.Name, err)
	}
	return nil
}
