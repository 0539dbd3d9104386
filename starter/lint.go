package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/lint"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/text"
)

// fileLimits is for the help of the commands that read files.
var fileLimits = fmt.Sprintf(`Files are YAML or JSON, and are read as kubectl reads them. A file may be up to
%d MiB in size, even with its YAML aliases expanded, and nested up to %d levels
deep. If you name a directory, all .yaml, .yml and .json files below it are
read, except hidden ones.`, manifest.MaxBytes>>20, manifest.MaxDepth)

func (c *cli) lint() *cobra.Command {
	var paths []string
	command := &cobra.Command{
		Use:   "lint -f FILE|DIR|-",
		Short: "Check manifests without a cluster",
		Long: `Check Sluice's objects against the validation rules of its CRDs, without a cluster.

It prints each mistake as FILE:LINE: KIND/NAME: FIELD: MESSAGE, and exits 1 if
there is one. It also finds unknown fields, duplicate keys, and the mistakes in
an AnalysisTemplate's variables and expressions, a cluster or a Rollout that a
Fleet lists twice, and an unknown time zone in a ReleasePolicy. Objects that are
not Sluice's are skipped. Each object is checked on its own, as if it were being
created, so the objects that it refers to do not have to exist.

` + fileLimits,
		Example: `  sluice lint -f rollout.yaml
  sluice lint -f base -f overlays/production -o json
  helm template ./chart | sluice lint -f -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(fmt.Sprintf("put -f before each file, as in -f %s", args[0]))
			}
			if len(paths) == 0 || slices.Contains(paths, "") {
				return usageError("name a file or a directory with -f, or standard input with -f -")
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			var report lint.Report
			problems, err := scanManifests(command, paths, report.Add)
			if err != nil {
				return err
			}
			report.Finish(problems)
			if err := c.print(report, lintText(report)); err != nil || len(report.Findings) == 0 {
				return err
			}
			return fmt.Errorf("found %s", text.Count(int32(len(report.Findings)), "mistake"))
		},
	}
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a file, a directory, or - for standard input; may be repeated")
	return command
}

// scanManifests refuses an empty input, which is what a failed command before a pipe leaves.
// After an error the function may still be called, so what it writes to must not be read.
func scanManifests(command *cobra.Command, paths []string, visit func(manifest.Object)) ([]manifest.Remark, error) {
	// main catches Ctrl-C, which would not end a read of the terminal.
	read, objects := make(chan []manifest.Remark, 1), 0
	go func() {
		read <- manifest.Scan(paths, command.InOrStdin(), func(o manifest.Object) { objects++; visit(o) })
	}()
	select {
	case <-command.Context().Done():
		return nil, fmt.Errorf("read %s: %w", text.List(paths), command.Context().Err())
	case problems := <-read:
		if objects+len(problems) == 0 {
			return nil, fmt.Errorf("there is no object in %s; give YAML or JSON manifests", text.List(paths))
		}
		return problems, nil
	}
}

func lintText(report lint.Report) string {
	var words strings.Builder
	for _, remark := range slices.Concat(report.Findings, report.Hints) {
		fmt.Fprintln(&words, remark)
	}
	fmt.Fprintf(&words, "Checked %s, and skipped %d of other kinds", text.Count(report.Checked, "object"), report.Skipped)
	return words.String()
}
