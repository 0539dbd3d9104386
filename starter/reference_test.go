package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/testing/doctest"
)

func TestTheCLIReferenceIsCurrent(t *testing.T) {
	root := newCLI(io.Discard).root()
	var page strings.Builder
	page.WriteString("# The CLI\n\n`sluice`, or `kubectl sluice`. See also [exit codes](reference.md#the-cli). Every command takes these:\n" + doctest.Flags(root.PersistentFlags()))
	for _, command := range leaves(root) {
		assert.Contains(t, command.Example, command.CommandPath(), "its help has an example")
		fmt.Fprintf(&page, "\n## %s\n\n`%s %s`\n\n%s\n", strings.TrimPrefix(command.CommandPath(), "sluice "), command.Parent().CommandPath(), command.Use, cmp.Or(command.Long, command.Short+"."))
		fmt.Fprintf(&page, "%s\n```sh%s\n```\n", doctest.Flags(command.LocalNonPersistentFlags()), strings.ReplaceAll("\n"+command.Example, "\n  ", "\n"))
	}
	doctest.Current(t, "../docs/cli.md", page.String())
}

// leaves returns the commands below a command, with each group of subcommands replaced by its members.
func leaves(parent *cobra.Command) (commands []*cobra.Command) {
	for _, command := range parent.Commands() {
		if command.HasSubCommands() {
			commands = append(commands, leaves(command)...)
		} else {
			commands = append(commands, command)
		}
	}
	return commands
}
