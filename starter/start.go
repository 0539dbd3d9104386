package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) start() *cobra.Command {
	var images []string
	var cause string
	command := &cobra.Command{
		Use:   "start ROLLOUT --image [CONTAINER=]IMAGE",
		Short: "Start a release by changing an image",
		Long: `Start a release by changing an image of the Rollout's Deployment or StatefulSet.

Any other change to its pod template, by kubectl, Helm or GitOps, starts one too.

With -o json or yaml, the command waits until the release has begun, and prints
the Rollout with the release's ID in status.release.id. It waits for 2 minutes,
or as long as --timeout says.`,
		Example: `  sluice start web --image web:v2 --watch
  sluice start web --image web:v2 --watch --until Paused
  id=$(sluice start web --image web:v2 -o json | jq -r .status.release.id)
  sluice start web --image app=web:v2 --image proxy=envoy:v1.35`,
	}
	command.Flags().StringArrayVar(&images, "image", nil, "the new image, as CONTAINER=IMAGE if the pod has several containers")
	command.Flags().StringVar(&cause, "cause", "", "the change cause that the history shows (default: this command)")
	watch := watchFlags(command)
	command.PreRunE = func(*cobra.Command, []string) error {
		if len(images) == 0 {
			return usageError("give the new image with --image; to release the same template again, use `sluice restart`")
		}
		return nil
	}
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		cause = cmp.Or(cause, "sluice start --image "+strings.Join(images, " --image "))
		return c.changeAndWatch(ctx, rollout, watch, func(_ *v1alpha1.Rollout, d *workload.Workload) (control.TemplateChange, error) {
			patch, err := setImages(d, images)
			return control.TemplateChange{Patch: patch, Cause: cause}, err
		})
	})
}

// setImages returns a strategic merge patch of the pod template.
func setImages(d *workload.Workload, images []string) (write.Fields, error) {
	if component := d.Component(); component != nil {
		return nil, fmt.Errorf("change the image in Component %s, which applies %s", component.Name, d.Ref())
	}
	template, err := kube.Decode[corev1.PodTemplateSpec](d.Template.Fields())
	if err != nil {
		return nil, fmt.Errorf("read the template of %s: %w", d.Ref(), err)
	}
	var names []string
	for _, container := range slices.Concat(template.Spec.Containers, template.Spec.InitContainers) {
		names = append(names, container.Name)
	}
	lists := map[string][]write.Fields{}
	given := map[string]bool{}
	for _, flag := range images {
		name, image, named := strings.Cut(flag, "=")
		if !named && len(template.Spec.Containers) == 1 {
			name, image = names[0], flag
		}
		at := slices.Index(names, name)
		switch {
		case at < 0:
			return nil, usageError(fmt.Sprintf("--image %q: write CONTAINER=IMAGE, with a container of %s: %s", flag, d.Ref(), strings.Join(names, ", ")))
		case !isImage(image):
			return nil, usageError(fmt.Sprintf("--image %q: an image is not empty and has no spaces", flag))
		case given[name]:
			return nil, usageError(fmt.Sprintf("--image %q: container %s has been given an image already", flag, name))
		}
		given[name] = true
		list := "containers"
		if at >= len(template.Spec.Containers) {
			list = "initContainers"
		}
		lists[list] = append(lists[list], write.Fields{"name": name, "image": image})
	}
	return write.Fields{"spec": lists}, nil
}

func isImage(image string) bool {
	return image != "" && !strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' })
}
