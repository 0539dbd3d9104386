package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

const subjectHelp = "NAME is a Rollout or, if there is none, a Component. Write component/NAME to be exact."

// subject is a history, named through a Rollout or a Component. Either may be nil.
type subject struct {
	name       string
	rollout    *v1alpha1.Rollout
	component  *v1alpha1.Component
	deployment *workload.Deployment
	revision.History
}

func (c *cli) subject(ctx context.Context, argument string) (s subject, err error) {
	if err := c.connect(); err != nil {
		return s, err
	}
	live := c.client.Live
	name, exact := strings.CutPrefix(argument, "component/")
	if s.name = argument; !exact {
		if s.rollout, err = live.Rollouts.Get(ctx, c.namespace, name); err != nil {
			return s, err
		}
	}
	if s.rollout != nil {
		err = c.findThroughRollout(ctx, &s)
	} else {
		err = c.findThroughComponent(ctx, &s, name)
	}
	if err != nil {
		return s, err
	}
	var identity v1alpha1.AdoptedWorkload
	if s.deployment != nil {
		identity = s.deployment.Identity()
	}
	if s.component != nil {
		identity.ComponentUID = s.component.UID
	}
	s.History, err = live.History(ctx, c.namespace, identity, s.deployment)
	slices.SortFunc(s.Revisions, revision.ByNumber)
	return s, err
}

func (c *cli) findThroughRollout(ctx context.Context, s *subject) (err error) {
	s.deployment, err = c.client.Live.Deployments.Get(ctx, c.namespace, state.WorkloadName(s.rollout))
	if s.deployment != nil && s.deployment.Component() != nil {
		s.component, err = c.client.Live.Components.Get(ctx, c.namespace, s.deployment.Component().Name)
	}
	return err
}

func (c *cli) findThroughComponent(ctx context.Context, s *subject, name string) (err error) {
	if s.component, err = c.client.Live.Components.Get(ctx, c.namespace, name); s.component == nil {
		return cmp.Or(err, fmt.Errorf("there is no Rollout or Component %s in namespace %s; `kubectl get sluice` shows them", name, c.namespace))
	}
	if revision.DeploymentName(s.component) == "" {
		return nil
	}
	d, err := c.client.Live.Deployments.Get(ctx, c.namespace, revision.DeploymentName(s.component))
	if d == nil || workload.Owner(d) != s.component.UID {
		return err
	}
	s.deployment = d
	rollouts, err := c.client.Live.Rollouts.List(ctx, c.namespace, nil)
	if at := slices.IndexFunc(rollouts, func(r *v1alpha1.Rollout) bool { return r.UID == d.AdoptedBy() }); at >= 0 {
		s.rollout = rollouts[at]
	}
	return err
}

// find returns the revision that a user names as 3, v3 or web-v3.
func (s subject) find(name string) (*revision.Revision, error) {
	number, _ := strconv.ParseInt(strings.TrimPrefix(name, "v"), 10, 64)
	if found := s.Newest(func(r *revision.Revision) bool { return r.Name == name || r.Number == number }); found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("%s has no revision %q; `sluice history %[1]s` shows those that are kept", s.name, name)
}

// entry is one line of a history.
type entry struct {
	Revision    int64       `json:"revision"`
	Name        string      `json:"name"`
	Created     metav1.Time `json:"created"`
	Images      []string    `json:"images,omitempty"`
	ChangeCause string      `json:"changeCause,omitempty"`
	Outcome     string      `json:"outcome,omitempty"`
	Waived      string      `json:"waived,omitempty"`
	Roles       []string    `json:"roles,omitempty"`
}

func (c *cli) history() *cobra.Command {
	return &cobra.Command{
		Use: "history NAME", Short: "List a workload's revisions", Long: "List a workload's revisions.\n\n" + subjectHelp,
		Example: "  sluice history web", Args: cobra.ExactArgs(1), ValidArgsFunction: c.complete(write.Rollout, write.Component),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := c.subject(command.Context(), args[0])
			if err != nil {
				return err
			}
			entries := make([]entry, 0, len(s.Revisions))
			rows := [][]string{{"REVISION", "NAME", "AGE", "IMAGES", "OUTCOME", "NOW", "CHANGE-CAUSE"}}
			for _, r := range s.Revisions {
				e := s.entry(r)
				entries = append(entries, e)
				rows = append(rows, []string{
					strconv.FormatInt(e.Revision, 10), e.Name, duration.HumanDuration(time.Since(e.Created.Time)),
					strings.Join(e.Images, ","), e.Outcome, strings.Join(e.Roles, ","), text.Line(e.ChangeCause, 80),
				})
			}
			if slices.ContainsFunc(entries, func(e entry) bool { return e.Waived != "" }) {
				rows[0] = append(rows[0], "WAIVED")
				for i, e := range entries {
					rows[i+1] = append(rows[i+1], text.Line(e.Waived, 200))
				}
			}
			if len(entries) == 0 {
				return c.print(entries, s.name+" has no revisions yet")
			}
			return c.print(entries, columns(rows))
		},
	}
}

func (s subject) entry(r *revision.Revision) entry {
	e := entry{
		Revision: r.Number, Name: r.Name, Created: r.CreationTimestamp,
		ChangeCause: r.Annotations[workload.ChangeCauseAnnotation], Outcome: r.Annotations[v1alpha1.AnnotationOutcome],
		Waived: r.Annotations[v1alpha1.AnnotationWaived],
	}
	if e.Outcome == "" && r.Passed() {
		e.Outcome = "Passed"
	}
	template := r.Template
	if template.Empty() {
		// Most other workloads keep their pods' template in the same place. Those that do not have no images to show.
		template, _ = workload.TemplateOf(r.Manifest.Object().Object)
	}
	if !template.Empty() {
		if pod, err := kube.Decode[corev1.PodTemplateSpec](template.Fields()); err == nil {
			for _, container := range pod.Spec.Containers {
				e.Images = append(e.Images, container.Image)
			}
		}
	}
	role := func(name string, holds bool) {
		if holds {
			e.Roles = append(e.Roles, name)
		}
	}
	if s.rollout != nil {
		status := s.rollout.Status
		stable := status.Stable != nil && status.Stable.Revision == r.Name
		role("stable", stable)
		role("canary", !stable && status.Release.Active() && status.Release.To.Revision == r.Name)
		role("standby", status.Standby != nil && status.Standby.Revision == r.Name)
	}
	if s.component != nil {
		role("applied", s.component.Status.Workload != nil && s.component.Status.Workload.Revision == r.Name)
		role("pinned", string(s.component.Spec.RevisionName) == r.Name)
	}
	return e
}
