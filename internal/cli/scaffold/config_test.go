package scaffold

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
)

func TestAProposalListsOnlyTheConfigMapsThatCanBeVersioned(t *testing.T) {
	template := workload.Template{ConfigUses: map[v1alpha1.ConfigRef]workload.ConfigUse{{Kind: v1alpha1.KindSecret, Name: "db"}: workload.Required}}
	for _, name := range []string{"web", "web-production", "web-6t4hf8mc2b", "web-0a1b2c3d4e", "kube-root-ca.crt", strings.Repeat("x", 231)} {
		template.ConfigUses[v1alpha1.ConfigRef{Kind: v1alpha1.KindConfigMap, Name: name}] = workload.Required
	}
	var supported, unsupported Proposal
	supported.AddConfig(template, true)
	assert.Equal(t, v1alpha1.Config{ConfigMaps: []v1alpha1.ConfigName{"web", "web-production"}}, supported.Rollout.Spec.Config)
	assert.Len(t, supported.Notes, 5, "one on the list, and one on each ConfigMap that is left out")

	unsupported.AddConfig(template, false)
	assert.Empty(t, unsupported.Rollout.Spec.Config)
	assert.Contains(t, fmt.Sprint(unsupported.Notes), "An edit of ConfigMap web, ConfigMap web-production will reach the stable pods at once")
}
