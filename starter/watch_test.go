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

func withStatus(t *testing.T, status string) *v1alpha1.Rollout {
	t.Helper()
	var rollout v1alpha1.Rollout
	require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {name: web, uid: r}, status: {"+status+"}}"), &rollout))
	return &rollout
}

func TestWhenAWatchOfTemplateBEnds(t *testing.T) {
	const (
		waits  = -1
		atGate = "phase: Paused, observedTemplate: b, release: {id: r-1, template: b, step: 1, steps: [{pause: {}}]}"
		ended  = "release: {id: r-1, template: b, stage: Finished, outcome: "
		later  = "phase: Progressing, observedTemplate: c, release: {id: r-2, number: 2, template: c}, log: [{release: r-1, action: "
	)
	for _, c := range []struct {
		status, live string
		follower     follower
		code         int
	}{
		{status: "phase: Healthy, observedTemplate: a", live: "b", code: waits},
		{status: "phase: Aborted, observedTemplate: a", live: "b", code: waits},
		{status: "phase: Healthy, observedTemplate: a", code: waits},
		{status: "phase: Healthy, observedTemplate: b", live: "b"},
		{status: "phase: Aborted, observedTemplate: b", live: "b", code: exitFailed},
		{status: "phase: Aborted, observedTemplate: b, observedGeneration: -1", live: "b", code: waits},
		{status: "phase: Healthy, observedTemplate: a", live: "c", code: exitSuperseded},
		{status: "phase: Progressing, observedTemplate: c, release: {template: b, stage: Draining}", live: "c", code: waits},
		{status: "phase: Progressing, observedTemplate: c, " + ended + "Succeeded}", live: "c"},
		{status: "phase: Healthy, observedTemplate: a, " + ended + "Superseded}", live: "a", code: exitSuperseded},
		// Helm has rolled back after the abort, or after the undo that an analysis has caused.
		{status: "phase: Healthy, observedTemplate: a, " + ended + "Aborted}", live: "a", code: exitFailed},
		{status: "phase: Healthy, observedTemplate: a, " + ended + "Succeeded, reverses: errors}", live: "a", code: exitFailed},
		// The connection was down while the release ended.
		{status: later + "Succeeded}]", live: "c", follower: follower{latest: "r-1"}},
		{status: later + "Aborted}]", live: "c", follower: follower{latest: "r-1"}, code: exitFailed},

		{status: atGate, live: "b", code: waits},
		{status: atGate, live: "b", follower: follower{goal: untilGate}},
		{status: atGate, live: "c", follower: follower{goal: untilGate}, code: waits},
		{status: atGate + ", observedGeneration: -1", live: "b", follower: follower{goal: untilGate}, code: waits},
		{status: strings.ReplaceAll(atGate, "emplate: b", "emplate: a"), live: "b", follower: follower{goal: untilGate}, code: waits},
		{status: atGate, live: "b", follower: follower{goal: untilStarted}},
		{status: "phase: Aborting, release: {template: b, unwind: {}}", live: "b", follower: follower{goal: untilStarted}, code: waits},

		{status: later + "Superseded}]", live: "c", follower: follower{release: "r-1"}, code: exitSuperseded},
		{status: later + "Succeeded}]", live: "c", follower: follower{release: "r-1"}},
		{status: later + "Pause}]", live: "c", follower: follower{release: "r-1"}, code: exitFailed},
		{status: "release: {id: r-2, number: 2, reverses: errors}, log: [{release: r-1, action: Succeeded}]", follower: follower{release: "r-1"}, code: exitFailed},
		{status: "phase: Progressing, observedTemplate: b, " + ended + "Aborted}", live: "b", follower: follower{release: "r-1"}, code: exitFailed},
	} {
		c.follower.template = "b"
		got := waits
		switch over, err := c.follower.verdict(withStatus(t, c.status), c.live, time.Now()); {
		case err != nil:
			got = exitCode(err)
		case over:
			got = 0
		}
		assert.Equal(t, c.code, got, "%+v", c)
	}
}

func TestAWatchOutlastsAPassingStall(t *testing.T) {
	follow, stalled, start := &follower{template: "b"}, withStatus(t, "phase: Stalled, message: no Service"), time.Now()
	over, _ := follow.verdict(stalled, "b", start)
	assert.False(t, over)
	_, err := follow.verdict(stalled, "b", start.Add(stallGrace))
	require.ErrorContains(t, err, "no Service")
	assert.Equal(t, exitStalled, exitCode(err))
}

func TestALaterRowOfAListLinesUpWithTheWidestBeforeIt(t *testing.T) {
	list := &liveList{rollouts: map[string]*v1alpha1.Rollout{}}
	list.widest = list.header()
	wide := list.apply(change[v1alpha1.Rollout]{object: withStatus(t, "phase: Progressing, message: why")}, time.Now())
	narrow := list.apply(change[v1alpha1.Rollout]{object: withStatus(t, "phase: Paused, message: why")}, time.Now())
	require.Contains(t, wide, "why")
	assert.Equal(t, strings.Index(wide, "why"), strings.Index(narrow, "why"))
}

func TestATerminalIsRedrawnInPlaceAndNeverObeysTheCluster(t *testing.T) {
	var out strings.Builder
	screen := newScreen(&out)
	screen.size = func() (int, int, error) { return 40, 24, nil }
	long := withStatus(t, `phase: Stalled, message: "\e]0;title\a `+strings.Repeat("word ", 20)+`"`)

	require.NoError(t, screen.redraw(screen.page(long, details{})))
	require.NoError(t, screen.redraw(screen.page(long, details{})))
	first := out.String()
	assert.NotContains(t, first, "\x1b")
	for line := range strings.Lines(first) {
		assert.LessOrEqual(t, len([]rune(line)), 40)
	}
	require.NoError(t, screen.redraw(screen.page(withStatus(t, "phase: Healthy"), details{})))
	assert.Equal(t, 5, strings.Count(first, "\n"))
	assert.True(t, strings.HasPrefix(out.String(), first+"\x1b[5A\x1b[J"))
}

func TestAPageKeepsItsLongLinesWholeAndSaysWhatDoesNotFit(t *testing.T) {
	screen := newScreen(io.Discard)
	screen.size = func() (int, int, error) { return 10, 6, nil }
	long := strings.Repeat("x", 21)
	for page, want := range map[string]struct {
		text string
		rows int
	}{
		"0123456789\n":     {"0123456789\n", 2},
		long + "\na":       {long + "\na", 4},
		long + "\na\nb\nc": {long + "\na\n(2 more)", 5},
	} {
		text, rows := screen.fit(page)
		assert.Equal(t, want.text, text)
		assert.Equal(t, want.rows, rows, page)
	}
}
