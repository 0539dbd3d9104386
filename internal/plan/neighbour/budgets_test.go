package neighbour

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestCanaryEvictions(t *testing.T) {
	for _, c := range []struct {
		budget                 string
		replicas, canary, want int32
	}{
		{"minAvailable: 3", 4, 1, 0}, {"minAvailable: 3", 4, 2, 1}, {"minAvailable: 3", 4, 4, 1}, {"maxUnavailable: 50%", 20, 10, 5},
		{"maxUnavailable: 0", 4, 4, 0}, {"minAvailable: 100%", 4, 4, 0}, {"minAvailable: 4", 4, 4, 0}, {"minAvailable: 30", 4, 4, 1}, {"maxUnavailable: 1", 1, 1, 1},
	} {
		var users policyv1.PodDisruptionBudgetSpec
		require.NoError(t, yaml.Unmarshal([]byte(c.budget), &users))
		assert.Equal(t, c.want, canaryEvictions(users, c.replicas, c.canary), "%+v", c)
	}
}
