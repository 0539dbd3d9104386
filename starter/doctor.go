package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/doctor"
	"sluice.dev/sluice/internal/install"
)

func (c *cli) doctor() *cobra.Command {
	var d doctor.Doctor
	command := &cobra.Command{
		Use:   "doctor [ROLLOUT]",
		Short: "Check the install, and what a release would meet",
		Long: `Check the CRDs, the admission policies, the worker, Temporal, rights and gateways.

With a Rollout, also say which evidence its next release would get, and after which
writers Sluice has had to repair its Services or routes. Nothing is changed and no
proxy is asked, so a gateway that blocks the probe shows only in a release.

The worker says whether it reaches Temporal. With TEMPORAL_ADDRESS or a profile,
Temporal is asked too. Exits 1 if a check fails, but not for a warning, or for a
check that you have no right to make.`,
		Example: "  sluice doctor\n  sluice doctor web -n shop",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: c.complete(change.Rollout),
		RunE: func(command *cobra.Command, args []string) error {
			if err := c.connect(); err != nil {
				return err
			}
			d.Config, d.Client, d.Namespace = c.config, c.client, c.namespace
			findings, err := d.Examine(command.Context(), strings.Join(args, ""))
			if err == nil {
				err = c.print(findings, newScreen(c.out).findings(findings))
			}
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Result == doctor.Failed }) {
				err = errors.New("a check has failed; its line says what to do")
			}
			return err
		},
	}
	command.Flags().StringVar(&d.WorkerNamespace, "worker-namespace", install.Namespace, "the namespace that the worker runs in")
	return command
}

func (s *screen) findings(findings []doctor.Finding) string {
	marks := map[doctor.Result]string{
		doctor.OK: s.good.Render("✓"), doctor.Warning: s.busy.Render("!"), doctor.Failed: s.bad.Render("✗"), doctor.Skipped: s.faint.Render("-"),
	}
	lines := make([]string, len(findings))
	for i, finding := range findings {
		lines[i] = fmt.Sprintf("%s %-*s %s", marks[finding.Result], labelWidth, finding.Check, plain(finding.Message))
	}
	return strings.Join(lines, "\n")
}
