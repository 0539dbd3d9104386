package releasepolicy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
)

func normalized(t *testing.T, text string) v1alpha1.RolloutSpec {
	t.Helper()
	var rollout v1alpha1.Rollout
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &rollout))
	rollout.Normalize()
	return rollout.Spec
}

func TestAPolicysDefaultsFillInOnlyWhatARolloutLeavesOut(t *testing.T) {
	const defaults = "status: {defaults: {steps: [{weight: 10}], confirm: {timeout: 3m, drain: 5s}, standby: {duration: 1h}, judge: {warmUp: 1m, timeout: 9m}}}"
	for spec, want := range map[string]string{
		"": "steps: [{weight: 10}], confirm: {timeout: 3m, drain: 5s}, judge: {warmUp: 1m, timeout: 9m}",
		"steps: [], confirm: {drain: 0s}, judge: {timeout: 40s}": "steps: [], confirm: {timeout: 3m, drain: 0s}, judge: {timeout: 40s}",
		"trafficRoutingRef: edge, steps: [{weight: 1}]":          "trafficRoutingRef: edge, steps: [{weight: 1}], confirm: {timeout: 3m, drain: 5s}, judge: {warmUp: 1m, timeout: 9m}, standby: {duration: 1h}",
	} {
		assert.Equal(t, normalized(t, "{spec: {"+want+"}}"), normalized(t, "{spec: {"+spec+"}, "+defaults+"}"), spec)
	}
	assert.Equal(t, v1alpha1.Confirm{Timeout: "10m", OnTimeout: v1alpha1.OnTimeoutAbort, Settle: "30s", Evidence: v1alpha1.PreferStrongest}, normalized(t, "{}").Confirm)
}

func TestADefaultThatTheAPIServerOnceStoredGivesWayToAPolicyUnlessTheUserMayHaveWrittenIt(t *testing.T) {
	for fields, want := range map[string]v1alpha1.Duration{
		`{manager: helm, operation: Apply, fieldsV1: {"f:spec": {"f:steps": {}}}}`:                             "3m",
		`{manager: helm, operation: Apply, fieldsV1: {"f:spec": {"f:confirm": {"f:timeout": {}}}}}`:            "10m",
		`{manager: kubectl-create, operation: Update, fieldsV1: {"f:spec": {"f:confirm": {"f:timeout": {}}}}}`: "10m",
	} {
		spec := normalized(t, "{metadata: {managedFields: ["+fields+"]}, spec: {confirm: {timeout: 10m}}, status: {defaults: {confirm: {timeout: 3m}}}}")
		assert.Equal(t, want, spec.Confirm.Timeout, fields)
	}
}
