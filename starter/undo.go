package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) undo() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use: "undo NAME", Short: "Go back to an earlier revision",
		Long: `Go back to an earlier revision: by default the stable one if another template is
being released or was aborted, and otherwise the one that was stable before.

A revision that was once stable runs only the weight steps, each still gated by
capacity and confirmation. One that has been undone runs all steps, and a second
undo in a row needs --to. For a Component, undo pins the revision.

` + subjectHelp,
		Example: "  sluice undo web --watch\n  sluice undo web --to 3", Args: cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(write.Rollout, write.Component),
	}
	command.Flags().StringVar(&to, "to", "", "the revision, as 3, v3 or web-v3")
	watch := watchFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		s, err := c.subject(ctx, args[0])
		if err != nil {
			return err
		}
		target, err := s.undoTarget(to)
		if err != nil {
			return err
		}
		if s.rollout == nil {
			if err := c.pin(ctx, s, target); err != nil {
				return err
			}
			return c.print(map[string]string{"revision": target.Name}, pinned(s, target))
		}
		return c.releaseAgain(ctx, s, target, watch)
	}
	return command
}

func (s subject) undoTarget(to string) (target *revision.Revision, err error) {
	switch {
	case to != "":
		if target, err = s.find(to); err != nil {
			return nil, err
		}
	case s.undoneTo() != nil:
		return nil, fmt.Errorf("%s has already been sent back to %s, and a second undo could ship the version that was undone; "+
			"choose a revision from `sluice history %[1]s` with --to", s.name, s.undoneTo().Name)
	case s.rollout != nil:
		target = s.previousStable()
	case s.component.Status.Workload != nil:
		if applied := s.Named(s.component.Status.Workload.Revision); applied != nil {
			target = s.Newest(func(r *revision.Revision) bool {
				return r.Number < applied.Number && r.Content() != "" && r.Manifest != applied.Manifest
			})
		}
	}
	switch {
	case target == nil:
		return nil, fmt.Errorf("%s has no earlier revision to go back to; choose one from `sluice history %[1]s` with --to", s.name)
	case s.component != nil && target.Manifest.Empty():
		return nil, fmt.Errorf("%s has no manifest of Component %s to pin; choose another with --to", target.Name, s.component.Name)
	case s.component == nil && target.Template.Empty():
		return nil, fmt.Errorf("%s holds no pod template; choose another with --to", target.Name)
	}
	return target, nil
}

// undoneTo returns the revision that the last undo went back to, for as long as the Deployment has its template.
func (s subject) undoneTo() *revision.Revision {
	if s.rollout == nil || s.deployment == nil {
		return nil
	}
	target := s.Named(string(s.rollout.Requests().UndoTo))
	if release := s.rollout.Status.Release; target == nil && release != nil && release.Undo && release.Unwind == nil {
		target = s.Named(release.To.Revision)
	}
	if target == nil || !target.Template.Equal(s.deployment.Template) {
		return nil
	}
	return target
}

func (s subject) previousStable() *revision.Revision {
	status := s.rollout.Status
	if status.Stable == nil || s.deployment == nil {
		return nil
	}
	stable := s.Named(status.Stable.Revision)
	switch {
	case stable == nil:
		return nil
	case s.Of(s.deployment.Template) != stable && !stable.Template.Equal(s.deployment.Template):
		return stable
	case status.Release.Active() && status.Release.Unwind != nil:
		// The stable template is back already. A second undo must not go further by accident.
		return stable
	case status.Release.Active() && status.Release.To.Revision == stable.Name:
		return s.Named(status.Release.From.Revision)
	case s.Named(status.PreviousRevision) != nil:
		return s.Named(status.PreviousRevision)
	}
	return s.Newest(func(r *revision.Revision) bool {
		return r.Passed() && r.Number < stable.Number && !r.Template.Equal(stable.Template)
	})
}

