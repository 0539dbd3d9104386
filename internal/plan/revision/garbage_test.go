package revision

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/proptest"
)

func templateOf(t require.TestingT, image any) workload.Template {
	template, err := workload.TemplateOf(write.Fields{"spec": write.Fields{"template": write.Fields{"image": fmt.Sprint(image)}}})
	require.NoError(t, err)
	return template
}

func ownedBy(uid types.UID) []metav1.OwnerReference {
	return write.Component.Controller(&metav1.ObjectMeta{UID: uid})
}

func TestGarbageIsTheOldestOfWhatNothingUses(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		limit := rapid.Int32Range(0, 12).Draw(t, "limit")
		s := Snapshot{Component: &v1alpha1.Component{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", UID: "c"}}}
		s.Component.Spec.RevisionHistoryLimit = &limit
		var counted, free []*Revision
		count := rapid.Int64Range(1, 15).Draw(t, "count")
		for number := int64(1); number <= count; number++ {
			name := Name("web", number)
			r := &Revision{Number: number, Template: templateOf(t, number), ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: name, UID: types.UID(name), OwnerReferences: ownedBy("c"),
			}}
			ref, rollout := v1alpha1.RevisionRef{Revision: name, PodTemplateHash: name}, &v1alpha1.Rollout{}
			s.Revisions, s.Consumers = append(s.Revisions, r), append(s.Consumers, rollout)
			role := rapid.SampledFrom([]string{"", "", "", "empty", "stable", "canary", "standby", "pods", "pinned", "foreign", "elsewhere"}).Draw(t, name)
			switch role {
			case "stable":
				rollout.Status.Stable = &ref
			case "canary":
				rollout.Status.Release = &v1alpha1.Release{To: ref}
			case "standby":
				rollout.Status.Standby = &v1alpha1.StandbyStatus{RevisionRef: ref}
			case "pods", "empty":
				rs := &workload.ReplicaSet{Hash: name, Template: r.Template, ObjectMeta: metav1.ObjectMeta{OwnerReferences: ownedBy(r.UID)}}
				if s.ReplicaSets = append(s.ReplicaSets, rs); role == "pods" {
					rs.Pods = 1
				}
			case "pinned":
				if s.Component.Spec.RevisionName == "" {
					s.Component.Spec.RevisionName = v1alpha1.ObjectName(name)
					continue
				}
				role = ""
			case "foreign":
				r.OwnerReferences = ownedBy("namesake")
				continue
			case "elsewhere":
				r.Namespace = "other"
				continue
			}
			if counted = append(counted, r); (role == "" || role == "empty") && number < count {
				free = append(free, r)
			}
		}
		s.Revisions = rapid.Permutation(s.Revisions).Draw(t, "order")

		garbage := s.Garbage(99)
		assert.True(t, slices.Equal(free[:min(len(garbage), len(free))], garbage), "only what nothing uses, and the oldest of that")
		assert.Equal(t, max(min(int(limit), len(counted)), len(counted)-len(free)), len(counted)-len(garbage), "down to the limit and no further")
		s.Revisions = slices.DeleteFunc(s.Revisions, func(r *Revision) bool { return slices.Contains(garbage, r) })
		assert.Empty(t, s.Garbage(99))
	})
}

func TestTheLimitIsTheComponentsThenTheRolloutsThenTheWorkers(t *testing.T) {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{UID: "r"}}
	s := Snapshot{
		Component: &v1alpha1.Component{}, Consumers: []*v1alpha1.Rollout{rollout},
		Workload: &workload.Workload{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.LabelRolloutUID: "r"}}},
	}
	assert.EqualValues(t, 10, s.limit(10))
	rollout.Spec.RevisionHistoryLimit = new(int32(5))
	assert.EqualValues(t, 5, s.limit(10))
	s.Component.Spec.RevisionHistoryLimit = new(int32(0))
	assert.EqualValues(t, 0, s.limit(10))
}
