package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/testing/doctest"
)

func TestTheCLIReferenceIsCurrent(t *testing.T) {
	root := newCLI(io.Discard).root()
	var page strings.Builder
	page.WriteString("# The CLI\n\n`sluice`, or `kubectl sluice`. See also [exit codes](reference.md#the-cli). Every command takes these:\n" + doctest.Flags(root.PersistentFlags()))
	for _, command := range root.Commands() {
		assert.Contains(t, command.Example, "sluice "+command.Name(), "its help has an example")
		fmt.Fprintf(&page, "\n## %s\n\n`sluice %s`\n\n%s\n", command.Name(), command.Use, cmp.Or(command.Long, command.Short+"."))
		fmt.Fprintf(&page, "%s\n```sh%s\n```\n", doctest.Flags(command.LocalNonPersistentFlags()), strings.ReplaceAll("\n"+command.Example, "\n  ", "\n"))
	}
	doctest.Current(t, "../docs/cli.md", page.String())
}
