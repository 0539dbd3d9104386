package e2e

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// The invariants.
const (
	oneReplicaSet       = "the Deployment owns at most one ReplicaSet with pods"
	heldDuringARelease  = "the Deployment is held during a release"
	withdrawalsLast     = "a withdrawn claim stays withdrawn"
	cursorOnlyAdvances  = "the cursor never goes back"
	commitsLast         = "a committed release only goes forward"
	noWriteUndoesANewer = "no write undoes a newer one"
	backendsExist       = "no route leads to a Service that has gone"
	backendsHavePods    = "no revision loses its pods while a route leads to it"
	backendsAreOneSided = "no backend mixes the pods of two revisions"
	weightHasCapacity   = "the canary's weight never outruns its ready pods"
	stableHasCapacity   = "the stable side's weight never outruns its ready pods"
)

// state is a namespace's objects at one moment, by kind and name.
type state map[string]map[string]any

// judge checks the design's invariants on one state of application web after another. Any object may be absent.
type judge struct {
	*testing.T
	// guarded is true where admission policies apply.
	guarded bool
	broken  map[string]bool

	// What earlier states have shown.
	rollout   types.UID
	cursor    []int64
	weight    *int32
	intent    string
	withdrawn string
	// replicas and mostReplicas are the least and the greatest count that the Deployment has had.
	replicas, mostReplicas int32
	// best and worst are the most and the fewest ready pods that each side has had since the weight last changed. A write may rest on any moment in between.
	best, worst sides
}

// sides holds a number for the stable side and one for the canary.
type sides struct{ stable, canary int32 }

// carries reports whether ready pods carry a weight of the canary's, on each side. The stable side may lack a quarter
// of its pods. Where there are too few on both sides together, neither may have more than its share of the pods.
func (j *judge) carries(weight int32, best, worst sides) (stable, canary bool) {
	needed := max(j.replicas*3/4, 1)
	stable = 100*best.stable >= (100-weight)*needed || (best.stable > 0 && (99-weight)*(best.stable+worst.canary) <= 100*best.stable)
	canary = 100*best.canary >= weight*j.replicas || (best.canary > 0 && worst.stable < j.mostReplicas && (weight-1)*(best.canary+worst.stable) <= 100*best.canary)
	// While a Deployment comes back from zero, or has no ready pod, no weight is right.
	nowhere := worst == sides{} || j.replicas == 0
	return stable || nowhere, canary || nowhere
}

func decoded[T any](j *judge, s state, key string) *T {
	if s[key] == nil {
		return nil
	}
	object, err := kube.Decode[T](s[key])
	require.NoError(j, err)
	return object
}

func (j *judge) holds(holds bool, invariant string) {
	if !holds {
		j.broken[invariant] = true
	}
}

func (j *judge) check(s state) {
	if routing := decoded[v1alpha1.TrafficRouting](j, s, "TrafficRouting/web"); routing != nil {
		for _, claim := range routing.Spec.Claims {
			j.holds(claim.State == v1alpha1.ClaimWithdrawn || claim.Release != j.withdrawn, withdrawalsLast)
			if claim.State == v1alpha1.ClaimWithdrawn {
				j.withdrawn = claim.Release
			}
		}
	}
	if s["Deployment/web"] == nil {
		return
	}
	d, err := workload.DecodeDeployment(s["Deployment/web"])
	require.NoError(j, err)
	var owned int
	sets := map[string]*workload.ReplicaSet{}
	for key, object := range s {
		if strings.HasPrefix(key, "ReplicaSet/web-") {
			rs, err := workload.DecodeReplicaSet(object)
			require.NoError(j, err)
			if sets[rs.Hash] = rs; workload.Owner(rs) == d.UID && rs.Replicas > 0 {
				owned++
			}
		}
	}
	j.replicas, j.mostReplicas = min(j.replicas, d.Replicas), max(j.mostReplicas, d.Replicas)

	if rollout := decoded[v1alpha1.Rollout](j, s, "Rollout/web"); rollout != nil {
		j.holds(owned <= 1, oneReplicaSet)
		if release := rollout.Status.Release; release != nil {
			j.checkCursor(rollout.UID, release)
			j.holds(d.Paused || !release.Active(), heldDuringARelease)
		}
		j.checkPause(rollout.Status)
		j.checkRoute(s, sets)
	}
}

