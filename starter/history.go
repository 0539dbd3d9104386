package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

const subjectHelp = "NAME is a Rollout or, if there is none, a Component. To mean the Component in any case, write component/NAME."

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
	// Version is the one as which a Fleet has released it.
	Version string   `json:"version,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	// Config says how the ConfigMaps and Secrets differ from those of the revision before.
	Config []configChange `json:"config,omitempty"`
	// Log has the requests about the revision, and the outcomes of its releases.
	Log []v1alpha1.LogEntry `json:"log,omitempty"`
}

func (c *cli) history() *cobra.Command {
	return c.orFleet(&cobra.Command{
		Use: "history NAME|fleet/NAME", Short: "List a workload's revisions, and who did what to its releases",
		Long: `List a workload's revisions. A second table says who paused, promoted, aborted,
retried or undid its last releases, when and why, and how each release ended.

With spec.config, the column CONFIG names the keys of the ConfigMaps and Secrets
that differ from the revision above.

For a Fleet, list the requests and the outcomes of its last releases.

` + subjectHelp,
		Example: "  sluice history web\n  sluice history fleet/shop", Args: cobra.ExactArgs(1), ValidArgsFunction: c.complete(write.Rollout, write.Component),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := c.subject(command.Context(), args[0])
			if err != nil {
				return err
			}
			entries, log := make([]entry, 0, len(s.Revisions)), s.Log()
			rows := [][]string{{"REVISION", "NAME", "AGE", "IMAGES", "OUTCOME", "NOW", "CHANGE-CAUSE"}}
			copies := c.newCopyReader()
			for i, r := range s.Revisions {
				e := entryOf(s, r, log)
				if i > 0 {
					if e.Config, err = copies.changes(command.Context(), s.Revisions[i-1], r); err != nil {
						return err
					}
				}
				entries = append(entries, e)
				rows = append(rows, []string{
					strconv.FormatInt(e.Revision, 10), e.Name, age(e.Created.Time, time.Now()),
					strings.Join(e.Images, ","), e.Outcome, strings.Join(e.Roles, ","), text.Line(e.ChangeCause, 80),
				})
			}
			addColumn(rows, "CONFIG", entries, entry.configSummary)
			addColumn(rows, "VERSION", entries, func(e entry) string { return e.Version })
			addColumn(rows, "WAIVED", entries, func(e entry) string { return e.Waived })
			if len(entries) == 0 {
				return c.print(entries, s.Name+" has no revisions yet")
			}
			return c.print(entries, columns(rows)+logTable(log))
		},
	}, fleetCommand{run: c.fleetHistory})
}

// addColumn adds a column to the table of some entries, unless it would be empty.
func addColumn(rows [][]string, heading string, entries []entry, cell func(entry) string) {
	if slices.ContainsFunc(entries, func(e entry) bool { return cell(e) != "" }) {
		rows[0] = append(rows[0], heading)
		for i, e := range entries {
			rows[i+1] = append(rows[i+1], text.Line(cell(e), 200))
		}
	}
}

func (e entry) configSummary() string {
	var changes []string
	for _, change := range e.Config {
		changes = append(changes, change.summary())
	}
	return strings.Join(changes, "; ")
}

// logTable returns the table that follows the revisions, or nothing.
func logTable(log []v1alpha1.LogEntry) string {
	if len(log) == 0 {
		return ""
	}
	rows := [][]string{{"TIME", "RELEASE", "WHO", "WHAT", "WHY"}}
	for _, e := range log {
		release := e.Release
		if strings.HasSuffix(release, "-0") {
			// There had been no release yet.
			release = ""
		}
		rows = append(rows, []string{clock(e.At.Time), release, control.Who(e), control.What(e), e.Reason})
	}
	return "\n\n" + columns(rows)
}

func entryOf(s control.Subject, r *revision.Revision, log []v1alpha1.LogEntry) entry {
	e := entry{
		Revision: r.Number, Name: r.Name, Created: r.CreationTimestamp,
		ChangeCause: r.Annotations[workload.ChangeCauseAnnotation], Outcome: r.Annotations[v1alpha1.AnnotationOutcome],
		Waived: r.Annotations[v1alpha1.AnnotationWaived], Version: r.Annotations[v1alpha1.AnnotationVersion], Images: imagesOf(r),
		Log: list.Filter(log, func(e v1alpha1.LogEntry) bool { return e.Revision == r.Name }),
	}
	if e.Outcome == "" && r.Passed() {
		e.Outcome = "Passed"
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
