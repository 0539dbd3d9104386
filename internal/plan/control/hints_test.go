package control

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHintsAndGates(t *testing.T) {
	const (
		paused = ", phase: Paused"
		silent = ", confirmation: {lagging: [{name: a}]}"
	)
	for name, c := range map[string]struct {
		status, asked string
		// commands are without the Rollout's name, namespace and release.
		commands []string
		atGate   bool
	}{
		"no release":         {},
		"moving":             {status: releaseWith("step: 1"), commands: []string{"abort"}},
		"at a gate":          {status: releaseWith("step: 2") + paused, commands: []string{"promote --step 2", "abort"}, atGate: true},
		"at the next gate":   {status: releaseWith("step: 4") + paused, asked: "promoteStep: 2", commands: []string{"promote --step 4", "abort"}, atGate: true},
		"promoted just now":  {status: releaseWith("step: 2") + paused, asked: "promoteStep: 2", commands: []string{"promote --step 2", "abort"}},
		"paused by a person": {status: releaseWith("step: 2") + paused, asked: "pause: true", commands: []string{"promote", "abort"}},
		"in a timed pause":   {status: "release: {id: r1, step: 1, steps: [{pause: {duration: 1m}}]}" + paused, commands: []string{"promote --step 1", "abort"}},
		"inconclusive": {
			status:   releaseWith("step: 3") + ", analyses: [{release: r1, role: Step, checks: [{name: errors, held: 1}]}]",
			commands: []string{"promote --step 3 --check errors", "abort"},
		},
		"aborted just now":            {status: releaseWith("step: 2") + paused, asked: "abort: true"},
		"rolling back, proxy silent":  {status: releaseWith("step: 2, unwind: {}") + silent, commands: []string{"abort --force"}},
		"committed, and proxy silent": {status: releaseWith("step: 5, committed: true") + silent},
		"aborted":                     {status: releaseWith("stage: Finished") + ", phase: Aborted, abortedRevision: web-v2", commands: []string{"retry"}},
	} {
		rollout := rolloutWith(t, c.status, c.asked)
		rollout.Namespace = "shop"
		var commands []string
		for _, hint := range Hints(rollout) {
			commands = append(commands, strings.NewReplacer("sluice ", "", " web -n shop --release r1", "").Replace(hint.Command))
		}
		assert.Equal(t, c.commands, commands, name)
		assert.Equal(t, c.atGate, AtGate(rollout), name)
	}
}
