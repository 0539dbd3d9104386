package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	configMapCount, configMapSize = 1000, 100_000
	// memorySettles is long enough for a worker to give back what a burst of work has taken.
	memorySettles = 45 * time.Second
)

// benchConfigMaps measures what ConfigMaps that no Rollout lists add to a worker, both while it runs and when it starts among them.
// Half of them have their content in an annotation too, as `kubectl apply` leaves it, so that watching only metadata is not enough.
func benchConfigMaps(ctx context.Context, box *sandbox.Sandbox, results *table) error {
	s, err := newStage(ctx, box, 0)
	if err != nil {
		return err
	}
	settledMemory := func() float64 {
		sleep(ctx, memorySettles)
		return usageOf(s.worker.Pid()).memory
	}
	without := settledMemory()
	content := strings.Repeat("x", configMapSize)
	if err := inParallel(configMapCount, func(i int) error {
		unrelated := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("unrelated-", i)}, Data: map[string]string{"content": content}}
		if i%2 == 0 {
			metav1.SetMetaDataAnnotation(&unrelated.ObjectMeta, corev1.LastAppliedConfigAnnotation, content)
		}
		_, err := box.Client.CoreV1().ConfigMaps(namespace).Create(ctx, unrelated, metav1.CreateOptions{})
		return err
	}); err != nil {
		return err
	}
	results.atMostAlone("Memory that 1,000 unrelated ConfigMaps of 100 KB add to a worker", megabytes, settledMemory()-without, 10e6)
	s.worker.Terminate()
	if s.worker, err = box.StartWorker(ctx, "worker-restarted", sandbox.WorkerOptions{}); err != nil {
		return err
	}
	results.atMostAlone("  to one that starts among them", megabytes, settledMemory()-without, 10e6)
	return nil
}
