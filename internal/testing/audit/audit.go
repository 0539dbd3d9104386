// Package audit checks the invariants on the objects of application web, one state after another.
// The end-to-end tests and the simulator share it.
package audit

import (
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// The invariants.
const (
	OneReplicaSet        = "the Deployment owns at most one ReplicaSet with pods"
	HeldDuringARelease   = "the Deployment is held during a release"
	WithdrawalsLast      = "a withdrawn claim stays withdrawn"
	PositionOnlyAdvances = "a release's position never goes back"
	CommitsLast          = "a committed release only goes forward"
	NoWriteUndoesANewer  = "no write undoes a newer one"
	BackendsExist        = "no route leads to a Service that has gone"
	BackendsHavePods     = "no revision loses its pods while a route leads to it"
	BackendsAreOneSided  = "no backend mixes the pods of two revisions"
	WeightHasCapacity    = "the canary's weight never outruns its ready pods"
	StableHasCapacity    = "the stable side's weight never outruns its ready pods"
)

// State is the application's objects at one moment. Any of them may be absent.
type State struct {
	Rollout     *v1alpha1.Rollout
	Routing     *v1alpha1.TrafficRouting
	Deployment  *workload.Workload
	ReplicaSets []*workload.ReplicaSet
	// Pods are needed only if the Rollout is Limited.
	Pods     []*workload.Pod
	Services map[string]*corev1.Service
	Route    *gatewayv1.HTTPRoute
	// Listed holds how many pods each Service lists, if that is known. A pod is ready a moment before it is listed.
	Listed map[string]int32
}

// Limited reports whether a Rollout's releases have no room for two full sides.
func Limited(rollout *v1alpha1.Rollout) bool {
	return rollout != nil && (rollout.Spec.Surge != nil || rollout.Spec.WorkloadRef.Kind == write.StatefulSet.Name)
}

// selected returns how many revisions a Service selects pods of, how many of those pods are ready, and how many of these a move is about to take.
func (s State) selected(service *corev1.Service) (revisions, ready, going int32) {
	selector := labels.SelectorFromSet(service.Spec.Selector)
	if !Limited(s.Rollout) {
		for _, rs := range s.ReplicaSets {
			if rs.Replicas > 0 && selector.Matches(labels.Set(rs.Template.LabelsWith(rs.Hash))) {
				revisions, ready = revisions+1, ready+rs.Available
			}
		}
		return revisions, ready, 0
	}
	seen, move := map[string]bool{}, ptr.Deref(s.Rollout.Status.Release, v1alpha1.Release{}).Move
	for _, pod := range s.Pods {
		if !selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		if !seen[pod.Hash()] && pod.Live() {
			seen[pod.Hash()], revisions = true, revisions+1
		}
		if pod.Ready {
			ready++
		}
		if pod.Ready && move != nil && workload.Moves(move, pod) {
			going++
		}
	}
	return revisions, ready, going
}

// Judge checks states in the order in which they came to be.
type Judge struct {
	// guarded is true where admission policies apply.
	guarded bool
	broken  map[string]bool

	// What earlier states have shown.
	rollout   types.UID
	position  []int64
	weight    *int32
	intent    string
	withdrawn v1alpha1.Claim
	// replicas and mostReplicas are the least and the greatest count that the Deployment has had.
	replicas, mostReplicas int32
	// best and worst are the most and the fewest ready pods that each side has had since the weight last changed. A write may rest on any moment in between.
	best, worst sides
	limited     bool
}

// NewJudge returns a judge for a namespace in which admission policies apply, or do not.
func NewJudge(guarded bool) *Judge {
	return &Judge{guarded: guarded, broken: map[string]bool{}, replicas: math.MaxInt32}
}

// Broken returns the invariants that any state so far has broken.
func (j *Judge) Broken() []string { return slices.Sorted(maps.Keys(j.broken)) }

// sides holds a number for the stable side and one for the canary.
type sides struct{ stable, canary int32 }

// carries reports whether ready pods carry a weight of the canary's, on each side. The stable side may lack a quarter
// of its pods. Where there are too few on both sides together, neither may have more than its share of the pods.
func (j *Judge) carries(weight int32, best, worst sides) (stable, canary bool) {
	needed := max(j.replicas*3/4, 1)
	stable = 100*best.stable >= (100-weight)*needed || (best.stable > 0 && (99-weight)*(best.stable+worst.canary) <= 100*best.stable)
	canary = 100*best.canary >= weight*j.replicas || (best.canary > 0 && worst.stable < j.mostReplicas && (weight-1)*(best.canary+worst.stable) <= 100*best.canary)
	// Where the room is limited, the canary takes over without its stragglers.
	canary = canary || (j.limited && weight == 100 && best.canary >= needed)
	// While a Deployment comes back from zero, or has no ready pod, no weight is right.
	nowhere := worst == sides{} || j.replicas == 0
	return stable || nowhere, canary || nowhere
}

func (j *Judge) holds(holds bool, invariant string) {
	if !holds {
		j.broken[invariant] = true
	}
}

// Check judges the next state.
func (j *Judge) Check(s State) {
	if routing := s.Routing; routing != nil {
		for _, claim := range routing.Spec.Claims {
			// The first pods' claim must not come back either, once their successors' has been withdrawn.
			ended := claim.Release == j.withdrawn.Release && (j.withdrawn.Restarted || !claim.Restarted)
			j.holds(claim.State == v1alpha1.ClaimWithdrawn || !ended, WithdrawalsLast)
			if claim.State == v1alpha1.ClaimWithdrawn {
				j.withdrawn = claim
			}
		}
	}
	d := s.Deployment
	if d == nil {
		return
	}
	var owned int
	for _, rs := range s.ReplicaSets {
		if workload.Owner(rs) == d.UID && rs.Replicas > 0 {
			owned++
		}
	}
	j.replicas, j.mostReplicas = min(j.replicas, d.Replicas), max(j.mostReplicas, d.Replicas)

	if rollout := s.Rollout; rollout != nil {
		j.limited = Limited(rollout)
		j.holds(owned <= 1, OneReplicaSet)
		if release := rollout.Status.Release; release != nil {
			j.checkPosition(rollout.UID, release)
			j.holds(d.Paused || !release.Active(), HeldDuringARelease)
		}
		j.checkPause(rollout.Status, s.Listed)
		j.checkRoute(s)
	}
}

func (j *Judge) checkPosition(rollout types.UID, release *v1alpha1.Release) {
	count := map[bool]int64{true: 1}
	position := []int64{release.Number, count[!release.Active()], count[release.Unwind != nil], count[release.Committed], int64(release.Step)}
	j.holds(rollout != j.rollout || slices.Compare(position, j.position) >= 0, PositionOnlyAdvances)
	j.holds(!release.Committed || release.Unwind == nil, CommitsLast)
	j.rollout, j.position = rollout, position
}

// checkPause holds a weight that a release rests at against the pods that it counts.
func (j *Judge) checkPause(status v1alpha1.RolloutStatus, listed map[string]int32) {
	if status.Phase != v1alpha1.PhasePaused || !status.Release.Active() || status.Confirmation == nil || status.Confirmation.Result != v1alpha1.ResultConfirmed || status.RequestedWeight == 0 {
		return
	}
	ready := sides{status.Pods.StableReady, status.Pods.CanaryReady}
	reachable := ready
	if listed != nil {
		reachable = sides{min(ready.stable, listed["web"]), min(ready.canary, listed["web-canary"])}
	}
	if j.limited {
		// Neither side has a pod to spare, so the weight is behind for a moment whenever a further one gets ready.
		reachable = sides{min(reachable.stable, j.worst.stable), min(reachable.canary, j.worst.canary)}
	}
	stable, canary := j.carries(status.ConfirmedWeight, ready, reachable)
	j.holds(stable, StableHasCapacity)
	j.holds(canary, WeightHasCapacity)
}

// checkIntent compares the generations that two edits by one TrafficRouting were written for.
func (j *Judge) checkIntent(intent string) {
	generation := func(intent string) int64 {
		number, _ := strconv.ParseInt(path.Base(intent), 10, 64)
		return number
	}
	j.holds(path.Dir(intent) != path.Dir(j.intent) || generation(intent) >= generation(j.intent), NoWriteUndoesANewer)
	j.intent = intent
}

func (j *Judge) checkRoute(s State) {
	stored := s.Route
	if stored == nil {
		return
	}
	edit, edited := (&route.Route{ObjectMeta: stored.ObjectMeta}).EditBy("web")
	sameIntent := edited && edit.Intent == j.intent
	if edited {
		j.checkIntent(edit.Intent)
	}
	var total, canary int32
	var ready, staying sides
	backends := stored.Spec.Rules[0].BackendRefs
	for _, backend := range backends {
		total += ptr.Deref(backend.Weight, 1)
	}
	for _, backend := range backends {
		service, weight := s.Services[string(backend.Name)], ptr.Deref(backend.Weight, 1)
		j.holds(service != nil || backend.Name != "web-canary", BackendsExist)
		if service == nil || !strings.HasPrefix(service.Name, "web") {
			continue
		}
		selected, available, going := s.selected(service)
		if backend.Name == "web-canary" {
			canary, ready.canary, staying.canary = 100*weight/total, available, available-going
		} else {
			ready.stable, staying.stable = available, available-going
		}
		// A side whose pods are counted one by one has none for a moment after an eviction.
		j.holds(weight == 0 || workload.HashIn(service.Spec.Selector) == "" || selected > 0 || j.replicas == 0 || j.limited, BackendsHavePods)
		j.holds(weight == 0 || selected <= 1 || !j.guarded || len(backends) == 1, BackendsAreOneSided)
	}
	// Another writer has taken the canary out of the route. The repair gives it back the weight that it had, which is no gain.
	if overwritten := sameIntent && len(backends) == 1 && canary == 0 && ptr.Deref(j.weight, 0) > 0; !overwritten {
		j.checkWeight(canary, ready, staying)
	}
}

// checkWeight holds each change of the weight against the ready pods of the side that gains by it.
func (j *Judge) checkWeight(weight int32, ready, staying sides) {
	j.best = sides{max(j.best.stable, ready.stable), max(j.best.canary, ready.canary)}
	j.worst = sides{min(j.worst.stable, staying.stable), min(j.worst.canary, staying.canary)}
	if j.weight != nil && *j.weight == weight {
		return
	}
	if j.weight != nil {
		stable, canary := j.carries(weight, j.best, j.worst)
		j.holds(stable || weight > *j.weight, StableHasCapacity)
		j.holds(canary || weight < *j.weight, WeightHasCapacity)
	}
	j.weight, j.best, j.worst = &weight, ready, staying
}
