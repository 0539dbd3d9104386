package releasepolicy

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func waiting(name, team string, minute time.Duration) *v1alpha1.Rollout {
	since := metav1.NewMicroTime(noon.Add(minute * time.Minute))
	return &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Labels: labels.Set{"team": team}},
		Status:     v1alpha1.RolloutStatus{Waiting: &v1alpha1.Waiting{Since: since, QueuedAt: &since}},
	}
}

func queueOf(rollouts []*v1alpha1.Rollout, policies ...*v1alpha1.ReleasePolicy) *Queue {
	return &Queue{Policies: policies, Rollouts: rollouts, Manages: func(string) bool { return true }}
}

// admit stores what the queue decides, and returns the Rollouts that may start.
func admit(q *Queue) (names []string) {
	for _, changed := range q.Decide(noon) {
		q.Policies[slices.IndexFunc(q.Policies, func(p *v1alpha1.ReleasePolicy) bool { return p.Name == changed.Name })] = changed
	}
	for _, rollout := range q.Rollouts {
		if !slices.ContainsFunc(Covering(q.Policies, rollout, nil), func(p *v1alpha1.ReleasePolicy) bool { return !Admits(p, rollout) }) {
			names = append(names, rollout.Name)
		}
	}
	return names
}

func TestAPlaceGoesToTheFirstToComeAndIsKeptUntilItsReleaseEnds(t *testing.T) {
	a, b, c := waiting("a", "", 3), waiting("b", "", 1), waiting("c", "", 2)
	q := queueOf([]*v1alpha1.Rollout{a, b, c}, named("cap", v1alpha1.ReleasePolicySpec{MaxConcurrent: 1}))
	assert.Equal(t, []string{"b"}, admit(q))
	assert.Empty(t, q.Decide(noon), "nothing is written twice")

	b.Status = v1alpha1.RolloutStatus{Release: &v1alpha1.Release{Stage: v1alpha1.StageShifting}}
	assert.Empty(t, admit(q))
	// Its next release goes to the back.
	b.Status = waiting("b", "", 4).Status
	assert.Equal(t, []string{"c"}, admit(q))
	// A Rollout that is deleted gives its place up.
	q.Rollouts = []*v1alpha1.Rollout{a, b}
	assert.Equal(t, []string{"a"}, admit(q))
}

func TestAReleaseThatNeededNoPlaceCountsAgainstTheCap(t *testing.T) {
	undo := waiting("undo", "", 0)
	undo.Status = v1alpha1.RolloutStatus{Release: &v1alpha1.Release{Stage: v1alpha1.StageShifting}}
	q := queueOf([]*v1alpha1.Rollout{undo, waiting("a", "", 1), waiting("b", "", 2)}, named("cap", v1alpha1.ReleasePolicySpec{MaxConcurrent: 2}))
	assert.Equal(t, []string{"a"}, admit(q))
}

func TestARolloutThatWaitsUnderOneCapTakesNoPlaceUnderAnother(t *testing.T) {
	q := queueOf([]*v1alpha1.Rollout{waiting("a", "shop", 1), waiting("b", "shop", 2), waiting("c", "search", 3), waiting("d", "search", 4)},
		named("all", v1alpha1.ReleasePolicySpec{MaxConcurrent: 2}), named("shop", v1alpha1.ReleasePolicySpec{MaxConcurrent: 1, Selector: selecting("team", "shop")}))
	assert.Equal(t, []string{"a", "c"}, admit(q))
}

func TestThePlacesOfAnotherInstallAreLeftAlone(t *testing.T) {
	policy := named("cap", v1alpha1.ReleasePolicySpec{MaxConcurrent: 1})
	policy.Status.Admitted = []v1alpha1.Admission{{Namespace: "other", Name: "x", UID: "x"}}
	q := queueOf([]*v1alpha1.Rollout{waiting("a", "", 1)}, policy)
	q.Manages = func(namespace string) bool { return namespace == "shop" }
	assert.Empty(t, admit(q))
}
