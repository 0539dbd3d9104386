package e2e

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sim"
)

// trace holds, for each thing that a user can watch, the values that it has had in turn.
type trace map[string][]string

func (t trace) add(s audit.State) {
	note := func(what, format string, args ...any) {
		if value := fmt.Sprintf(format, args...); len(t[what]) == 0 || t[what][len(t[what])-1] != value {
			t[what] = append(t[what], value)
		}
	}
	if s.Rollout == nil || s.Rollout.Status.Release == nil {
		return
	}
	release, revisions := s.Rollout.Status.Release, map[string]string{}
	note("stage", "%s of step %d of release %d", release.Stage, release.Step, release.Number)
	note("paused", "%t", s.Deployment.Paused)
	for _, rs := range s.ReplicaSets {
		revisions[rs.Hash] = rs.Annotations[v1alpha1.AnnotationRevision]
		note("ReplicaSet of "+revisions[rs.Hash], "%d pods for a %s", rs.Replicas, metav1.GetControllerOf(rs).Kind)
	}
	note("pin", "%s", revisions[s.Services["web"].Spec.Selector[workload.HashLabel]])
	note("canary Service", "%t", s.Services["web-canary"] != nil)
	var weights []int32
	for _, backend := range s.Route.Spec.Rules[0].BackendRefs {
		weights = append(weights, ptr.Deref(backend.Weight, 1))
	}
	note("weights", "%v", weights)
}

// A move is something that a user does, in both clusters, and the status that they then wait for.
type move struct {
	real      func(*world)
	simulated func(*sim.Cluster)
	until     func(v1alpha1.RolloutStatus) bool
}

func TestTheSimulatorAgreesWithTheRealCluster(t *testing.T) {
	t.Parallel()
	const steps = "{weight: 25}, {pause: {}}, {weight: 50}"
	at := func(phase v1alpha1.Phase, revision string) func(v1alpha1.RolloutStatus) bool {
		return func(s v1alpha1.RolloutStatus) bool {
			return s.Phase == phase && s.Release != nil && s.Release.To.Revision == revision && len(s.Draining) == 0
		}
	}
	start := func(version string) move {
		image := "web:" + version
		return move{func(w *world) { w.setImage(image) }, func(c *sim.Cluster) { _ = c.SetImage(image) }, at(v1alpha1.PhasePaused, "web-"+version)}
	}
	promote := func(revision string) move {
		return move{func(w *world) { w.sluice("promote", "web") }, (*sim.Cluster).Promote, at(v1alpha1.PhaseHealthy, revision)}
	}
	abort := move{func(w *world) { w.sluice("abort", "web") }, func(c *sim.Cluster) { c.Request("{abort: true}") }, at(v1alpha1.PhaseAborted, "web-v2")}
	scaleUp := move{
		func(w *world) { w.scale(5) }, func(c *sim.Cluster) { _ = c.Patch(write.Deployment, "web", "{spec: {replicas: 5}}") },
		func(s v1alpha1.RolloutStatus) bool {
			return s.Pods.StableReady == 5 && s.Pods.CanaryReady == 2 && s.ConfirmedWeight == 25 && s.Release.Carried == nil
		},
	}
	for name, c := range map[string]struct {
		hold     string
		policies sim.Policies
		moves    []move
		// racy is what depends on whether new pods or a new weight come first.
		racy string
	}{
		"an abort, and a release that is scaled up": {"on-change", sim.OnChange, []move{start("v2"), abort, start("v3"), scaleUp, promote("web-v3")}, "weights"},
		"a release that is superseded":              {"always", sim.Always, []move{start("v2"), start("v3"), promote("web-v3")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulated, model := trace{}, sim.New(sim.Config{Policies: c.policies, Proxies: 1})
			defer model.Close()
			model.OnChange = simulated.add
			model.CreateRollout("{confirm: {drain: 300ms}, steps: [" + steps + "]}")
			model.Settle()
			w := adopted(t, setup{hold: c.hold, steps: steps})
			for _, next := range c.moves {
				next.simulated(model)
				require.True(t, model.Await(time.Minute, func() bool { return next.until(model.Status()) }), model.Status().Message)
				next.real(w)
				w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
					assert.True(t, next.until(status), status.Message)
				})
			}
			model.Settle()
			assert.Empty(t, model.Violations())
			delete(simulated, c.racy)
			w.eventually(func(collect *assert.CollectT) {
				observed := trace{}
				w.recording.replay(math.MaxUint64, func(s state) { observed.add(s.decode(t)) })
				delete(observed, c.racy)
				assert.Equal(collect, observed, simulated)
			})
		})
	}
}
