package main

import (
	"cmp"
	"context"
	"time"

	"sluice.dev/sluice/internal/testing/sandbox"
)

const crowdSize = 50

// crowdRun is what it took to release many applications at once.
type crowdRun struct {
	// took is until the last is over, and the CPU times are for each release.
	took, workerCPU, temporalCPU, apiCPU, lost float64
}

func benchCrowd(ctx context.Context, box *sandbox.Sandbox, results *table) error {
	sluice, bare, err := compareCrowds(ctx, box, 1)
	if err != nil {
		return err
	}
	results.atMost("50 releases at once, behind one Traefik", seconds, sluice.took, bare.took, 60)
	results.atMost("  requests lost", pieces, sluice.lost, bare.lost, 0)
	results.note("  CPU for each release: worker", milliseconds, sluice.workerCPU, bare.workerCPU)
	results.note("  CPU for each release: Temporal", milliseconds, sluice.temporalCPU, bare.temporalCPU)
	results.note("  CPU for each release: API server", milliseconds, sluice.apiCPU, bare.apiCPU)
	return nil
}

// benchUnrouted leaves the gateway out, whose own pace is most of what benchCrowd measures.
func benchUnrouted(ctx context.Context, box *sandbox.Sandbox, results *table) error {
	sluice, bare, err := compareCrowds(ctx, box, 0)
	if err == nil {
		results.atMost("50 releases at once, by pod counts", seconds, sluice.took, bare.took, 60)
	}
	return err
}

func compareCrowds(ctx context.Context, box *sandbox.Sandbox, gateways int) (sluice, bare crowdRun, _ error) {
	s, err := newStage(ctx, box, gateways)
	if err != nil {
		return sluice, bare, err
	}
	apps := numbered("web", 0, crowdSize)
	if err := s.deploy(ctx, 2, apps...); err != nil {
		return sluice, bare, err
	}
	bare, err = s.crowd(ctx, apps, func(app string) (time.Duration, error) { return s.releaseByScript(ctx, app, usualWeights, false) })
	if err = cmp.Or(err, s.adopt(ctx, weightSteps(usualWeights), apps...)); err != nil {
		return sluice, bare, err
	}
	// Traefik is still writing the status of the restored routes.
	sleep(ctx, 2*quiet)
	sluice, err = s.crowd(ctx, apps, func(app string) (time.Duration, error) { return s.release(ctx, app, 1) })
	return sluice, bare, err
}

func (s *stage) crowd(ctx context.Context, apps []string, release func(app string) (time.Duration, error)) (crowdRun, error) {
	sleep(ctx, quiet)
	lost, began := s.load(ctx, 500*time.Millisecond, apps...), time.Now()
	worker, temporal, api := cpuMeter(s.worker.Pid()), cpuMeter(s.Temporal.Pid()), cpuMeter(s.APIServer.Pid())
	err := forAll(apps, func(app string) error {
		_, err := release(app)
		return err
	})
	each := float64(len(apps))
	return crowdRun{time.Since(began).Seconds(), worker() / each, temporal() / each, api() / each, lost()}, err
}
