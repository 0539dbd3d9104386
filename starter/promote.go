package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
)

func (c *cli) promote() *cobra.Command {
	var releaseID, check string
	var full, override bool
	var step, wave int32
	var skip []string
	command := &cobra.Command{
		Use:   "promote ROLLOUT|fleet/NAME",
		Short: "Move a release past the pause that it waits at",
		Long: `Move a release past the pause that it waits at, or resume it after ` + "`sluice pause`" + `.

The request names the release and the step, so it cannot end a later pause by
accident.

With --step, it does not resume a release after ` + "`sluice pause`" + `, so a
pipeline cannot override the person on call. It also waives a check that blocks
that step because it is inconclusive. The other checks still count, and
` + "`sluice history`" + ` records the waiver.

With --override, start a release that a ReleasePolicy holds back. That takes a
--reason, and the verb override on releasepolicies.

For a Fleet, end whichever wait it is in: a pause, an approval, a bake, or the
pause steps of its members. With --wave, it only approves that wave.`,
		Example: `  sluice promote web --reason "smoke tests passed"
  sluice promote web --release "$id" --watch
  sluice promote web --step 3   # safe to repeat in a script
  sluice promote web --step 3 --check errors
  sluice promote web --full
  sluice promote web --override --reason "security fix"
  sluice promote fleet/shop --version 2026.52 --wave 2
  sluice promote fleet/shop --skip us-1 --reason "the region is down"`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.versionFlag(command, actOnVersion)
	c.reasonFlag(command)
	watch := watchFlags(command)
	command.Flags().BoolVar(&full, "full", false, "skip all remaining steps, or a Fleet's bakes and approvals; the release still waits for ready pods and for the proxies")
	command.Flags().Int32Var(&step, "step", 0, "act only on the step with this number")
	command.Flags().StringVar(&check, "check", "", "with --step, the check to waive; needed if several are inconclusive, or if the step is a pause")
	command.Flags().BoolVar(&override, "override", false, "start the release despite the windows, freezes and caps of ReleasePolicies")
	command.Flags().Int32Var(&wave, "wave", 0, "approve only the Fleet's wave with this number")
	command.Flags().StringSliceVar(&skip, "skip", nil, "let a Fleet go on with this version without a `CLUSTER`, or without one CLUSTER/ROLLOUT")
	c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if override {
			if full || step != 0 || releaseID != "" || c.reason == "" {
				return usageError("--override needs a --reason, and cannot be used with --full, --step or --release")
			}
			result, err := c.controller().Override(ctx, rollout)
			if err != nil {
				return err
			}
			return c.printStarted(ctx, result.Rollout, result.Message, watch)
		}
		if command.Flags().Changed("step") && (step < 1 || full) {
			return usageError("--step takes the number of a step, counted from 1, and cannot be used with --full")
		}
		if check != "" && step == 0 {
			return usageError("--check needs --step")
		}
		if full {
			return c.ask(ctx, rollout, releaseID, control.PromoteFull{}, watch)
		}
		return c.ask(ctx, rollout, releaseID, control.Promote{Step: step, Check: check}, watch)
	})
	return c.orFleet(command, fleetCommand{
		rolloutFlags: []string{"step", "check", "override"}, fleetFlags: []string{"wave", "skip", "version"},
		run: func(ctx context.Context, seen *v1alpha1.Fleet) error {
			switch skips, approves := command.Flags().Changed("skip"), command.Flags().Changed("wave"); {
			case (skips && (approves || full)) || (approves && full):
				return usageError("give only one of --skip, --wave and --full")
			case (skips && len(skip) == 0) || (approves && wave < 1):
				return usageError("--skip takes CLUSTER or CLUSTER/ROLLOUT, and --wave the number of a wave, counted from 1")
			case skips:
				return c.askFleet(ctx, seen, releaseID, fleet.Skip{Targets: skip}, watch)
			case full:
				return c.askFleet(ctx, seen, releaseID, fleet.PromoteFull{}, watch)
			default:
				return c.askFleet(ctx, seen, releaseID, fleet.Promote{Wave: wave}, watch)
			}
		},
	})
}
