package main

import (
	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/adapter/version"
)

func (c *cli) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  sluice version -o json", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return c.print(map[string]string{"version": version.String()}, "sluice "+version.String())
		},
	}
}
