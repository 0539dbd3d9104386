package main

import (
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
	require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {name: web}, status: {"+status+"}}"), &rollout))
	return &rollout
}

func TestWhenAWatchOfTemplateBEnds(t *testing.T) {
	for _, c := range []struct{ status, live, want string }{
		{"phase: Healthy, observedTemplate: a", "b", "waits"},
		{"phase: Aborted, observedTemplate: a", "b", "waits"},
		{"phase: Healthy, observedTemplate: b", "b", "succeeds"},
		{"phase: Aborted, observedTemplate: b", "b", "fails"},
		{"phase: Aborted, observedTemplate: b, observedGeneration: -1", "b", "waits"},
		{"phase: Progressing, observedTemplate: c, release: {template: b, stage: Draining}", "c", "waits"},
		{"phase: Progressing, observedTemplate: c, release: {template: b, stage: Finished, outcome: Succeeded}", "c", "succeeds"},
		{"phase: Healthy, observedTemplate: a, release: {template: b, stage: Finished, outcome: Superseded}", "a", "fails"},
		{"phase: Healthy, observedTemplate: a", "", "waits"},
	} {
		over, err := (&follower{template: "b"}).verdict(withStatus(t, c.status), c.live, time.Now())
		got := map[[2]bool]string{{false, false}: "waits", {true, false}: "succeeds", {true, true}: "fails"}[[2]bool{over, err != nil}]
		assert.Equal(t, c.want, got, c.status)
	}
}

func TestAWatchOutlastsAPassingStall(t *testing.T) {
	follow, stalled, start := &follower{template: "b"}, withStatus(t, "phase: Stalled, message: no Service"), time.Now()
	over, _ := follow.verdict(stalled, "b", start)
	assert.False(t, over)
	_, err := follow.verdict(stalled, "b", start.Add(stallGrace))
	assert.ErrorContains(t, err, "no Service")
}

func TestATerminalIsRedrawnInPlaceAndNeverObeysTheCluster(t *testing.T) {
	var out strings.Builder
	screen := newScreen(&out)
	screen.size = func() (int, int, error) { return 40, 24, nil }
	long := withStatus(t, `phase: Stalled, message: "\e]0;title\a `+strings.Repeat("word ", 20)+`"`)

	require.NoError(t, screen.update(long, time.Now()))
	require.NoError(t, screen.update(long, time.Now()))
	first := out.String()
	assert.NotContains(t, first, "\x1b")
	for line := range strings.Lines(first) {
		assert.LessOrEqual(t, len([]rune(line)), 40)
	}
	require.NoError(t, screen.update(withStatus(t, "phase: Healthy"), time.Now()))
	assert.Equal(t, 5, strings.Count(first, "\n"))
	assert.True(t, strings.HasPrefix(out.String(), first+"\x1b[5A\x1b[J"))
}
