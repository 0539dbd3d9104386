package main

import (
	"testing"

	"sluice.dev/sluice/internal/testing/doctest"
)

func TestTheWorkersReferenceIsCurrent(t *testing.T) {
	command := newCommand()
	doctest.Current(t, "../docs/worker.md", "# The worker\n\n"+command.Long+"\n\nThe chart sets what its values cover, and takes other flags in `extraArgs`.\n"+doctest.Flags(command.Flags()))
}
