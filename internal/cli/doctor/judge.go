package doctor

import (
	"context"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/scrape"
	"sluice.dev/sluice/internal/engine/judges"
	"sluice.dev/sluice/internal/plan/counters"
	"sluice.dev/sluice/internal/plan/judge"
)

// coarseBound is the lowest bound of a histogram from which many services' latency cannot be told apart.
const coarseBound = 100 * time.Millisecond

// judge says whether a release would be watched. The Rollout may have no traffic.
func (d *Doctor) judge(ctx context.Context, rollout *v1alpha1.Rollout, t *v1alpha1.Traffic) error {
	settings, hasStep, last := rollout.Spec.Judge, judge.HasStep(rollout.Spec.Steps), ptr.Deref(rollout.Status.Judgement, v1alpha1.Judgement{})
	unwatched := func(why string) {
		if hasStep {
			d.find(Failed, "A release would stall before any traffic moves, because its judge step has no counters: %s", why)
		} else {
			d.find(Warning, "A release would not be watched by the tripwire: %s", why)
		}
	}
	if err := judge.CheckSteps(rollout.Spec.Steps, settings, t != nil, rollout.Spec.TrafficRoutingRef != ""); err != nil {
		return fmt.Errorf("a release would stall, because %w", err)
	}
	switch {
	case !judge.TripwireIsOn(settings) && !hasStep:
		d.find(OK, "A release would not be watched, because spec.judge.tripwire is false and no step is a judge step")
		return nil
	case settings.Prometheus != nil && last.NotWatched != "":
		d.find(Warning, "The last release was not watched: %s", last.NotWatched)
		return nil
	case settings.Prometheus != nil:
		d.find(OK, "The judge would read the application's own counters from Prometheus; the worker tries the queries when a release begins")
		return nil
	}
	plan, err := judges.FindCounters(ctx, kube.Uncached(d.Client, d.scope()), d.Namespace, t)
	if err != nil {
		return err
	}
	pages := scrape.Once(ctx, plan.Endpoints)
	switch seen := plan.Observe(pages, counters.Release{}); {
	case seen.Source != "":
		d.find(OK, "The judge would read the counters of %s", seen.Source)
		for _, note := range seen.Notes {
			d.find(Warning, "%s", note)
		}
	case !counters.OutOfReach(pages):
		unwatched(seen.NotWatched)
		return nil
	// Few people can reach a pod from where they are, so what the worker has found counts for more.
	case last.Source != "":
		d.find(OK, "The worker read the counters of %s during the last release; they cannot be reached from here", last.Source)
	case last.NotWatched != "":
		unwatched(last.NotWatched)
		return nil
	default:
		d.find(Warning, "A release would not be watched, unless the worker can reach what this command cannot: %s", seen.NotWatched)
		return nil
	}
	if lowest := plan.LowestBound(pages); hasStep && !settings.Latency.Ignore && lowest >= coarseBound {
		d.find(Warning, "The lowest bound of the proxies' latency histogram is %s, so the judge cannot see a slowdown that stays below that; %s", lowest, plan.Endpoints[0].Format.Finer)
	}
	return nil
}
