package sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func TestWithoutAProbeTheReleaseSettlesAndSaysWhy(t *testing.T) {
	var rules string
	for i := range 14 {
		rules += ruleFor(fmt.Sprint("/p", i)) + ", "
	}
	for _, c := range []struct {
		reason, saying, confirm string
		prepare                 func(*scenario)
	}{
		{"InstancesUnknown", "name them in a GatewayProxy", "", func(s *scenario) { s.Delete(write.GatewayProxy, "edge") }},
		{"ProbeDisabled", "confirm.evidence is Settle", "evidence: Settle", func(*scenario) {}},
		{"NoRoomForProbe", "HTTPRoute web has no room", "", func(s *scenario) { s.Apply(strings.Replace(routeManifest, "rules: [", "rules: ["+rules, 1)) }},
	} {
		t.Run(c.reason, func(t *testing.T) {
			play(t, Config{}, func(s *scenario) {
				s.acceptRoutes()
				c.prepare(s)
				before := s.userObjects()
				s.adopt(halfway + ", confirm: {settle: 1h, " + c.confirm + "}")
				s.release("web:v2")
				status := s.awaitPhase(v1alpha1.PhaseProgressing, "waiting 1h for the change to take effect. Nothing was verified")
				assert.Equal(s.t, "False/"+c.reason, condition(status, v1alpha1.ConditionVerified))
				assert.Equal(s.t, v1alpha1.EvidenceSettle, status.Confirmation.Evidence)
				assert.Contains(s.t, status.Confirmation.Message, c.saying)
				s.consistently("the release is connecting", func() bool { return s.Status().Release.Stage == v1alpha1.StageConnecting })

				s.editRollout("confirm: {settle: 30s}")
				s.awaitPause(2)
				s.assertShare("web:v2", 50)
				s.awaitEvent("WeightUnverified: 50% to web-v2: Nothing was verified")
				s.abort()
				s.awaitAborted()
				assert.Equal(s.t, before, s.userObjects())
			})
		})
	}
}

// acceptRoutes stands in for the gateway's controller, which accepts each generation of the route in its status.
func (s *scenario) acceptRoutes() {
	accept := func() {
		must(s.api.patch(kubernetes, write.HTTPRoute, app, parse(fmt.Sprintf(`{status: {parents: [{
			parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}, controllerName: example.com/gateway,
			conditions: [{type: Accepted, status: "True", reason: Accepted, observedGeneration: %d}]}]}}`, s.route.Generation))))
	}
	s.watch(func(changed change) {
		if changed.object().kind == write.HTTPRoute {
			s.after(s.upTo(controllerLag), accept)
		}
	})
}
