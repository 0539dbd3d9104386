package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

// Every combination that a released version can have stored must be a row of the table.
func TestEveryStoredPositionHasARowAndIsStoredAgainUnchanged(t *testing.T) {
	unwind := &v1alpha1.Unwind{}
	for _, c := range []struct {
		stored v1alpha1.Release
		stages []v1alpha1.Stage
		part   Part
	}{
		{v1alpha1.Release{}, []v1alpha1.Stage{"Preparing"}, Start},
		{v1alpha1.Release{Routed: true}, []v1alpha1.Stage{"Connecting"}, Start},
		{v1alpha1.Release{Routed: true, Joined: true}, []v1alpha1.Stage{"Joining"}, Start},
		{v1alpha1.Release{Routed: true, Step: 2, RoutedStep: 1}, []v1alpha1.Stage{"Scaling", "Shifting", "Analysing", "Pausing"}, Step},
		{v1alpha1.Release{Routed: true, Joined: true, Committed: true}, []v1alpha1.Stage{"Registering", "Switching", "HandingOver", "Draining", "Retiring", "Returning", "Restoring"}, Promote},
		{v1alpha1.Release{Committed: true}, []v1alpha1.Stage{"HandingOver", "Draining", "Retiring"}, Promote},
		{v1alpha1.Release{Routed: true, Unwind: unwind}, []v1alpha1.Stage{"Withdrawing", "Draining", "Retiring"}, Abort},
		{v1alpha1.Release{Routed: true, Committed: true, Unwind: unwind}, []v1alpha1.Stage{"Withdrawing", "Draining", "Retiring"}, Abort},
		{v1alpha1.Release{Committed: true}, []v1alpha1.Stage{"CleaningUp"}, Finish},
		{v1alpha1.Release{Unwind: unwind}, []v1alpha1.Stage{"CleaningUp"}, Finish},
	} {
		for _, c.stored.Stage = range c.stages {
			at := c.stored.Position()
			require.GreaterOrEqual(t, rowOf(at), 0, "%+v", at)
			assert.Equal(t, c.part, PartOf(at), "%+v", at)
			again := v1alpha1.Release{Unwind: c.stored.Unwind}
			again.MoveTo(at)
			assert.Equal(t, c.stored, again)
		}
	}
}
