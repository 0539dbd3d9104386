package main

import (
	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) undo() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use: "undo NAME", Short: "Go back to an earlier revision",
		Long: `Go back to an earlier revision. If a release is in progress or was aborted, that
is the stable revision. Otherwise it is the one that was stable before.

A revision that was once stable skips the pauses and analyses. Each weight still
waits for ready pods and for the proxies. A revision that has been undone runs all
steps, and a second undo in a row needs --to. For a Component, undo also sets
spec.revisionName.

If an undo is interrupted, run it again to finish it.

` + subjectHelp,
		Example: "  sluice undo web --reason \"memory leak\" --watch\n  sluice undo web --to 3", Args: cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(write.Rollout, write.Component),
	}
	command.Flags().StringVar(&to, "to", "", "the revision, as 3, v3 or web-v3")
	c.reasonFlag(command)
	watch := watchFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := c.connect(); err != nil {
			return err
		}
		result, err := c.controller().Undo(ctx, args[0], to)
		if err != nil {
			return err
		}
		if result.Rollout == nil {
			return c.print(map[string]string{"revision": result.Revision}, result.Message)
		}
		return c.printStarted(ctx, result.Rollout, result.Message, watch)
	}
	return command
}
