package sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

func TestADeploymentUnpausedMidReleaseIsUnpinnedAndAdoptedAgain(t *testing.T) {
	play(t, Config{Policies: NoPolicies, PreStop: graceful.PreStop}, func(s *scenario) {
		before := s.userObjects()
		s.adopt(halfway)
		assert.False(s.t, s.Status().Hold.Enforced)
		assert.Contains(s.t, strings.Join(s.Status().Warnings, ""), "No admission policy enforces the hold")
		s.release("web:v2")
		s.awaitPause(2)

		// The Deployment rolls its template by itself, and its new pods take a while to start.
		s.Excuse(audit.HeldDuringARelease, audit.OneReplicaSet, audit.BackendsAreOneSided)
		s.GateReadiness = true
		s.watch(func(change) { s.assertEveryBackendAnswers() })
		s.patch(write.Deployment, "{spec: {paused: null}}")
		s.awaitStalled("HoldBypassed", "Deployment web was unpaused")
		s.Run(quiet)
		assert.NotContains(s.t, s.Service(app).Spec.Selector, workload.HashLabel, "the pin has gone before the stable pods do")
		s.GateReadiness = false
		s.setReady(true, s.podsOf("web:v2")...)

		s.awaitStable("web-v2")
		assert.Equal(s.t, before, s.userObjects())
		assert.Len(s.t, s.podsOf(""), 4)
		assert.Equal(s.t, 1, s.owners()["Deployment"])

		s.release("web:v3")
		s.awaitPause(2)
		s.assertShare("web:v3", 50)
	})
}

func TestPointingARolloutAtAnotherDeploymentHandsTheFirstBack(t *testing.T) {
	play(t, Config{Policies: Always, Replicas: 1}, func(s *scenario) {
		s.Apply(strings.ReplaceAll(fmt.Sprintf(deploymentManifest, 1), "web", "api"))
		s.adopt("traffic: null")

		s.editRollout("workloadRef: {name: api}")
		s.awaitStable("api-v1")
		assert.Empty(s.t, s.Workload().AdoptedBy())
		assert.False(s.t, s.Workload().Paused)
	})
}
