package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAQuotaLacksRoomForTheClosingStep(t *testing.T) {
	var pod corev1.Pod
	require.NoError(t, yaml.Unmarshal([]byte("spec: {priorityClassName: high, containers: [{resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}}]}"), &pod))
	const full = "status: {hard: {pods: 4}, used: {pods: 4}}"
	for quota, want := range map[string]string{
		"status: {hard: {requests.cpu: 4, services: 1}, used: {requests.cpu: 2, services: 1}}":                           "",
		"status: {hard: {cpu: 3}, used: {cpu: 2}}":                                                                       "room for 1 more of cpu, and a full set of new pods needs 2",
		"status: {hard: {limits.memory: 6Gi}, used: {limits.memory: 4Gi}}":                                               "room for 2Gi more of limits.memory, and a full set of new pods needs 4Gi",
		"spec: {scopes: [BestEffort]}\n" + full:                                                                          "",
		"spec: {scopes: [Terminating]}\n" + full:                                                                         "",
		"spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}}\n" + full:  "",
		"spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}\n" + full: "room for 0 more of pods, and a full set of new pods needs 4",
	} {
		var typed corev1.ResourceQuota
		require.NoError(t, yaml.Unmarshal([]byte(quota), &typed))
		assert.Equal(t, want, strings.TrimPrefix(strings.Join(shortages(&typed, &pod, 4), "; "), "ResourceQuota  has "), quota)
	}
}
