package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"sluice.dev/sluice/activities"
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
		Args:    cobra.MaximumNArgs(1),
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
				key := activities.Key{Namespace: rollout.Namespace, Name: rollout.Name}
				if id = workflows.RolloutID(key); rollout.Status.Release != nil {
					id = workflows.ReleaseID(activities.ReleaseKey{Key: key, Release: rollout.Status.Release.ID})
				}
			}
			link, err := uiLink(cmp.Or(address, os.Getenv("SLUICE_UI_ADDRESS")), temporal.HostPort, temporal.Namespace, id)
			if err != nil {
				return err
			}
			return c.print(map[string]string{"url": link}, link)
		},
	}
	command.Flags().StringVar(&address, "ui-address", "", "the address of Temporal's UI, such as https://temporal.example.com")
	return command
}

func uiLink(ui, server, namespace, workflowID string) (string, error) {
	if ui == "" {
		ui = guessUI(cmp.Or(server, client.DefaultHostPort))
	}
	if base, err := url.Parse(ui); err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return "", usageError("give the address of Temporal's UI as an http or https URL, with --ui-address or SLUICE_UI_ADDRESS")
	}
	link := strings.TrimRight(ui, "/") + "/namespaces/" + url.PathEscape(cmp.Or(namespace, client.DefaultNamespace)) + "/workflows"
	if workflowID != "" {
		link += "/" + url.PathEscape(workflowID)
	}
	return link, nil
}

func guessUI(server string) string {
	host, port, err := net.SplitHostPort(server)
	number, _ := strconv.Atoi(port)
	switch {
	case err != nil || number == 0:
		return ""
	case strings.HasSuffix(host, ".tmprl.cloud") || strings.HasSuffix(host, ".api.temporal.io"):
		return "https://cloud.temporal.io"
	default:
		return "http://" + net.JoinHostPort(host, strconv.Itoa(number+1000))
	}
}
