package doctor

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestOnlyTheRolloutOfAStatefulSetTakesTheRightToPatchOne(t *testing.T) {
	patch := right{Namespace: "shop", Verb: "patch", Group: "apps", Resource: "statefulsets"}
	for kind, want := range map[string]bool{"": false, "Deployment": false, "StatefulSet": true} {
		rollout := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{WorkloadRef: v1alpha1.WorkloadRef{Kind: kind}}}
		rights := rightsToRelease("shop", []*v1alpha1.Rollout{rollout})
		assert.Equal(t, want, slices.ContainsFunc(rights, func(r right) bool { return r == patch }), kind)
	}
}
