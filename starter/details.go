package main

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
)

// details are what a Rollout's page shows beside its status.
type details struct {
	// images holds those of each revision that could be read.
	images map[string]string
	link   string
}

// detailReader reads each revision once, however often a watch redraws the page.
type detailReader struct {
	*cli
	images map[string]string
}

func (c *cli) newDetails() *detailReader { return &detailReader{cli: c, images: map[string]string{}} }

// of leaves out what it cannot find, so that somebody who may read only Rollouts still gets the rest of the page.
func (r *detailReader) of(ctx context.Context, rollout *v1alpha1.Rollout) details {
	for _, side := range sidesOf(rollout) {
		if _, known := r.images[side.revision]; known {
			continue
		}
		r.images[side.revision] = ""
		if stored, _ := r.client.Live.Revisions.Get(ctx, rollout.Namespace, side.revision); stored != nil {
			r.images[side.revision] = strings.Join(imagesOf(stored), ", ")
		}
	}
	link, _ := uiLink("", rollout)
	return details{images: r.images, link: link}
}

// side is a revision that matters to a Rollout now, and the label of its row.
type side struct{ label, revision string }

func sidesOf(rollout *v1alpha1.Rollout) (sides []side) {
	status := rollout.Status
	switch release := status.Release; {
	case release.Active():
		return []side{{"Stable", release.From.Revision}, {"Canary", release.To.Revision}}
	case status.Stable != nil:
		sides = append(sides, side{"Stable", status.Stable.Revision})
	}
	if status.AbortedRevision != "" {
		sides = append(sides, side{"Aborted", status.AbortedRevision})
	}
	return sides
}

// imagesOf returns the images of a revision's containers.
func imagesOf(r *revision.Revision) (images []string) {
	template := r.Template
	if template.Empty() {
		// Most other workloads keep their pods' template in the same place. Those that do not have no images to show.
		template, _ = workload.TemplateOf(r.Manifest.Object().Object)
	}
	if template.Empty() {
		return nil
	}
	if pod, err := kube.Decode[corev1.PodTemplateSpec](template.Fields()); err == nil {
		for _, container := range pod.Spec.Containers {
			images = append(images, container.Image)
		}
	}
	return images
}
