package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// keepJobs is how long a finished Job stays, for its logs.
const keepJobs = time.Hour

// runJob starts a measurement's Job, or says how it has ended. Its name is the same for every attempt.
func (a *Analyses) runJob(ctx context.Context, rollout *v1alpha1.Rollout, s sample) analysis.Reading {
	which := fmt.Sprint(rollout.UID, s.run.Release, s.run.Role, s.run.Step, s.check.Name, analysis.StatusOf(&s.run, s.check.Name).Taken)
	name := names.Join(rollout.Name+"-"+s.check.Name, "-"+names.Digest(8, which), validation.DNS1123LabelMaxLength)
	stored, err := a.Client.GetAny(ctx, write.Job, rollout.Namespace, name)
	if err == nil && stored == nil {
		err = a.ApplyEach(ctx, []write.Request{jobOf(rollout, name, s)})[0]
	}
	if kube.Refused(err) {
		// The API server's own words may quote the Job's environment.
		return analysis.NewVerdict(v1alpha1.VerdictError, "Job %s cannot be run: %s", name, kube.Summary(err))
	}
	if stored == nil {
		// After a transient error the Job may be running, so it is looked for again under the same name.
		return analysis.Reading{}
	}
	job, err := kube.Decode[batchv1.Job](stored.Object)
	if err != nil || workload.Owner(job) != rollout.UID {
		return analysis.NewVerdict(v1alpha1.VerdictError, "Job %s exists and is not this Rollout's", name)
	}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return analysis.NewVerdict(v1alpha1.VerdictPassed, "Job %s has completed", name)
		case condition.Type == batchv1.JobFailed && condition.Reason == batchv1.JobReasonDeadlineExceeded:
			return analysis.NewVerdict(v1alpha1.VerdictError, "Job %s did not end in time", name)
		case condition.Type == batchv1.JobFailed:
			return analysis.NewVerdict(v1alpha1.VerdictFailed, "Job %s has failed; see `kubectl logs job/%[1]s`", name)
		}
	}
	return analysis.Reading{}
}

func jobOf(rollout *v1alpha1.Rollout, name string, s sample) write.Request {
	spec := route.Clone(s.check.JobSpec)
	pod := route.Ensure(spec, "template", "spec")
	for field, value := range (write.Fields{"backoffLimit": 0, "activeDeadlineSeconds": int64(s.check.Deadline().Seconds())}) {
		if spec[field] == nil {
			spec[field] = value
		}
	}
	// One that went before its result was read would be run again, for ever.
	spec["ttlSecondsAfterFinished"] = int64(keepJobs.Seconds())
	if pod["restartPolicy"] == nil {
		pod["restartPolicy"] = corev1.RestartPolicyNever
	}
	for _, container := range slices.Concat(route.List(pod, "initContainers"), route.List(pod, "containers")) {
		own, _ := container["env"].([]any)
		container["env"] = append(s.variables.For(s.check, "canary").Environment(), own...)
	}
	marks := route.Ensure(spec, "template", "metadata", "labels")
	marks[v1alpha1.LabelCheckOf], marks[v1alpha1.LabelAnalysisRun] = string(rollout.Status.Workload.UID), analysis.RunID(&s.run)
	meta := metav1.ObjectMeta{Namespace: rollout.Namespace, Name: name, OwnerReferences: write.Rollout.Controller(rollout)}
	return write.Create(write.Job, meta, write.Fields{"spec": spec}, "run a check")
}

// obsoletePods returns the pods of those Jobs that nothing waits for any more, and that have yet to be stopped.
func (a *Analyses) obsoletePods(rollout *v1alpha1.Rollout) []*workload.Pod {
	if rollout.Status.Workload == nil {
		return nil
	}
	// The cache does no I/O.
	pods, _ := a.Cache.Pods.List(context.Background(), rollout.Namespace, labels.Set{v1alpha1.LabelCheckOf: string(rollout.Status.Workload.UID)})
	return slices.DeleteFunc(pods, func(pod *workload.Pod) bool {
		stopped := pod.Labels[v1alpha1.LabelStopped]
		due := (stopped == "" && !pod.Ended) || (stopped == "pod" && pod.Ended)
		return !due || pod.DeletionTimestamp != nil || release.AwaitsRun(rollout, pod.Labels[v1alpha1.LabelAnalysisRun])
	})
}

// KeepSafe stops Jobs without Temporal. It is not an activity.
func (a *Analyses) KeepSafe(ctx context.Context, key Key) error {
	rollout, err := a.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return err
	}
	return a.stopJobs(ctx, rollout)
}

// stopJobs ends the pods first, and their Job once they have ended. The Job controller
// would delete a pod that still runs, and its logs with it.
func (a *Analyses) stopJobs(ctx context.Context, rollout *v1alpha1.Rollout) (errs error) {
	deadline := write.Fields{"activeDeadlineSeconds": 1}
	mark := func(stopped string) write.Fields {
		return write.Fields{"labels": write.Fields{v1alpha1.LabelStopped: stopped}}
	}
	for _, pod := range a.obsoletePods(rollout) {
		writes := []write.Request{write.Patch(write.Pod, pod, mark("pod"), deadline, "stop a check")}
		// A pod that has not started has no logs, and no kubelet to end it.
		if owner := metav1.GetControllerOf(pod); pod.Ended || pod.IP == "" {
			writes = []write.Request{write.Patch(write.Pod, pod, mark("job"), nil, "record that its Job has been stopped")}
			if owner != nil && owner.Kind == write.Job.Name {
				job := &metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name}
				writes = slices.Insert(writes, 0, write.Patch(write.Job, job, nil, deadline, "stop a check"))
			}
		}
		for _, request := range writes {
			if _, err := a.Apply(ctx, []write.Request{request}); err != nil {
				errs = errors.Join(errs, err)
				break
			}
		}
	}
	return errs
}
