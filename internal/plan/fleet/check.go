package fleet

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
)

// Check returns the mistakes in a Fleet's spec that the API server cannot find.
func Check(fleet *v1alpha1.Fleet) (mistakes []stall.Mistake) {
	add := func(field, format string, args ...any) {
		mistakes = append(mistakes, stall.Mistake{Field: field, Message: fmt.Sprintf(format, args...)})
	}
	rollouts := map[[2]string]string{}
	for i, group := range fleet.Spec.Rollouts {
		for j, member := range group {
			namespace, name := member.Split(fleet.Namespace)
			field := fmt.Sprintf("spec.rollouts[%d][%d]", i, j)
			if first, listed := rollouts[[2]string{namespace, name}]; listed {
				add(field, "Rollout %s is listed twice, first as %s; remove one of the two", member, first)
			} else {
				rollouts[[2]string{namespace, name}] = field
			}
		}
	}
	if len(rollouts) > v1alpha1.MaxFleetRollouts {
		add("spec.rollouts", "it lists %d Rollouts, and a Fleet may have %d; split the Fleet", len(rollouts), v1alpha1.MaxFleetRollouts)
	}
	clusters := map[v1alpha1.ClusterName]int{}
	for i, wave := range fleet.Spec.Waves {
		for j, cluster := range wave.Clusters {
			if first, listed := clusters[cluster]; listed {
				add(fmt.Sprintf("spec.waves[%d].clusters[%d]", i, j), "cluster %s is listed twice, in waves %d and %d; keep it in one of them", cluster, first, i+1)
			} else {
				clusters[cluster] = i + 1
			}
		}
	}
	if len(clusters) > v1alpha1.MaxFleetClusters {
		add("spec.waves", "it lists %d clusters, and a Fleet may have %d; split the Fleet", len(clusters), v1alpha1.MaxFleetClusters)
	}
	return mistakes
}

func specProblem(fleet *v1alpha1.Fleet) *stall.Problem {
	if mistakes := Check(fleet); len(mistakes) > 0 {
		return stall.Problemf("FleetInvalid", "Fleet %s starts no release until its %s is corrected: %s", fleet.Name, mistakes[0].Field, mistakes[0].Message)
	}
	return nil
}
