package sim

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/testing/audit"
)

// A cut takes a rule out of a file under internal/plan.
type cut struct{ file, rule, without string }

// Each case builds the product without one of its safety rules, and expects the random runs to say what that breaks.
func TestTheSimulatorCatchesAMissingRule(t *testing.T) {
	sideBySide(t)
	if testing.Short() {
		t.Skip("it compiles the product four times")
	}
	for name, c := range map[string]struct {
		cuts   []cut
		breaks string
	}{
		"the order of waves":    {[]cut{{"fleet/advance.go", "return !heard(c) || int(c.Granted) < len(p.status.Rollouts) || !p.released(c)", "return !heard(c) || c.Granted == 0"}}, NoWaveStartsEarly},
		"the fence":             {[]cut{{"write/write.go", `fenced["resourceVersion"] = version`, ""}}, audit.NoWriteUndoesANewer},
		"the confirmation gate": {[]cut{{"release/confirm.go", "case !hasRoute(r) || a.confirmed ||", "case !hasRoute(r) || a.tally != nil ||"}}, StepsAreConfirmed},
		"the capacity rule": {[]cut{
			{"release/stragglers.go", "return ready >= wanted ||", "return ready >= min(wanted, 1) ||"},
			{"release/capacity.go", "if c.Replicas == 0 || c.Stable+c.Canary == 0 {", "if c.Replicas >= 0 {"},
		}, audit.WeightHasCapacity},
	} {
		t.Run(name, func(t *testing.T) {
			runs := "^TestRandomRunsKeep"
			if c.breaks == NoWaveStartsEarly {
				runs = "^TestRandomRunsOfFleets"
			}
			run := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay(t, c.cuts), "-run", runs, ".", "-args", "-sim.until="+c.breaks)
			printed, err := run.CombinedOutput()
			require.Error(t, err, "the runs have passed without %s", name)
			require.Contains(t, string(printed), "not true that "+c.breaks)
		})
	}
}

// overlay returns a file that has the go command build with some cuts, and leave the source as it is.
func overlay(t *testing.T, cuts []cut) string {
	dir, replaced := t.TempDir(), map[string]string{}
	for _, c := range cuts {
		original, err := filepath.Abs(filepath.Join("../../plan", c.file))
		require.NoError(t, err)
		source, err := os.ReadFile(cmp.Or(replaced[original], original))
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(source), c.rule), "%s must have %q once", c.file, c.rule)
		replaced[original] = filepath.Join(dir, filepath.Base(c.file))
		require.NoError(t, os.WriteFile(replaced[original], []byte(strings.Replace(string(source), c.rule, c.without, 1)), 0o600))
	}
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), encoded, 0o600))
	return filepath.Join(dir, "overlay.json")
}