// releaseAgain records the request first and changes the template second, so the release finds the request.
func (c *cli) releaseAgain(ctx context.Context, s subject, target *revision.Revision, watch *watchOptions) error {
	rollout, d, err := c.awaitAdoption(ctx, s.rollout)
	if err != nil {
		return err
	}
	if err := c.requestUndo(ctx, rollout.Name, target); err != nil {
		return err
	}
	done := "Going back to " + target.Name
	if target.Annotations[v1alpha1.AnnotationPassed] == "false" {
		done += ", through all steps, since it has been undone"
	} else if !target.Passed() {
		done += ", through all steps, since it has never been stable"
	}
	if s.component != nil {
		done += ". " + pinned(s, target)
		if err := c.pin(ctx, s, target); err != nil {
			return err
		}
		if err := c.awaitApplied(ctx, s, target); err != nil {
			return err
		}
	}
	// For a Component this removes what others have added to the template since, such as a restart's mark.
	if !target.Template.Empty() {
		changed, err := c.patch(ctx, write.Deployment, s.deployment, "/spec/template", target.Template.Fields())
		if err != nil {
			return err
		}
		if err := c.handBack(ctx, d, changed, true); err != nil {
			return err
		}
	}
	if s.component != nil {
		// The pin alone may have begun another release, which the request must now name.
		if err := c.requestUndo(ctx, rollout.Name, target); err != nil {
			return err
		}
	}
	if rollout, err = c.rollout(ctx, rollout.Name); err != nil {
		return err
	}
	return c.printOrWatch(ctx, rollout, done, watch)
}

func (c *cli) requestUndo(ctx context.Context, name string, target *revision.Revision) error {
	return retry.RetryOnConflict(kube.ConflictBackoff, func() error {
		rollout, err := c.rollout(ctx, name)
		if err != nil {
			return err
		}
		if release := rollout.Status.Release; release.Active() && release.Undo && release.Unwind == nil && release.To.Revision == target.Name {
			return nil
		}
		control := rollout.Requests()
		control.UndoTo = v1alpha1.ObjectName(target.Name)
		// Asking for the aborted revision by name is a retry.
		control.Retry = rollout.Status.AbortedRevision == target.Name
		return c.client.Do(ctx, write.Patch(write.Rollout, rollout, nil, write.Fields{"control": replacing(control)}, "record the request"))
	})
}

func pinned(s subject, target *revision.Revision) string {
	return fmt.Sprintf("Component %s is pinned to %s; remove its spec.revisionName to apply newer revisions again", s.component.Name, target.Name)
}

func (c *cli) pin(ctx context.Context, s subject, target *revision.Revision) error {
	_, err := c.patch(ctx, write.Component, s.component, "/spec/revisionName", target.Name)
	return err
}

// patch replaces one field of the very object that was seen, whole.
func (c *cli) patch(ctx context.Context, kind write.Kind, seen metav1.Object, path string, value any) (stored metav1.Object, _ error) {
	patch, err := json.Marshal([]write.Fields{{"op": "test", "path": "/metadata/uid", "value": seen.GetUID()}, {"op": "add", "path": path, "value": value}})
	if err == nil {
		stored, err = c.client.Dynamic.Resource(kind.GroupVersionResource).Namespace(c.namespace).
			Patch(ctx, seen.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return nil, fmt.Errorf("change %s %s: %w", kind.Name, seen.GetName(), err)
	}
	return stored, nil
}

// awaitApplied waits for the worker to apply a pin.
func (c *cli) awaitApplied(ctx context.Context, s subject, target *revision.Revision) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		d, err := c.client.Live.Deployments.Get(ctx, c.namespace, s.deployment.Name)
		return d != nil && d.Annotations[v1alpha1.AnnotationApplied] == target.Name, err
	})
	if err != nil {
		return fmt.Errorf("wait for %s to be applied; see `kubectl describe component %s`: %w", target.Name, s.component.Name, err)
	}
	return nil
}
