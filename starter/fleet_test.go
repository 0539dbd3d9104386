package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
)

func fleetWithStatus(t *testing.T, status string) *v1alpha1.Fleet {
	t.Helper()
	var fleet v1alpha1.Fleet
	require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {name: shop}, status: {"+status+"}}"), &fleet))
	return &fleet
}

func TestTheGridHasAColumnOrASignForEachRollout(t *testing.T) {
	const clusters = `waves: [{clusters: [staging], bake: 10m}, {clusters: [eu, us, ap], approve: true, parallel: 2}],
		release: {stage: Releasing, wave: 2, skipped: [ap]}, clusters: [
		{name: staging, wave: 1, members: [{state: Unchanged}, {state: Released}, {state: Analysing}]},
		{name: eu, wave: 2, members: [{state: Released}, {state: Releasing, weight: 25}, {state: Stalled}]},
		{name: us, wave: 2, members: [{state: Waiting}, {state: OtherVersion, version: "1\e[2J"}, {state: OtherVersion, arriving: true}]},
		{name: ap, wave: 2, silent: true}]`
	grid := func(rollouts string) string {
		return "\n" + strings.Join(newScreen(io.Discard).grid(&fleetWithStatus(t, "rollouts: "+rollouts+", "+clusters).Status), "\n")
	}
	assert.Equal(t, `
WAVE   CLUSTER   payments      → cart            web
1      staging   = Unchanged   ✓ Released        ✓ Analysing   bake 10m
2      eu        ✓ Released    ▸ Releasing 25%   ! Stalled     approve, 2 at a time
       us        · Waiting     ? Has 1 [2J       · Arriving
       ap        - Skipped     - Skipped         - Skipped     no answer`, grid("[[payments], [cart, web]]"))
	assert.Equal(t, `
WAVE   CLUSTER   ROLLOUTS   NOW
1      staging   =✓✓····                       bake 10m
2      eu        ✓▸!····    b: Releasing 25%   approve, 2 at a time
       us        ·?·····    b: Has 1 [2J
       ap        -------                       no answer`, grid("[[a, b, c, d, e, f, g]]"))
}

func TestWhenAWatchOfAFleetEnds(t *testing.T) {
	const (
		waits     = -1
		approving = `phase: Paused, release: {id: r-2, version: "2", stage: Approving, wave: 2}`
		ended     = `release: {id: r-2, version: "2", stage: Finished}, log: [{release: r-2, action: `
		shows     = ", rollouts: [[web]], clusters: [{name: eu, wave: 1, members: [{state: Waiting}], version: "
		later     = `phase: Progressing, release: {id: r-3, version: "3", stage: Checking}, log: [{release: r-2, action: `
	)
	for _, c := range []struct {
		status   string
		follower fleetFollower
		// code is what the watch exits with at once, and inTheEnd what it exits with if nothing changes.
		code, inTheEnd int
	}{
		{"phase: Healthy, " + ended + "Succeeded}]", fleetFollower{version: "2"}, 0, 0},
		{"phase: Aborted, " + ended + "Reverted}]", fleetFollower{version: "2"}, exitFailed, exitFailed},
		{"phase: Healthy, " + ended + "Succeeded}]", fleetFollower{version: "3"}, waits, waits},
		{"phase: Healthy, " + ended + "Succeeded}]", fleetFollower{}, waits, 0},
		{"phase: Aborted, " + ended + "Halted}]", fleetFollower{}, waits, exitFailed},
		{"phase: Healthy, observedGeneration: -1", fleetFollower{}, waits, waits},
		{later + "Succeeded}]", fleetFollower{release: "r-2"}, 0, 0},
		{later + "Reverted}]", fleetFollower{release: "r-2"}, exitFailed, exitFailed},
		// Git has been reverted to version 1.
		{`phase: Healthy, stableVersion: "1", ` + ended + "Reverted}]" + shows + `"1"}]`, fleetFollower{version: "1"}, 0, 0},
		{`phase: Aborting, stableVersion: "1", release: {version: "2", stage: Reverting}` + shows + `"1"}]`, fleetFollower{version: "1"}, waits, waits},
		{later + `Reverted, revision: "2"}]` + shows + `"3"}]`, fleetFollower{version: "2"}, waits, exitFailed},
		{approving + shows + `"4"}]`, fleetFollower{version: "3", arrived: true}, waits, exitSuperseded},
		{approving + shows + `"2"}]`, fleetFollower{version: "3"}, waits, waits},
		{approving, fleetFollower{version: "2"}, waits, waits},
		{approving, fleetFollower{version: "2", goal: untilGate}, 0, 0},
		{approving, fleetFollower{version: "3", goal: untilGate}, waits, waits},
		{`phase: Stalled, release: {id: r-2, stage: Releasing}`, fleetFollower{}, waits, exitStalled},
	} {
		shown, now := fleetWithStatus(t, c.status), time.Now()
		for i, want := range []int{c.code, c.inTheEnd} {
			code := waits
			if over, err := c.follower.verdict(shown, now.Add(time.Duration(i)*time.Hour)); err != nil {
				code = exitCode(err)
			} else if over {
				code = 0
			}
			assert.Equal(t, want, code, "%+v", c)
		}
	}
}

func TestTheVersionOfARetryIsTheOneThatItWouldRelease(t *testing.T) {
	for _, c := range []struct{ release, version, refusal string }{
		{"withdrawn: false", "3", ""},
		{"withdrawn: false", "2", "is not of version 2"},
		{"withdrawn: true", "", ""},
		{"withdrawn: true", "2", ""},
		{"withdrawn: true", "3", "have gone back to version 2, so a retry cannot release version 3"},
	} {
		err := (&cli{fleetVersion: c.version}).checkRetryVersion(fleetWithStatus(t, `release: {version: "3", previous: "2", `+c.release+"}"))
		if c.refusal == "" {
			assert.NoError(t, err, "%+v", c)
		} else {
			assert.ErrorContains(t, err, c.refusal, "%+v", c)
		}
	}
}
