package analyses

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/measure"
	"sluice.dev/sluice/internal/plan/release"
)

// preflight tries the queries of a release that has yet to start, if that is due, and records the first that fails.
func (c *Controller) preflight(ctx context.Context, rollout *v1alpha1.Rollout) error {
	if at, pending := release.NextPreflight(rollout); !pending || at.After(c.Now()) {
		return nil
	}
	templates, err := c.Cache.Templates.List(ctx, rollout.Namespace, nil)
	if err != nil {
		return err
	}
	current := rollout.Status.Release
	result := c.try(ctx, measure.Snapshot{Rollout: rollout, Templates: templates, JobsAllowed: c.JobsAllowed}.Trials())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	result.Digest, result.At = release.PreflightDigest(current, templates), new(metav1.NewTime(c.Now()))
	return c.AmendStatus(ctx, rollout, func(status *v1alpha1.RolloutStatus) {
		if status.Release.ID == current.ID && status.Release.Step == 0 {
			status.Release.Preflight = &result
		}
	})
}

func (c *Controller) try(ctx context.Context, trials []measure.Trial) v1alpha1.Preflight {
	for _, trial := range trials {
		reading := c.sources().ask(ctx, trial.Sample, trial.Side, time.Time{})
		if failure := trial.Failure(reading); failure != "" {
			return v1alpha1.Preflight{Failure: failure, Refused: reading.Refused}
		}
	}
	return v1alpha1.Preflight{}
}
