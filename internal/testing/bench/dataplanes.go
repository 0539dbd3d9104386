package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	// maxRatio bounds Sluice's time against the bare loop's, and maxGrowth the cost of a pod in the largest mesh against the smallest.
	maxRatio, maxGrowth = 1.5, 1.25
	// The bare loop has the worker's concurrency and rate limit.
	writers, qps, burst = 16, 500, 1000
)

// syncTimes is how long the Dataplanes of some pods took.
type syncTimes struct {
	bare time.Duration
	// sluice counts from the worker's start, and syncing from when its cache was full.
	sluice, syncing time.Duration
}

func benchDataplanes(ctx context.Context, box *sandbox.Sandbox, results *table) (err error) {
	times := map[int]syncTimes{}
	for _, pods := range []int{500, 2000, 5000} {
		if times[pods], err = syncPods(ctx, box, pods); err != nil {
			return err
		}
	}
	results.within("Dataplanes for 2,000 new Pods", seconds, times[2000].sluice.Seconds(), times[2000].bare.Seconds(), maxRatio)
	results.within("Time for each Pod at 5,000; baseline: at 500", milliseconds, times[5000].syncing.Seconds()/5000, times[500].syncing.Seconds()/500, maxGrowth)
	return nil
}

// syncPods has the same pods synced twice: by a bare loop, and by a worker that starts once they all exist.
func syncPods(ctx context.Context, box *sandbox.Sandbox, count int) (t syncTimes, err error) {
	namespace := fmt.Sprint("mesh-", count)
	if err := createPods(ctx, box, namespace, count); err != nil {
		return t, err
	}
	began := time.Now()
	if err := bareLoop(ctx, box, namespace); err != nil {
		return t, err
	}
	t.bare = time.Since(began)
	if err := deleteAll(ctx, box, namespace, write.Dataplane); err != nil {
		return t, err
	}

	client, err := metadata.NewForConfig(box.Config)
	if err != nil {
		return t, fmt.Errorf("configure a client: %w", err)
	}
	began = time.Now()
	worker, err := box.StartWorker(ctx, "worker-"+namespace, sandbox.WorkerOptions{})
	if err != nil {
		return t, err
	}
	ready := time.Now()
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, false, func(ctx context.Context) (bool, error) {
		list, err := client.Resource(write.Dataplane.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil && list.RemainingItemCount != nil && int(*list.RemainingItemCount) == count-1, err
	})
	t.sluice, t.syncing = time.Since(began), time.Since(ready)
	worker.Terminate()
	if err != nil {
		return t, fmt.Errorf("wait for the Dataplanes: %w", err)
	}
	if err := deleteAll(ctx, box, namespace, write.Dataplane); err != nil {
		return t, err
	}
	return t, deleteAll(ctx, box, namespace, write.Pod)
}

func deleteAll(ctx context.Context, box *sandbox.Sandbox, namespace string, kind write.Kind) error {
	client, err := metadata.NewForConfig(box.Config)
	if err != nil {
		return fmt.Errorf("configure a client: %w", err)
	}
	resource := client.Resource(kind.GroupVersionResource).Namespace(namespace)
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list %s: %w", kind.Resource, err)
	}
	return inParallel(len(list.Items), func(i int) error {
		return resource.Delete(ctx, list.Items[i].Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	})
}

func inParallel(count int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(writers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func createPods(ctx context.Context, box *sandbox.Sandbox, namespace string, count int) error {
	if _, err := box.Kubectl(ctx, "", "create", "namespace", namespace); err != nil {
		return err
	}
	pods := box.Client.CoreV1().Pods(namespace)
	if err := inParallel(count, func(i int) error {
		pod, err := pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("web-", i), Labels: map[string]string{"app": "web"}, Annotations: map[string]string{"sluice.dev/xds-enable": "enabled"}},
			Spec:       corev1.PodSpec{NodeName: sandbox.OtherNode, Containers: []corev1.Container{{Name: "app", Image: "web:v1"}}},
		}, metav1.CreateOptions{})
		if err == nil {
			pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, fmt.Sprintf("127.1.%d.%d", i/250, i%250+1)
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
		return err
	}); err != nil {
		return fmt.Errorf("create the pods: %w", err)
	}
	_, err := box.Kubectl(ctx, sandbox.Service("web", "web"), "-n", namespace, "apply", "-f", "-")
	return err
}

// bareLoop lists the pods, and writes for each the Dataplane and the event that Sluice does.
func bareLoop(ctx context.Context, box *sandbox.Sandbox, namespace string) error {
	config := rest.CopyConfig(box.Config)
	config.QPS, config.Burst = qps, burst
	core, custom := kubernetes.NewForConfigOrDie(config).CoreV1(), dynamic.NewForConfigOrDie(config)
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list the pods: %w", err)
	}
	service := "web_" + namespace + "_svc_80"
	return inParallel(len(pods.Items), func(i int) error {
		pod := &pods.Items[i]
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.Dataplane{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: write.Dataplane.Name},
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, OwnerReferences: write.Pod.Controller(pod)}, Mesh: "default",
			Spec: v1alpha1.DataplaneSpec{Networking: v1alpha1.Networking{
				Address: pod.Status.PodIP,
				Inbound: []v1alpha1.Inbound{{Port: 8080, State: v1alpha1.InboundReady, Tags: map[string]string{
					"app": "web", v1alpha1.TagService: service, v1alpha1.TagProtocol: "tcp", v1alpha1.TagNamespace: namespace, v1alpha1.TagServiceName: "web", v1alpha1.TagServicePort: "80",
				}}},
				Outbound: []v1alpha1.Outbound{{Address: "127.96.0.2", Port: 80, Tags: map[string]string{v1alpha1.TagService: service}}},
			}},
		})
		if err == nil {
			_, err = custom.Resource(write.Dataplane.GroupVersionResource).Namespace(namespace).Create(ctx, &unstructured.Unstructured{Object: object}, metav1.CreateOptions{})
		}
		if err == nil {
			event := write.Normal(write.Pod, pod, "CreatedDataplane", "Created Dataplane %s", pod.Name)
			_, err = core.Events(namespace).Create(ctx, &corev1.Event{
				ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, InvolvedObject: event.About, Type: event.Type, Reason: event.Reason, Message: event.Message,
			}, metav1.CreateOptions{})
		}
		return err
	})
}
