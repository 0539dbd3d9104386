package main

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// benchTripwire releases a version that fails every request, under 100 requests a second and behind two gateways on their defaults.
func benchTripwire(ctx context.Context, box *sandbox.Sandbox, results *table) error {
	s, err := newStage(ctx, box, 2)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.deploy(ctx, 4, "web"), s.adopt(ctx, weightSteps(usualWeights), "web")); err != nil {
		return err
	}
	failed := make([]float64, runs)
	for i := range runs {
		load := sandbox.NewClient(host("web")).StartLoad(ctx, 20*time.Millisecond, s.gateways[0].URL, s.gateways[1].URL)
		sleep(ctx, quiet)
		err := cmp.Or(s.setImage(ctx, "web", s.nextImage()+"-broken"), s.awaitPhase(ctx, "web", v1alpha1.PhaseAborted, int64(i+1)))
		for _, response := range load.Stop() {
			if response.Status != http.StatusOK {
				failed[i]++
			}
		}
		if err != nil {
			return err
		}
	}
	results.atMostAlone("Requests failed by a version that fails all, behind Traefik, most of 5 releases", pieces, slices.Max(failed), 50)
	return nil
}
