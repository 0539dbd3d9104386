package gatewayproxy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
)

func TestWhatAProbedGatewaysStatusSays(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	up, down, absent := NewInstance("a", "", false), NewInstance("b", "refuses connections", false), NewInstance("c", "", true)
	for name, c := range map[string]struct {
		seen     Observation
		want     metav1.ConditionStatus
		message  string
		warnings int
	}{
		"an absent instance does not count": {seen: Observation{Instances: []Instance{up, absent}}, want: "True", message: "1/1 instances are available"},
		"a failed one is named":             {seen: Observation{Instances: []Instance{up, down}}, want: "False", message: "b: refuses connections", warnings: 1},
		"there must be one":                 {seen: Observation{Instances: []Instance{absent}}, want: "False", message: "There are no instances; check spec.instances"},
		"a problem leaves it unknown":       {seen: Observation{Problem: stall.Problemf("GatewayNotFound", "no Gateway")}, want: "Unknown", message: "no Gateway"},
	} {
		t.Run(name, func(t *testing.T) {
			proxy := &v1alpha1.GatewayProxy{}
			assert.True(t, Differs(proxy, c.seen, now))
			status, events := Status(proxy, c.seen, now)
			available := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDataPlaneAvailable)
			assert.Equal(t, c.want, available.Status)
			assert.Equal(t, c.message, available.Message)
			assert.Len(t, status.Conditions, 1, "nothing is pushed, so nothing is synced")
			assert.Len(t, events, c.warnings)

			proxy.Status = status
			assert.False(t, Differs(proxy, c.seen, now.Add(time.Hour)))
			_, events = Status(proxy, c.seen, now.Add(time.Hour))
			assert.Empty(t, events, "a failure is announced once")
		})
	}
}
