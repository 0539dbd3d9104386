package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/contrib/envconfig"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/temporalui"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/workflows"
)

func (c *cli) ui() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "ui [ROLLOUT|fleet/NAME]",
		Short: "Print the address of a release in Temporal's UI",
		Long: `Print the address of a Rollout's current or last release in Temporal's UI, or of
a Fleet's workflow. With neither, print the address of the list of all workflows.

The UI's address comes from --ui-address or SLUICE_UI_ADDRESS, or else from the
worker, if the chart's temporal.uiAddress is set. Otherwise Sluice derives it from
TEMPORAL_ADDRESS or your Temporal profile, and the default is localhost:8233.`,
		Example: `  xdg-open "$(sluice ui web)"`,
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: c.complete(write.Rollout),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var rollout *v1alpha1.Rollout
			if len(args) == 1 {
				if err := c.connect(); err != nil {
					return err
				}
				if rollout, err = c.rollout(command.Context(), args[0]); err != nil {
					return err
				}
			}
			link, err := uiLink(address, rollout)
			if err != nil {
				return err
			}
			return c.print(map[string]string{"url": link}, plain(link))
		},
	}
	command.Flags().StringVar(&address, "ui-address", "", "the address of Temporal's UI, such as https://temporal.example.com")
	return c.orFleet(command, fleetCommand{run: func(_ context.Context, fleet *v1alpha1.Fleet) error {
		if fleet.Status.Hub == "" {
			return fmt.Errorf("no worker has reconciled fleet/%s yet; run `sluice doctor`", fleet.Name)
		}
		link, err := pageLink(address, fleet.Status.TemporalUI, workflows.ClusterName(fleet.Status.Hub).FleetID(activities.Key{Namespace: fleet.Namespace, Name: fleet.Name}))
		if err != nil {
			return err
		}
		return c.print(map[string]string{"url": link}, plain(link))
	}})
}

// uiLink returns the page of a Rollout's last release or, for a nil Rollout, the list of workflows. The address may be empty.
func uiLink(address string, rollout *v1alpha1.Rollout) (string, error) {
	if rollout == nil {
		return pageLink(address, "", "")
	}
	status := rollout.Status
	if status.Cluster == "" {
		return "", fmt.Errorf("no worker has reconciled %s yet; run `sluice doctor`", rollout.Name)
	}
	key := activities.ReleaseKey{Key: activities.Key{Namespace: rollout.Namespace, Name: rollout.Name}}
	if status.Release != nil {
		key.Release = status.Release.ID
	}
	return pageLink(address, status.TemporalUI, workflows.ClusterName(status.Cluster).LatestID(key))
}

// pageLink returns the page of the workflow with an ID. It takes the link that the worker has stored, unless the user has given the UI's address.
func pageLink(address, stored, id string) (string, error) {
	if address = cmp.Or(address, os.Getenv("SLUICE_UI_ADDRESS")); address == "" && stored != "" {
		return stored, nil
	}
	temporal, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return "", fmt.Errorf("read Temporal's settings: %w", err)
	}
	link, err := temporalui.Link(address, temporal.HostPort, temporal.Namespace, id)
	if err != nil {
		return "", usageError(err.Error())
	}
	return link, nil
}
