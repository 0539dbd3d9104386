package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) diff() *cobra.Command {
	return &cobra.Command{
		Use: "diff NAME FROM TO", Short: "Show what changed between two revisions",
		Long: `Show what changed between two revisions, each given as 2, v2 or web-v2.

That includes the ConfigMaps and Secrets in spec.config. For a Secret, and for
binary data, it shows only which keys changed.

` + subjectHelp,
		Example: "  sluice diff web v2 v5", Args: cobra.ExactArgs(3), ValidArgsFunction: c.complete(write.Rollout, write.Component),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := c.subject(command.Context(), args[0])
			if err != nil {
				return err
			}
			from, err := s.Find(args[1])
			if err != nil {
				return err
			}
			to, err := s.Find(args[2])
			if err != nil {
				return err
			}
			changes, err := c.newCopyReader().changes(command.Context(), from, to)
			if err != nil {
				return err
			}
			unified, err := difference(from, to, changes)
			if err != nil {
				return err
			}
			text := newScreen(c.out).diff(unified)
			if unified == "" {
				text = from.Name + " and " + to.Name + " are the same"
			}
			return c.print(map[string]string{"from": from.Name, "to": to.Name, "diff": unified}, text)
		},
	}
}

// difference compares a Component's manifests where those differ, and otherwise pod templates. The changes of configuration follow.
func difference(from, to *revision.Revision, changes []configChange) (string, error) {
	manifests := (!from.Manifest.Empty() && !to.Manifest.Empty() && from.Manifest != to.Manifest) || from.Template.Empty() || to.Template.Empty()
	var sides [2]string
	for i, r := range []*revision.Revision{from, to} {
		fields := r.Manifest.Object().Object
		if !manifests {
			fields = r.Template.Unstamped().Fields()
		}
		text, err := yaml.Marshal(fields)
		if err != nil {
			return "", fmt.Errorf("encode %s: %w", r.Name, err)
		}
		sides[i] = string(text)
	}
	all, err := unifiedDiff(sides[0], sides[1], from.Name, to.Name)
	for _, change := range changes {
		more, failure := change.unified(from.Name, to.Name)
		all, err = all+more, cmp.Or(err, failure)
	}
	return all, err
}

func unifiedDiff(from, to, fromTitle, toTitle string) (string, error) {
	// A final line end is not a line of its own, unless only one side has it.
	if (from == "" || strings.HasSuffix(from, "\n")) && (to == "" || strings.HasSuffix(to, "\n")) && from != "\n" && to != "\n" {
		from, to = strings.TrimSuffix(from, "\n"), strings.TrimSuffix(to, "\n")
	}
	lines := func(text string) []string {
		if text == "" {
			return nil
		}
		return difflib.SplitLines(text)
	}
	return difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(from), B: lines(to), FromFile: fromTitle, ToFile: toTitle, Context: 3})
}

func (s *screen) diff(unified string) string {
	lines := strings.Split(strings.TrimSuffix(unified, "\n"), "\n")
	for i, line := range lines {
		line = text.Line(line, revision.MaxManifestBytes)
		switch {
		case strings.HasPrefix(line, "+"):
			line = s.good.Render(line)
		case strings.HasPrefix(line, "-"):
			line = s.bad.Render(line)
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}
