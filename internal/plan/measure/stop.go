package measure

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// The values of a check pod's label that says how far it has been stopped.
const (
	podStopped = "pod"
	jobStopped = "job"
)

// StopPod returns the next writes that stop a check's pod once nothing waits for its result. They must be made in order.
// The pod is ended first and its Job afterwards, because the Job controller would delete a running pod, and its logs with it.
func StopPod(rollout *v1alpha1.Rollout, pod *workload.Pod) (writes []write.Request) {
	stopped := pod.Labels[v1alpha1.LabelStopped]
	due := (stopped == "" && !pod.Ended) || (stopped == podStopped && pod.Ended)
	if !due || pod.DeletionTimestamp != nil || release.AwaitsRun(rollout, pod.Labels[v1alpha1.LabelAnalysisRun]) {
		return nil
	}
	deadline := write.Fields{"activeDeadlineSeconds": 1}
	// A pod with no IP has not started. It has no logs, and no kubelet to end it.
	if !pod.Ended && pod.IP != "" {
		return []write.Request{write.Patch(write.Pod, pod, stoppedLabel(podStopped), deadline, "stop a check")}
	}
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == write.Job.Name {
		job := &metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name}
		writes = append(writes, write.Patch(write.Job, job, nil, deadline, "stop a check"))
	}
	return append(writes, write.Patch(write.Pod, pod, stoppedLabel(jobStopped), nil, "record that its Job has been stopped"))
}

func stoppedLabel(value string) write.Fields {
	return write.Fields{"labels": write.Fields{v1alpha1.LabelStopped: value}}
}
