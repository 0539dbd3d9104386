package e2e

import (
	"cmp"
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
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/traffic/route"
	"sluice.dev/sluice/internal/workload"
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
	weightHasCapacity   = "no weight outruns ready capacity"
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
	replicas  int32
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
	j.replicas = min(cmp.Or(j.replicas, d.Replicas), d.Replicas)

	if rollout := decoded[v1alpha1.Rollout](j, s, "Rollout/web"); rollout != nil {
		j.holds(owned <= 1, oneReplicaSet)
		if release := rollout.Status.Release; release != nil {
			j.checkCursor(rollout.UID, release)
			j.holds(d.Paused || !release.Active(), heldDuringARelease)
		}
		j.checkRoute(s, sets, d.Replicas)
	}
}

func (j *judge) checkCursor(rollout types.UID, release *v1alpha1.Release) {
	count := map[bool]int64{true: 1}
	cursor := []int64{release.Number, count[!release.Active()], count[release.Unwind != nil], count[release.Committed], int64(release.Step)}
	j.holds(rollout != j.rollout || slices.Compare(cursor, j.cursor) >= 0, cursorOnlyAdvances)
	j.holds(!release.Committed || release.Unwind == nil, commitsLast)
	j.rollout, j.cursor = rollout, cursor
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

func (j *judge) checkRoute(s state, sets map[string]*workload.ReplicaSet, replicas int32) {
	stored := decoded[gatewayv1.HTTPRoute](j, s, "HTTPRoute/web")
	if stored == nil {
		return
	}
	if edit, edited := (&route.Route{ObjectMeta: stored.ObjectMeta}).EditBy("web"); edited {
		j.checkIntent(edit.Intent)
	}
	var total, canary int32
	backends := stored.Spec.Rules[0].BackendRefs
	for _, backend := range backends {
		total += ptr.Deref(backend.Weight, 1)
	}
	for _, backend := range backends {
		service, weight := decoded[corev1.Service](j, s, "Service/"+string(backend.Name)), ptr.Deref(backend.Weight, 1)
		j.holds(service != nil || backend.Name != "web-canary", backendsExist)
		if service == nil || weight == 0 || !strings.HasPrefix(service.Name, "web") {
			continue
		}
		var selected int
		for _, rs := range sets {
			if rs.Replicas > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(rs.Template.LabelsWith(rs.Hash))) {
				selected++
			}
		}
		hash, pinned := service.Spec.Selector[workload.HashLabel]
		j.holds(!pinned || selected > 0 || replicas == 0, backendsHavePods)
		j.holds(selected <= 1 || !j.guarded || len(backends) == 1, backendsAreOneSided)
		if backend.Name == "web-canary" && sets[hash] != nil {
			canary = 100 * weight / total
			j.holds(canary <= ptr.Deref(j.weight, canary) || 100*sets[hash].Available >= canary*j.replicas, weightHasCapacity)
		}
	}
	j.weight = &canary
}
