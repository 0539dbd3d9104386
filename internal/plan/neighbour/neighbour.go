// Package neighbour plans the writes to the HPAs and PodDisruptionBudgets beside a workload.
package neighbour

import (
	"slices"

	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Keep keeps the HPAs and the budgets from counting Sluice's extra pods.
// A release that unwinds leaves them as they are, so that a write that is refused cannot hold up the abort.
func Keep(s *state.State) []write.Request {
	if s.At().Unwinding() {
		return nil
	}
	return append(keepAutoscalers(s), keepBudgets(s)...)
}

// extraHashes returns the hashes of the pods that exist, or are about to, beside the stable ones.
func extraHashes(s *state.State) (hashes []string) {
	if !s.InControl() || s.Driver.Replacement() == workload.ReplacesPods {
		return nil
	}
	for _, set := range s.PodSets {
		if set.HasPods {
			hashes = append(hashes, set.Hash)
		}
	}
	if s.At().Forward() {
		hashes = append(hashes, s.Status.Release.To.PodTemplateHash)
	}
	slices.Sort(hashes)
	return slices.DeleteFunc(slices.Compact(hashes), func(hash string) bool { return hash == s.Status.Stable.PodTemplateHash })
}
