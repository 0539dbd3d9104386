package analyses

import (
	"context"
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/measure"
	"sluice.dev/sluice/internal/plan/write"
)

// runJob starts a measurement's Job, or says how it has ended. The reading has no verdict until then.
func (c *Controller) runJob(ctx context.Context, rollout *v1alpha1.Rollout, s measure.Sample) analysis.Reading {
	name := s.JobName(rollout)
	stored, err := c.Client.GetAny(ctx, write.Job, rollout.Namespace, name)
	if err == nil && stored == nil {
		err = c.ApplyEach(ctx, []write.Request{s.CreateJob(rollout)})[0]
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
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "Job %s already exists and does not belong to this Rollout", name)
	}
	return measure.JobReading(rollout, job)
}

// jobStops returns a sequence of writes for each pod of a check that nothing waits for any more.
func (c *Controller) jobStops(ctx context.Context, rollout *v1alpha1.Rollout) (stops [][]write.Request, _ error) {
	if rollout.Status.Workload == nil {
		return nil, nil
	}
	pods, err := c.Cache.Pods.List(ctx, rollout.Namespace, labels.Set{v1alpha1.LabelCheckOf: string(rollout.Status.Workload.UID)})
	for _, pod := range pods {
		if writes := measure.StopPod(rollout, pod); len(writes) > 0 {
			stops = append(stops, writes)
		}
	}
	return stops, err
}

// stopJobs stops the Jobs that nothing waits for any more. A failure on one does not delay the others.
func (c *Controller) stopJobs(ctx context.Context, rollout *v1alpha1.Rollout) error {
	stops, errs := c.jobStops(ctx, rollout)
	for _, writes := range stops {
		for _, request := range writes {
			if _, err := c.Apply(ctx, []write.Request{request}); err != nil {
				errs = errors.Join(errs, err)
				break
			}
		}
	}
	return errs
}