func (j *judge) checkCursor(rollout types.UID, release *v1alpha1.Release) {
	count := map[bool]int64{true: 1}
	cursor := []int64{release.Number, count[!release.Active()], count[release.Unwind != nil], count[release.Committed], int64(release.Step)}
	j.holds(rollout != j.rollout || slices.Compare(cursor, j.cursor) >= 0, cursorOnlyAdvances)
	j.holds(!release.Committed || release.Unwind == nil, commitsLast)
	j.rollout, j.cursor = rollout, cursor
}

// checkPause holds a weight that a release rests at against the pods that it counts.
func (j *judge) checkPause(status v1alpha1.RolloutStatus) {
	if status.Phase != v1alpha1.PhasePaused || status.Confirmation == nil || status.Confirmation.Result != v1alpha1.ResultConfirmed || status.RequestedWeight == 0 {
		return
	}
	ready := sides{status.Pods.StableReady, status.Pods.CanaryReady}
	stable, canary := j.carries(status.ConfirmedWeight, ready, ready)
	j.holds(stable, stableHasCapacity)
	j.holds(canary, weightHasCapacity)
}

// checkIntent compares the generations that two edits by one TrafficRouting were written for.
func (j *judge) checkIntent(intent string) {
	generation := func(intent string) int64 {
		number, _ := strconv.ParseInt(path.Base(intent), 10, 64)
		return number
	}
	j.holds(path.Dir(intent) != path.Dir(j.intent) || generation(intent) >= generation(j.intent), noWriteUndoesANewer)
	j.intent = intent
}

func (j *judge) checkRoute(s state, sets map[string]*workload.ReplicaSet) {
	stored := decoded[gatewayv1.HTTPRoute](j, s, "HTTPRoute/web")
	if stored == nil {
		return
	}
	if edit, edited := (&route.Route{ObjectMeta: stored.ObjectMeta}).EditBy("web"); edited {
		j.checkIntent(edit.Intent)
	}
	var total, canary int32
	var ready sides
	backends := stored.Spec.Rules[0].BackendRefs
	for _, backend := range backends {
		total += ptr.Deref(backend.Weight, 1)
	}
	for _, backend := range backends {
		service, weight := decoded[corev1.Service](j, s, "Service/"+string(backend.Name)), ptr.Deref(backend.Weight, 1)
		j.holds(service != nil || backend.Name != "web-canary", backendsExist)
		if service == nil || !strings.HasPrefix(service.Name, "web") {
			continue
		}
		var selected, available int32
		for _, rs := range sets {
			if rs.Replicas > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(rs.Template.LabelsWith(rs.Hash))) {
				selected, available = selected+1, available+rs.Available
			}
		}
		if backend.Name == "web-canary" {
			canary, ready.canary = 100*weight/total, available
		} else {
			ready.stable = available
		}
		_, pinned := service.Spec.Selector[workload.HashLabel]
		j.holds(weight == 0 || !pinned || selected > 0 || j.replicas == 0, backendsHavePods)
		j.holds(weight == 0 || selected <= 1 || !j.guarded || len(backends) == 1, backendsAreOneSided)
	}
	j.checkWeight(canary, ready)
}

// checkWeight holds each change of the weight against the ready pods of the side that gains by it.
func (j *judge) checkWeight(weight int32, ready sides) {
	j.best = sides{max(j.best.stable, ready.stable), max(j.best.canary, ready.canary)}
	j.worst = sides{min(j.worst.stable, ready.stable), min(j.worst.canary, ready.canary)}
	if j.weight != nil && *j.weight == weight {
		return
	}
	if j.weight != nil {
		stable, canary := j.carries(weight, j.best, j.worst)
		j.holds(stable || weight > *j.weight, stableHasCapacity)
		j.holds(canary || weight < *j.weight, weightHasCapacity)
	}
	j.weight, j.best, j.worst = &weight, ready, ready
}
