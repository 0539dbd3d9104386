package state

import (
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
)

// Mode limits what a plan may do.
type Mode int

// The values of Mode.
const (
	// Everything is the normal mode.
	Everything Mode = iota
	// NoNewRelease does everything but start a release.
	NoNewRelease
	// SafetyOnly aborts, sizes and repairs, but starts nothing and moves no release on.
	SafetyOnly
	// TemporalDown is SafetyOnly while Temporal cannot be reached, which status then says.
	TemporalDown
	// TasksUndelivered is SafetyOnly while Temporal answers but hands out no tasks, which status then says.
	TasksUndelivered
)

// MayAdvance reports whether a release or an adoption may move on.
func (m Mode) MayAdvance() bool { return m < SafetyOnly }

// State is a snapshot at a moment, with the status that is being worked out for it.
type State struct {
	Snapshot
	Mode Mode
	Now  time.Time
	// Status starts as a copy of the stored one.
	Status v1alpha1.RolloutStatus

	// Workload and PodSets come from the driver. WorkloadUID stays the same after the workload has been deleted.
	Workload    *workload.Workload
	WorkloadUID types.UID
	PodSets     []*workload.PodSet
	// ForeignPods are those that are not the workload's.
	ForeignPods []*workload.Pod
	// listed counts each Service's ready endpoints by the hash of their pods.
	listed map[string]map[string]int32
	// inService holds each pair of a Service and a pod that is one of those endpoints.
	inService map[[2]string]bool
	// RoomFrom is set by a planner that lets one side of a release grow into room that the other has left. It is the other's hash.
	RoomFrom string
}

// New returns the state of a snapshot. It goes through the pods once, so that no question about them has to.
func New(snapshot Snapshot, mode Mode, now time.Time) *State {
	s := &State{
		Snapshot: snapshot, Mode: mode, Now: now.Truncate(time.Microsecond), Status: *snapshot.Rollout.Status.DeepCopy(),
		Workload: snapshot.Driver.Workload(), listed: map[string]map[string]int32{},
	}
	s.WorkloadUID, s.PodSets = Identity(s.Rollout, s.Workload).UID, s.Driver.PodSets(s.Status.Stable, s.Now)
	own := make(map[string]*workload.Pod, len(s.Pods))
	for _, set := range s.PodSets {
		for _, pod := range set.Pods {
			own[pod.Name] = pod
		}
	}
	s.ForeignPods = list.Filter(s.Pods, func(pod *workload.Pod) bool { return own[pod.Name] == nil })
	s.countEndpoints()
	return s
}

func (s *State) countEndpoints() {
	hashes := make(map[string]string, len(s.Pods))
	for _, pod := range slices.Concat(s.Pods, s.LiveCanaryPods) {
		hashes[pod.Name] = pod.Hash()
	}
	// A pod is in two slices of a Service that has two address families.
	s.inService = map[[2]string]bool{}
	for _, slice := range s.Slices {
		service := slice.Labels[discoveryv1.LabelServiceName]
		if s.listed[service] == nil {
			s.listed[service] = map[string]int32{}
		}
		for _, endpoint := range slice.Endpoints {
			if pod := endpoint.TargetRef; pod != nil && ptr.Deref(endpoint.Conditions.Ready, true) && !s.inService[[2]string{service, pod.Name}] {
				s.inService[[2]string{service, pod.Name}] = true
				s.listed[service][hashes[pod.Name]]++
			}
		}
	}
}

// Endpoints counts a Service's ready pods: those with a hash, and all others.
func (s *State) Endpoints(service, hash string) (matching, others int32) {
	for _, count := range s.listed[service] {
		others += count
	}
	matching = s.listed[service][hash]
	return matching, others - matching
}

// Lists reports whether a pod is a ready endpoint of a Service.
func (s *State) Lists(service string, pod *workload.Pod) bool {
	return s.inService[[2]string{service, pod.Name}]
}

// Limited reports whether the two sides of a release must share a limited number of pods.
func (s *State) Limited() bool {
	return s.Rollout.Spec.Surge != nil || s.Driver.Replacement() == workload.ReplacesPods || s.Shrunk()
}

// Shrunk reports whether the release under way has had its stable side give up pods.
func (s *State) Shrunk() bool { return s.At().Active() && s.Status.Release.Shrunk }

// PinLabel is the pod label that Services are pinned by now.
func (s *State) PinLabel() string {
	if s.At().Active() && s.Status.Release.PinLabel != "" {
		return s.Status.Release.PinLabel
	}
	return s.Driver.HashLabel()
}

// At is the position of the release, as Status has it.
func (s *State) At() v1alpha1.Position { return s.Status.Release.Position() }

// Reached reports whether a moment has come. Whoever asks must also list the moment among its deadlines.
func (s *State) Reached(moment time.Time) bool { return !s.Now.Before(moment) }

// WorkloadTitle names the workload for people, as in "Deployment web".
func (s *State) WorkloadTitle() string { return WorkloadOf(s.Rollout).String() }

// WorkloadGone reports whether the workload has been deleted, or replaced by another of its name.
func (s *State) WorkloadGone() bool {
	return s.Workload == nil || s.Workload.DeletionTimestamp != nil || s.Workload.UID != s.WorkloadUID
}

// Leaving reports whether the user has asked for the adopted workload back.
func (s *State) Leaving() bool {
	return s.Rollout.DeletionTimestamp != nil || WorkloadOf(s.Rollout) != WorkloadIn(s.Rollout.Spec)
}

// InControl is false until a revision is stable, and once the workload has gone or rolls by itself.
func (s *State) InControl() bool { return !s.WorkloadGone() && s.Status.Stable != nil }

// Intent is the fence that a release stamps on what it writes. It changes when the release changes course,
// which forces a write even where nothing else differs, and that write defeats any older one still on its way.
func (s *State) Intent() string {
	switch s.At().Course {
	case v1alpha1.AtRest:
		return ""
	case v1alpha1.Stepping:
		return s.Status.Release.ID + "/steps"
	case v1alpha1.Promoting:
		return s.Status.Release.ID + "/commit"
	default:
		return s.Status.Release.ID + "/unwind"
	}
}
