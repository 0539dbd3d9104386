package rollout

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

func TestATLSPolicyWhoseCopyWouldFailTheWholeRuleStalls(t *testing.T) {
	kind := profile.PolicyKinds[slices.IndexFunc(profile.PolicyKinds, func(k *profile.PolicyKind) bool { return k.At(k.Versions[0]).Name == "BackendTLSPolicy" })]
	const nginx, system = "gateway.nginx.org/nginx-gateway-controller", "wellKnownCACertificates: System"
	for _, c := range []struct {
		controller, targets, validation string
		stalls                          bool
	}{
		{nginx, "{name: web}", system, true},
		{nginx, "{name: web}, {name: web-canary}", system, false},
		{nginx, "{name: web}", "caCertificateRefs: [{name: ca}]", false},
		{profile.IstioController, "{name: web}", system, false},
	} {
		s := confirmedHalfway(t)
		s.Routes[0].Classes = []route.Class{{Profile: profile.Of(c.controller)}}
		s.BackendPolicies = []*policy.Policy{decode(t, policy.Decoder(kind, kind.Versions[0]), "{metadata: {name: tls}, spec: {targetRefs: [%s], validation: {%s}}}", c.targets, c.validation)}
		found := backend.TrafficProblem(stateOf(s), s.Rollout.Spec.Traffic)
		if assert.Equal(t, c.stalls, found != nil, c) && c.stalls {
			assert.Contains(t, found.Message, "BackendTLSPolicy tls")
			assert.Contains(t, found.Message, "add Service web-canary to its spec.targetRefs")
		}
	}
}
