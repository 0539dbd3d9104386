package analysisrun

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/measure"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	jobPollInterval = 500 * time.Millisecond
	// jobGrace is how long after its deadline a Job may take to be marked as failed.
	jobGrace = time.Minute
	// cleanUpTimeout bounds the deletion of a Job, which is also made after Ctrl-C.
	cleanUpTimeout = 10 * time.Second
	logLines       = 20
)

// job validates a check's Job with a dry run, or runs it if the user has asked for that. A Job that was not run has no verdict.
func (a *attempt) job(ctx context.Context, rollout *v1alpha1.Rollout, sample measure.Sample) analysis.Reading {
	// Its pods lack the labels of a release's Job, because the worker stops such pods when no release waits for them.
	job := &batchv1.Job{Spec: *sample.JobSpec(), ObjectMeta: metav1.ObjectMeta{
		Namespace:       rollout.Namespace,
		Name:            names.Join(rollout.Name+"-"+sample.Check.Name, "-try-"+rand.String(5), validation.DNS1123LabelMaxLength),
		OwnerReferences: write.Rollout.Controller(rollout),
	}}
	// Setting it takes a right that users seldom have.
	job.OwnerReferences[0].BlockOwnerDeletion = nil
	options := metav1.CreateOptions{FieldManager: control.FieldManager}
	if !a.RunJobs {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := a.batch.Jobs(job.Namespace).Create(ctx, job, options)
	// After any error but a refusal, the Job may have been created all the same.
	if a.RunJobs && !kube.Refused(err) && !apierrors.IsAlreadyExists(err) {
		defer a.deleteJob(ctx, job)
	}
	switch {
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return analysis.Reading{Verdict: v1alpha1.VerdictError, Message: "the API server refuses the Job: " + err.Error(), Refused: true}
	case err != nil:
		return analysis.NewVerdict(v1alpha1.VerdictError, "the Job cannot be created with your rights: %v", err)
	case !a.RunJobs:
		return analysis.Reading{Message: "the API server accepts the Job, but it was not run; add --run-jobs to run it"}
	}
	return a.awaitJob(ctx, rollout, job)
}

func (a *attempt) awaitJob(ctx context.Context, rollout *v1alpha1.Rollout, job *batchv1.Job) (reading analysis.Reading) {
	limit := time.Duration(*job.Spec.ActiveDeadlineSeconds)*time.Second + jobGrace
	err := wait.PollUntilContextTimeout(ctx, jobPollInterval, limit, false, func(ctx context.Context) (bool, error) {
		stored, err := a.batch.Jobs(job.Namespace).Get(ctx, job.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return false, err
		}
		if err == nil {
			reading = measure.JobReading(rollout, stored)
		}
		return reading.Verdict != "", nil
	})
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "the result of Job %s is unknown: %v", job.Name, err)
	}
	if reading.Verdict == v1alpha1.VerdictFailed {
		// The worker's message points to the Job's log, which is about to be deleted.
		reading.Message = "Job " + job.Name + " has failed"
	}
	if reading.Verdict != v1alpha1.VerdictPassed {
		a.keepLog(ctx, job)
	}
	return reading
}

// keepLog records the end of the log of a Job's newest pod.
func (a *attempt) keepLog(ctx context.Context, job *batchv1.Job) {
	pods, err := a.core.Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + job.Name})
	var log []byte
	if err == nil && len(pods.Items) > 0 {
		pod := slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		options := &corev1.PodLogOptions{Container: failedContainer(pod), TailLines: new(int64(logLines)), LimitBytes: new(int64(64 << 10))}
		log, err = a.core.Pods(job.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	}
	if err != nil {
		a.note("The Job's log cannot be read: %v", err)
		return
	}
	a.result.Log = safeLines(string(log))
}

// failedContainer names the first container that has exited with an error, or else the first of all.
func failedContainer(pod corev1.Pod) string {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return status.Name
		}
	}
	return pod.Spec.Containers[0].Name
}

func (a *attempt) deleteJob(ctx context.Context, job *batchv1.Job) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	err := a.batch.Jobs(job.Namespace).Delete(ctx, job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err != nil && !apierrors.IsNotFound(err) {
		a.warn("Job %s could not be deleted: %v. Kubernetes deletes it an hour after it ends.", job.Name, err)
	}
}
