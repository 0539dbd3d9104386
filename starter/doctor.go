package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/doctor"
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) doctor() *cobra.Command {
	var d doctor.Doctor
	var gateway string
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "doctor [ROLLOUT|fleet/NAME]",
		Short: "Check the install, a Rollout, a Fleet or a Gateway for problems",
		Long: `Check the CRDs, the admission policies, the worker, Temporal, permissions, gateways
and ReleasePolicies. For each Fleet in the namespace, or for the one that you name,
the doctor has the hub ask every cluster, and names those that do not answer. To do
that it sets an annotation on the Fleet.

If you name a Rollout, the doctor also says how the steps of its next release would
be confirmed, and names any tool whose writes to its Services or routes Sluice has
had to repair. This changes nothing, and sends no request to a proxy.

With --gateway, the doctor tests that Gateway instead. It creates temporary routes
on a host name of their own, finds the Gateway's instances, and sends them the same
probes as a release does. It reports which features work, and how long a change
takes to reach the instances. The routes are deleted at the end, even after Ctrl-C.
Your own routes are not changed, but a Service that one of them leads to gets a few
requests under /.sluice/. From outside the cluster, only the Gateway's address can
be asked, and not each instance.

The doctor learns from the worker whether the worker can reach Temporal. If you have
set TEMPORAL_ADDRESS or a Temporal profile, it also asks Temporal directly.

The exit code is 1 if a check fails. A warning is not a failure, and neither is a
check that is skipped because you lack the permission for it.`,
		Example: "  sluice doctor\n  sluice doctor web -n shop\n  sluice doctor fleet/shop\n  sluice doctor --gateway edge/public -n shop",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: c.complete(write.Rollout),
		RunE: func(command *cobra.Command, args []string) error {
			name, misnamed := cache.ParseObjectName(gateway)
			switch tries := command.Flags().Changed("gateway"); {
			case tries && (misnamed != nil || name.Name == ""):
				return usageError(fmt.Sprintf("--gateway %q: use NAME or NAMESPACE/NAME", gateway))
			case tries && len(args) > 0:
				return usageError("name a Rollout or a Gateway, not both")
			case timeout <= 0:
				return usageError("--timeout must be longer than zero")
			}
			if err := c.connect(); err != nil {
				return err
			}
			d.Config, d.Client, d.Namespace = c.config, c.client, c.namespace
			var findings []doctor.Finding
			var err error
			if name.Namespace = cmp.Or(name.Namespace, c.namespace); gateway == "" {
				findings, err = d.Examine(command.Context(), strings.Join(args, ""))
			} else {
				findings, err = d.ExamineGateway(command.Context(), name.AsNamespacedName(), timeout)
			}
			if err != nil {
				return err
			}
			return c.printFindings(command.Context(), findings)
		},
	}
	command.Flags().StringVar(&d.WorkerNamespace, "worker-namespace", install.Namespace, "the namespace that the worker runs in")
	command.Flags().StringVar(&gateway, "gateway", "", "test this Gateway with temporary routes; give it as NAME or NAMESPACE/NAME")
	command.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "with --gateway, how long a change may take to reach the proxies")
	return c.orFleet(command, fleetCommand{rolloutFlags: []string{"gateway", "timeout"}, run: func(ctx context.Context, named *v1alpha1.Fleet) error {
		d.Config, d.Client, d.Namespace = c.config, c.client, c.namespace
		findings, err := d.ExamineFleet(ctx, named)
		if err != nil {
			return err
		}
		return c.printFindings(ctx, findings)
	}})
}

// printFindings returns an error unless every check has been made, and none has failed.
func (c *cli) printFindings(ctx context.Context, findings []doctor.Finding) error {
	switch err := c.print(findings, newScreen(c.out).findings(findings)); {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return errors.New("interrupted before every check was made")
	case slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Result == doctor.Failed }):
		return errors.New("a check has failed; its line says what to do")
	default:
		return nil
	}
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
