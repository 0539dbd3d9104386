package statefulset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
)

// indexOf returns a pod's ordinal, counted from the StatefulSet's first as the partition is. It is -1 for a pod that the controller is about to remove.
func (d *Driver) indexOf(pod string) int32 {
	ordinal, err := strconv.ParseInt(pod[strings.LastIndex(pod, "-")+1:], 10, 32)
	if index := int32(ordinal) - d.Set.Stateful.Start; err == nil && 0 <= index && index < d.Set.Replicas {
		return index
	}
	return -1
}

// NextToGo implements workload.Driver. One pod goes at a time, and one that is ready only while every other is available.
//
// The stable side loses its highest ordinal first, as in a rolling update, and any other side its lowest. A pod that is
// broken comes before those, lowest first: under OrderedReady the controller creates no pod above one that is not ready.
func (d *Driver) NextToGo(set *workload.PodSet, now time.Time) (_ []*workload.Pod, blocked string) {
	next := d.first(set)
	if next == nil {
		return nil, ""
	}
	byIndex := map[int32]*workload.Pod{}
	for _, pod := range d.ownPods() {
		if pod.DeletionTimestamp != nil {
			return nil, fmt.Sprintf("pod %s is shutting down", pod.Name)
		}
		byIndex[d.indexOf(pod.Name)] = pod
	}
	for index := range d.Set.Replicas {
		switch other := byIndex[index]; {
		case other == next:
		case other == nil && (!broken(set, next) || index < d.indexOf(next.Name)):
			return nil, fmt.Sprintf("pod %s-%d has not been created; `kubectl describe %s` may say why", d.Set.Name, d.Set.Stateful.Start+index, d.Set.Ref().Argument())
		case other != nil && !broken(set, next) && (!other.Ready || now.Before(d.availableFrom(other))):
			return nil, fmt.Sprintf("pod %s is not available", other.Name)
		}
	}
	return []*workload.Pod{next}, ""
}

// first returns the pod that a set loses first, or nil.
func (d *Driver) first(set *workload.PodSet) *workload.Pod {
	pods := list.Filter(set.Pods, func(pod *workload.Pod) bool { return pod.DeletionTimestamp == nil && d.indexOf(pod.Name) >= 0 })
	if len(pods) == 0 {
		return nil
	}
	slices.SortFunc(pods, func(a, b *workload.Pod) int { return cmp.Compare(d.indexOf(a.Name), d.indexOf(b.Name)) })
	next := pods[0]
	if set.Manager == workload.ByWorkload {
		next = pods[len(pods)-1]
	}
	return cmp.Or(list.Find(pods, func(pod *workload.Pod) bool { return broken(set, pod) }), next)
}

// broken reports whether a pod is not worth waiting for. A stable pod that is merely not ready may be restarting, or catching up with its peers.
func broken(set *workload.PodSet, pod *workload.Pod) bool {
	return !pod.Ready && (set.Manager != workload.ByWorkload || pod.Trouble.Severity != workload.MayMend || set.Available == 0)
}
