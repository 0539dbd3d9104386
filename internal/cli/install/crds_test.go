package install

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestASchemaLacksWhatItCouldNotStore(t *testing.T) {
	const ours = "properties: {steps: {items: {properties: {mode: {enum: [A, B]}}}}}"
	for theirs, want := range map[string]string{
		ours: "",
		"properties: {more: {}, steps: {items: {properties: {mode: {enum: [A, B, C]}}}}}": "",
		"properties: {steps: {items: {properties: {mode: {}}}}}":                          "",
		"properties: {steps: {items: {properties: {mode: {enum: [A]}}}}}":                 "Kind.steps[].mode=B",
		"properties: {steps: {items: {}}}":                                                "Kind.steps[].mode",
		"{}":                                                                              "Kind.steps",
	} {
		var stored, own shape
		require.NoError(t, yaml.Unmarshal([]byte(theirs), &stored))
		require.NoError(t, yaml.Unmarshal([]byte(ours), &own))
		assert.Equal(t, want, stored.lacks(own, "Kind"), theirs)
	}
}
