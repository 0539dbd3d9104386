package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestAnAbortSucceedsOnlyIfNothingIsAboutToBeReleased(t *testing.T) {
	aborted := withStatus(t, "abortedRevision: web-v2, release: {template: b, stage: Finished, outcome: Aborted}")
	control := v1alpha1.Control{Abort: true, Retry: true}
	_, err := abortRequest(false, "b")(aborted, &control)
	require.NoError(t, err)
	assert.False(t, control.Retry, "it takes back a retry that has not begun")

	_, err = abortRequest(false, "c")(aborted, &control)
	require.ErrorContains(t, err, "no release under way")

	replaced := withStatus(t, "release: {template: b, stage: Withdrawing, from: {revision: web-v1}}")
	_, err = abortRequest(false, "c")(replaced, &control)
	require.ErrorContains(t, err, "run `sluice undo web`")
	_, err = abortRequest(true, "c")(replaced, &control)
	require.NoError(t, err)
	assert.True(t, control.Force)
}
