package measure

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// keepJobs is how long a finished Job stays, for its logs.
const keepJobs = time.Hour

// JobName is the same for every attempt at a measurement, so that a retry finds the Job.
func (s Sample) JobName(rollout *v1alpha1.Rollout) string {
	which := fmt.Sprint(rollout.UID, s.Run.Release, s.Run.Role, s.Run.Step, s.Check.Name, s.taken())
	return names.Join(rollout.Name+"-"+s.Check.Name, "-"+names.Digest(8, which), validation.DNS1123LabelMaxLength)
}

// CreateJob returns the write that starts a measurement's Job. Its pods get the labels by which the worker finds and stops them.
func (s Sample) CreateJob(rollout *v1alpha1.Rollout) write.Request {
	spec := s.JobSpec()
	spec.Template.Labels = labels.Merge(spec.Template.Labels, labels.Set{
		v1alpha1.LabelCheckOf:     string(rollout.Status.Workload.UID),
		v1alpha1.LabelAnalysisRun: analysis.RunID(&s.Run),
	})
	meta := metav1.ObjectMeta{Namespace: rollout.Namespace, Name: s.JobName(rollout), OwnerReferences: write.Rollout.Controller(rollout)}
	return write.Create(write.Job, meta, write.Fields{"spec": spec}, "run a check")
}

// JobSpec returns the spec of a measurement's Job, with Sluice's defaults and with the variables in each container's environment.
func (s Sample) JobSpec() *batchv1.JobSpec {
	spec := s.Check.JobSpec.DeepCopy()
	spec.BackoffLimit = cmp.Or(spec.BackoffLimit, new(int32(0)))
	spec.ActiveDeadlineSeconds = cmp.Or(spec.ActiveDeadlineSeconds, new(int64(s.Check.Deadline().Seconds())))
	// The user's value is replaced, because a Job that is deleted before its result is read would be run again for ever.
	spec.TTLSecondsAfterFinished = new(int32(keepJobs.Seconds()))
	pod := &spec.Template.Spec
	pod.RestartPolicy = cmp.Or(pod.RestartPolicy, corev1.RestartPolicyNever)
	environment := s.Variables.For(s.Check, Canary).Environment()
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].Env = slices.Concat(environment, containers[i].Env)
		}
	}
	return spec
}

// JobReading says how a measurement's Job has ended. It has no verdict while the Job runs.
func JobReading(rollout *v1alpha1.Rollout, job *batchv1.Job) analysis.Reading {
	if workload.Owner(job) != rollout.UID {
		return analysis.NewVerdict(v1alpha1.VerdictError, "Job %s already exists and does not belong to this Rollout", job.Name)
	}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return analysis.NewVerdict(v1alpha1.VerdictPassed, "Job %s has completed", job.Name)
		case condition.Type == batchv1.JobFailed && condition.Reason == batchv1.JobReasonDeadlineExceeded:
			return analysis.NewVerdict(v1alpha1.VerdictError, "Job %s did not finish in time", job.Name)
		case condition.Type == batchv1.JobFailed:
			return analysis.NewVerdict(v1alpha1.VerdictFailed, "Job %s has failed; see `kubectl logs job/%[1]s`", job.Name)
		}
	}
	return analysis.Reading{}
}
