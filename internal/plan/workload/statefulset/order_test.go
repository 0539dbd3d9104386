package statefulset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// driverOf returns a driver for a StatefulSet on hold whose ordinals start at 8. Each word is a pod: "stable" or
// "canary", which may end in "-unready" or "-deleted", or else "missing".
func driverOf(pods string) *Driver {
	set := &workload.Workload{ObjectMeta: metav1.ObjectMeta{Name: "db", UID: "uid"}, Kind: write.StatefulSet, Paused: true}
	set.Stateful = workload.Stateful{Start: 8, Partition: workload.HeldPartition, KeepsHistory: true}
	d := &Driver{UID: set.UID, Set: set}
	for word := range strings.FieldsSeq(pods) {
		hash, state, _ := strings.Cut(word, "-")
		pod := &workload.Pod{Ready: state == "", ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("db-", 8+set.Replicas), Labels: map[string]string{workload.RevisionLabel: hash}, OwnerReferences: write.StatefulSet.Controller(set),
		}}
		if state == "deleted" {
			pod.DeletionTimestamp = &metav1.Time{}
		}
		if set.Replicas++; hash != "missing" {
			d.Pods = append(d.Pods, pod)
		}
	}
	return d
}

func TestOnePodGoesAtATime(t *testing.T) {
	for _, c := range []struct{ pods, from, want string }{
		{"stable stable stable", "stable", "db-10"},
		{"stable stable canary", "stable", "db-9"},
		{"stable canary canary", "canary", "db-9"},
		{"stable stable canary-unready", "stable", "pod db-10 is not available"},
		{"stable-unready stable stable", "stable", "pod db-8 is not available"},
		{"stable stable stable-deleted", "stable", "pod db-10 is shutting down"},
		{"stable stable missing", "stable", "pod db-10 has not been created; `kubectl describe statefulset/db` may say why"},
		{"stable canary canary-unready", "canary", "db-10"},
		{"stable-unready canary-unready missing", "canary", "db-9"},
		{"missing canary-unready canary", "canary", "pod db-8 has not been created; `kubectl describe statefulset/db` may say why"},
		{"stable-unready stable-unready", "stable", "db-8"},
	} {
		d, now := driverOf(c.pods), time.Unix(0, 0)
		sets := d.PodSets(&v1alpha1.RevisionRef{PodTemplateHash: "stable"}, now)
		pods, got := d.NextToGo(list.Find(sets, func(set *workload.PodSet) bool { return set.Hash == c.from }), now)
		for _, pod := range pods {
			got += pod.Name
		}
		assert.Equal(t, c.want, got, "%s, from %s", c.pods, c.from)
	}
}

func TestAStatefulSetThatCannotBeReleasedSaysWhy(t *testing.T) {
	assert.Nil(t, driverOf("stable").Problem())
	for field, edit := range map[string]func(*workload.Workload){
		"spec.updateStrategy.type OnDelete":             func(w *workload.Workload) { w.Stateful.OnDelete = true },
		"spec.revisionHistoryLimit 0":                   func(w *workload.Workload) { w.Stateful.KeepsHistory = false },
		"spec.updateStrategy.rollingUpdate.partition 2": func(w *workload.Workload) { w.Stateful.Partition, w.Paused = 2, false },
	} {
		d := driverOf("stable")
		edit(d.Set)
		assert.Contains(t, fmt.Sprint(d.Problem()), "StatefulSet db has "+field)
	}
}
