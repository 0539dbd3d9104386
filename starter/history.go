package main

import (
	"context"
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
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

const subjectHelp = "NAME is a Rollout or, if there is none, a Component. Write component/NAME to be exact."

func (c *cli) subject(ctx context.Context, name string) (control.Subject, error) {
	if err := c.connect(); err != nil {
		return control.Subject{}, err
	}
	return c.controller().Subject(ctx, name)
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
				e := entryOf(s, r)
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
				return c.print(entries, s.Name+" has no revisions yet")
			}
			return c.print(entries, columns(rows))
		},
	}
}

func entryOf(s control.Subject, r *revision.Revision) entry {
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
	if s.Rollout != nil {
		status := s.Rollout.Status
		stable := status.Stable != nil && status.Stable.Revision == r.Name
		role("stable", stable)
		role("canary", !stable && status.Release.Active() && status.Release.To.Revision == r.Name)
		role("standby", status.Standby != nil && status.Standby.Revision == r.Name)
	}
	if s.Component != nil {
		role("applied", s.Component.Status.Workload != nil && s.Component.Status.Workload.Revision == r.Name)
		role("pinned", string(s.Component.Spec.RevisionName) == r.Name)
	}
	return e
}
