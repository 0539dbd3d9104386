package releasepolicy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
)

func selecting(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: labels.Set{key: value}}
}

func TestWhichRolloutsAPolicyCovers(t *testing.T) {
	mistyped := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: "in", Values: []string{"staging"}}}}
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Labels: labels.Set{"team": "shop"}}}
	for name, c := range map[string]struct {
		namespaces, rollouts *metav1.LabelSelector
		covers               bool
	}{
		"no selector":         {nil, nil, true},
		"empty selectors":     {&metav1.LabelSelector{}, &metav1.LabelSelector{}, true},
		"both match":          {selecting("tier", "production"), selecting("team", "shop"), true},
		"another namespace":   {selecting("tier", "staging"), selecting("team", "shop"), false},
		"another team":        {selecting("tier", "production"), selecting("team", "search"), false},
		"a mistyped selector": {mistyped, nil, true},
	} {
		policy := named(name, v1alpha1.ReleasePolicySpec{NamespaceSelector: c.namespaces, Selector: c.rollouts})
		assert.Equal(t, c.covers, len(Covering([]*v1alpha1.ReleasePolicy{policy}, rollout, labels.Set{"tier": "production"})) == 1, name)
	}
}

func TestAZoneThatDoesNotExistBlocksReleasesAndIsNamed(t *testing.T) {
	for _, zone := range []string{"Europe/Berln", "Local", "+01:00", "../etc/passwd"} {
		problem := Problem([]*v1alpha1.ReleasePolicy{named("office", v1alpha1.ReleasePolicySpec{Windows: window("09:00", "16:00", zone)})})
		require.NotNil(t, problem, zone)
		assert.Equal(t, ReasonInvalid, problem.Reason)
		assert.Contains(t, problem.Message, "ReleasePolicy office allows no release to start until its spec.windows[0].zone is corrected")
	}
}

func TestPoliciesMayGiveDifferentDefaultsButNotTheSame(t *testing.T) {
	steps := []v1alpha1.Step{{Weight: new(int32(10))}}
	gives := func(name string, defaults v1alpha1.Defaults) *v1alpha1.ReleasePolicy {
		return named(name, v1alpha1.ReleasePolicySpec{Defaults: defaults})
	}
	policies := []*v1alpha1.ReleasePolicy{gives("none", v1alpha1.Defaults{})}
	defaults, problem := Defaults(policies)
	assert.Nil(t, defaults)
	assert.Nil(t, problem)

	policies = append(policies, gives("platform", v1alpha1.Defaults{Confirm: v1alpha1.Confirm{Drain: "5s"}}), gives("team", v1alpha1.Defaults{Steps: steps}))
	defaults, problem = Defaults(policies)
	assert.Equal(t, &v1alpha1.Defaults{Steps: steps, Confirm: v1alpha1.Confirm{Drain: "5s"}}, defaults)
	assert.Nil(t, problem)

	defaults, problem = Defaults(append(policies, gives("other", v1alpha1.Defaults{Steps: steps})))
	assert.Nil(t, defaults)
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "The ReleasePolicies team and other both cover this Rollout and both give spec.defaults.steps")
}
