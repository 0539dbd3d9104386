package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/plan/write"
)

// completionTimeout keeps a cluster that does not answer from freezing a shell.
const completionTimeout = 2 * time.Second

// complete completes a command's first argument with the names of objects of some kinds.
func (c *cli) complete(kinds ...write.Kind) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 && c.connect() == nil {
			for _, kind := range kinds {
				names = append(names, c.names(command.Context(), kind, c.namespace)...)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(names))), cobra.ShellCompDirectiveNoFileComp
	}
}

// names gives none on an error, since a shell has no place to show one.
func (c *cli) names(ctx context.Context, kind write.Kind, namespace string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	if list, err := c.client.Dynamic.Resource(kind.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1000}); err == nil {
		for _, object := range list.Items {
			names = append(names, object.GetName())
		}
	}
	return names
}

func (c *cli) completeFlags(root *cobra.Command) {
	for flag, values := range map[string]func(context.Context) []string{
		"output": func(context.Context) []string { return []string{"json", "yaml"} },
		"context": func(context.Context) []string {
			config, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
			return slices.Sorted(maps.Keys(config.Contexts))
		},
		"namespace": func(ctx context.Context) []string {
			if c.connect() != nil {
				return nil
			}
			return c.names(ctx, write.Namespace, "")
		},
	} {
		// This fails only for a flag that does not exist.
		_ = root.RegisterFlagCompletionFunc(flag, func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return values(command.Context()), cobra.ShellCompDirectiveNoFileComp
		})
	}
}
