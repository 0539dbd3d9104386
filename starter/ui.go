package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/contrib/envconfig"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/adapter/temporalui"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/workflows"
)

func (c *cli) ui() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "ui [ROLLOUT]",
		Short: "Print the address of a release in Temporal's UI",
		Long: `Print the address of a Rollout's current or last release in Temporal's UI, or
of all workflows.

Without --ui-address or SLUICE_UI_ADDRESS, the UI is taken to be Temporal Cloud's
or a development server's, going by TEMPORAL_ADDRESS or the Temporal profile.`,
		Example: `  xdg-open "$(sluice ui web)"`,
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: c.complete(write.Rollout),
		RunE: func(command *cobra.Command, args []string) error {
			temporal, err := envconfig.LoadDefaultClientOptions()
			if err != nil {
				return fmt.Errorf("read Temporal's settings: %w", err)
			}
			var id string
			if len(args) == 1 {
				if err := c.connect(); err != nil {
					return err
				}
				rollout, err := c.rollout(command.Context(), args[0])
				if err != nil {
					return err
				}
				if rollout.Status.Cluster == "" {
					return fmt.Errorf("no worker has seen %s yet; run `sluice doctor`", rollout.Name)
				}
				key := activities.ReleaseKey{Key: activities.Key{Namespace: rollout.Namespace, Name: rollout.Name}}
				if rollout.Status.Release != nil {
					key.Release = rollout.Status.Release.ID
				}
				id = workflows.ClusterName(rollout.Status.Cluster).LatestID(key)
			}
			link, err := temporalui.Link(cmp.Or(address, os.Getenv("SLUICE_UI_ADDRESS")), temporal.HostPort, temporal.Namespace, id)
			if err != nil {
				return usageError(err.Error())
			}
			return c.print(map[string]string{"url": link}, link)
		},
	}
	command.Flags().StringVar(&address, "ui-address", "", "the address of Temporal's UI, such as https://temporal.example.com")
	return command
}
