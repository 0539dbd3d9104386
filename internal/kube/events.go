package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
)

// Events records Kubernetes events in the background.
type Events struct{ recorder record.EventRecorder }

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
	return &Events{broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: v1alpha1.FieldManager})}, nil
}

// Record records events.
func (e *Events) Record(events ...change.Event) {
	for _, event := range events {
		e.recorder.Event(&event.About, event.Type, event.Reason, event.Message)
	}
}
