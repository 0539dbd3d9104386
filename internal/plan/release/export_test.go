package release

import (
	"slices"

	"sluice.dev/sluice/internal/plan/state"
)

// AskEveryGate asks each gate that a release under way has before it, whatever the others say, and returns how many there are.
func AskEveryGate(s *state.State) int {
	r := runOf(s)
	gates := slices.Concat(courseGates[s.At().Course], r.stage.removeWhen, r.stage.gates)
	for _, next := range gates {
		next(r)
	}
	return len(gates)
}
