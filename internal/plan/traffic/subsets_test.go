package traffic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

func TestOnlyTheWorkloadsSubsetsAreSplitAndEachGetsItsOwnWeightBack(t *testing.T) {
	for written, want := range map[string]string{
		"a=100":           "web/a=75 web-canary/a=25",
		"b=100":           "web/b=100",
		"b=60 a=40":       "web/b=60 web-canary/a=10 web/a=30",
		"b=20 c=40 =40":   "web/b=20 web/c=30 web-canary/c=10 web-canary/=10 web/=30",
		"a=40 b=20 a=400": "web/a=30 web/b=20 web-canary/a=10 web-canary/a=100 web/a=300",
	} {
		var destinations, got []string
		for _, entry := range strings.Fields(written) {
			subset, weight, _ := strings.Cut(entry, "=")
			destinations = append(destinations, fmt.Sprintf("{destination: {host: web, subset: %q}, weight: %s}", subset, weight))
		}
		s := virtualService(t, "tcp: [{route: ["+strings.Join(destinations, ", ")+"]}]")
		before := route.Clone(s.spec())
		require.NoError(t, s.apply(editOf(t, "web", "weight: 25, subsets: [a, c]")))
		var total, writtenTotal int64
		for _, backend := range route.List(route.List(before, "tcp")[0], "route") {
			writtenTotal += backend["weight"].(int64)
		}
		backends := route.List(route.List(s.spec(), "tcp")[0], "route")
		for _, backend := range backends {
			total += backend["weight"].(int64)
		}
		for _, backend := range backends {
			destination := route.Map(backend, "destination")
			got = append(got, fmt.Sprintf("%s/%s=%d", destination["host"], destination["subset"], backend["weight"].(int64)*writtenTotal/total))
		}
		assert.Equal(t, want, strings.Join(got, " "), written)

		// The subsets that are split may change during a release.
		require.NoError(t, s.apply(editOf(t, "web", "weight: 50, subsets: [b]")))
		s.undo("web")
		assert.Equal(t, before, s.spec(), written)
	}
}
