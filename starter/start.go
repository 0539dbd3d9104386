package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// adoptionWait is how long to wait for a Rollout that has only just been applied.
const adoptionWait = 15 * time.Second

func (c *cli) start() *cobra.Command {
	var images []string
	var cause string
	command := &cobra.Command{
		Use:   "start ROLLOUT --image [CONTAINER=]IMAGE",
		Short: "Start a release by changing an image",
		Long: `Start a release by changing an image of the Rollout's Deployment.

Any other change to its pod template, by kubectl, Helm or GitOps, starts one too.`,
		Example: `  sluice start web --image web:v2 --watch
  sluice start web --image app=web:v2 --image proxy=envoy:v1.35`,
	}
	command.Flags().StringArrayVar(&images, "image", nil, "the new image, as CONTAINER=IMAGE if the pod has several containers")
	command.Flags().StringVar(&cause, "cause", "", "why, for the history (default: this command)")
	watch := watchFlags(command)
	command.PreRunE = func(*cobra.Command, []string) error {
		if len(images) == 0 {
			return usageError("give the new image with --image; to release the same template again, use `sluice restart`")
		}
		return nil
	}
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		cause = cmp.Or(cause, "sluice start --image "+strings.Join(images, " --image "))
		return c.changeTemplate(ctx, rollout, cause, watch, func(d *workload.Deployment) (write.Fields, error) { return setImages(d, images) })
	})
}

// setImages returns a strategic merge patch of the pod template.
func setImages(d *workload.Deployment, images []string) (write.Fields, error) {
	if component := d.Component(); component != nil {
		return nil, fmt.Errorf("change the image in Component %s, which applies Deployment %s", component.Name, d.Name)
	}
	template, err := kube.Decode[corev1.PodTemplateSpec](d.Template.Fields())
	if err != nil {
		return nil, fmt.Errorf("read the template of Deployment %s: %w", d.Name, err)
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
			return nil, usageError(fmt.Sprintf("--image %q: write CONTAINER=IMAGE, with a container of Deployment %s: %s", flag, d.Name, strings.Join(names, ", ")))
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

// changeTemplate patches the pod template of an adopted Deployment. On any other,
// the change would roll out with no steps at all.
func (c *cli) changeTemplate(ctx context.Context, rollout *v1alpha1.Rollout, cause string, watch *watchOptions, edit func(*workload.Deployment) (write.Fields, error)) error {
	rollout, d, err := c.awaitAdoption(ctx, rollout)
	if err != nil {
		return err
	}
	template, err := edit(d)
	if err != nil {
		return err
	}
	metadata := write.Fields{"uid": d.UID, "annotations": write.Fields{workload.ChangeCauseAnnotation: cause}}
	patch, err := json.Marshal(write.Fields{"metadata": metadata, "spec": write.Fields{"template": template}})
	if err != nil {
		return fmt.Errorf("encode the change: %w", err)
	}
	stored, err := c.client.Dynamic.Resource(write.Deployment.GroupVersionResource).Namespace(d.Namespace).
		Patch(ctx, d.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return fmt.Errorf("change the template of Deployment %s: %w", d.Name, err)
	}
	// A restart's mark must outlast the next apply, which would otherwise restart the pods again.
	if err := c.handBack(ctx, d, stored, false); err != nil {
		return err
	}
	changed, err := workload.TemplateOf(stored.Object)
	if err != nil {
		return fmt.Errorf("read Deployment %s: %w", d.Name, err)
	}
	watch.template = changed.Digest()
	done := fmt.Sprintf("Changed the template of Deployment %s", d.Name)
	if changed.Equal(d.Template) {
		done = fmt.Sprintf("Deployment %s has this template already: %s", d.Name, rollout.Status.Message)
	}
	return c.printOrWatch(ctx, rollout, done, watch)
}

// handBack gives the fields that a command has changed back to the managers that had them before, so that their next apply meets no conflict.
func (c *cli) handBack(ctx context.Context, before *workload.Deployment, changed metav1.Object, adopt bool) error {
	err := c.client.SetOwners(ctx, write.Deployment, changed, func(d metav1.Object) []write.Request {
		return write.HandBack(d, before.ManagedFields, fieldManager, adopt)
	})
	if err != nil {
		return fmt.Errorf("the template has been changed, but your next server-side apply may need --force-conflicts: %w", err)
	}
	return nil
}

func (c *cli) awaitAdoption(ctx context.Context, rollout *v1alpha1.Rollout) (*v1alpha1.Rollout, *workload.Deployment, error) {
	name := rollout.Name
	var d *workload.Deployment
	adopted := func() bool {
		return rollout.Status.Stable != nil && rollout.DeletionTimestamp == nil && d != nil && d.AdoptedBy() == rollout.UID && !d.Lifted()
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, adoptionWait, true, func(context.Context) (done bool, err error) {
		if rollout, err = c.rollout(ctx, name); err != nil {
			return false, err
		}
		d, err = c.client.Live.Deployments.Get(ctx, c.namespace, string(rollout.Spec.WorkloadRef.Name))
		return adopted() || (rollout.Status.Phase == v1alpha1.PhaseStalled && current(rollout)), err
	})
	if err != nil && (!wait.Interrupted(err) || ctx.Err() != nil) {
		return nil, nil, err
	}
	if !adopted() {
		return nil, nil, fmt.Errorf("nothing was changed, because %s has not adopted its Deployment: %s", name, message(rollout))
	}
	return rollout, d, nil
}
