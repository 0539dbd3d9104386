package main

import (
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
		Long:    "Show what changed between two revisions, each given as 2, v2 or web-v2.\n\n" + subjectHelp,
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
			unified, err := difference(from, to)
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

// difference compares a Component's manifests where those differ, and otherwise pod templates.
func difference(from, to *revision.Revision) (string, error) {
	manifests := (!from.Manifest.Empty() && !to.Manifest.Empty() && from.Manifest != to.Manifest) || from.Template.Empty() || to.Template.Empty()
	var sides [2][]string
	for i, r := range []*revision.Revision{from, to} {
		fields := r.Manifest.Object().Object
		if !manifests {
			fields = r.Template.Fields()
		}
		text, err := yaml.Marshal(fields)
		if err != nil {
			return "", fmt.Errorf("encode %s: %w", r.Name, err)
		}
		sides[i] = difflib.SplitLines(strings.TrimSuffix(string(text), "\n"))
	}
	return difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: sides[0], B: sides[1], FromFile: from.Name, ToFile: to.Name, Context: 3})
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
