package sandbox

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ending returns the status of a pod that will never serve, as a kubelet writes it, or nil.
func ending(pod *corev1.Pod) *corev1.PodStatus {
	spec := pod.Spec.Containers[0]
	status := &corev1.PodStatus{Phase: corev1.PodRunning}
	container := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image}
	failed := &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1}
	switch runsOnce := pod.Spec.RestartPolicy == corev1.RestartPolicyNever; {
	case runsOnce && strings.Contains(spec.Image, "endless"):
		if pod.Spec.ActiveDeadlineSeconds == nil {
			return nil
		}
		status.Phase, container.State.Terminated = corev1.PodFailed, failed
	case runsOnce && strings.Contains(spec.Image, "broken"):
		status.Phase, container.State.Terminated = corev1.PodFailed, failed
	case runsOnce:
		status.Phase, container.State.Terminated = corev1.PodSucceeded, &corev1.ContainerStateTerminated{Reason: "Completed"}
	case strings.Contains(spec.Image, "crashing"):
		container.RestartCount, container.LastTerminationState.Terminated = 3, failed
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 40s restarting failed container"}
	case strings.Contains(spec.Image, "unpullable"):
		status.Phase = corev1.PodPending
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: `Back-off pulling image "` + spec.Image + `"`}
	default:
		return nil
	}
	status.ContainerStatuses = []corev1.ContainerStatus{container}
	return status
}

func (k *kubelet) writeEnding(ctx context.Context, pod *corev1.Pod) error {
	if written := pod.Status.ContainerStatuses; len(written) > 0 && written[0].State.Running == nil {
		return nil
	}
	pod, status := pod.DeepCopy(), ending(pod)
	pod.Status.Phase, pod.Status.ContainerStatuses, pod.Status.Conditions = status.Phase, status.ContainerStatuses, nil
	_, err := k.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
