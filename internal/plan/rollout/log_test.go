package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
)

func TestRequestsAreLoggedAndToldOnce(t *testing.T) {
	const (
		at     = "at: '2030-01-01T11:59:30.000000Z', "
		paused = "{action: Pause, release: r-1, by: a, " + at + "reason: busy}"
	)
	for name, c := range map[string]struct {
		// controls are the versions of spec.control that the worker sees.
		controls              []string
		noPolicy, earlierForm bool
		logged, told          []string
	}{
		"with a name": {controls: []string{"pause: true, log: [" + paused + "]"}, logged: []string{"a paused web-v2: busy"}, told: []string{"Requested: At 2030-01-01 11:59:30 UTC, a paused web-v2: busy"}},
		"two between reconciles": {
			controls: []string{"log: [" + paused + ", {" + at + "action: Resume, release: r-1, by: b}]"},
			logged:   []string{"a paused web-v2: busy", "b resumed web-v2"},
		},
		"an edit is not put down to the last user": {
			controls: []string{"pause: true, log: [" + paused + "]", "log: [" + paused + "]", "pause: true, log: [" + paused + "]"},
			logged:   []string{"a paused web-v2: busy", "an unknown user resumed web-v2", "an unknown user paused web-v2"},
		},
		"an entry of another release": {controls: []string{"abort: true, log: [{" + at + "action: Abort, release: r-0, by: a}]"}, logged: []string{"an unknown user aborted web-v2"}},
		"a made-up outcome":           {controls: []string{"log: [{" + at + "action: Succeeded, release: r-1}]"}},
		"a made-up revision and time": {
			controls: []string{"pause: true, log: [{action: Pause, release: r-1, by: a, revision: other, at: '2031-01-01T00:00:00.000000Z'}]"},
			logged:   []string{"a paused web-v2"}, told: []string{"Requested: At 2030-01-01 12:00:00 UTC, a paused web-v2"},
		},
		"an abort is told of once, and forcing it again": {
			controls: []string{"abort: true, log: [{" + at + "action: Abort, release: r-1, by: a}]", "abort: true, force: true, log: [{" + at + "action: ForceAbort, release: r-1, by: b}]"},
			logged:   []string{"a aborted web-v2", "b aborted web-v2 with --force"},
			told:     []string{"Aborted: At 2030-01-01 11:59:30 UTC, a aborted web-v2", "Requested: At 2030-01-01 11:59:30 UTC, b aborted web-v2 with --force"},
		},
		"with no policy to check the name": {controls: []string{"pause: true, log: [" + paused + "]"}, noPolicy: true, logged: []string{"a (unverified) paused web-v2: busy"}},
		"from before the log existed":      {controls: []string{"pause: true"}, earlierForm: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := confirmedHalfway(t)
			s.Rollout.Spec.Notify, s.Rollout.Status.Hold = []v1alpha1.Receiver{{Name: "team"}}, &v1alpha1.Hold{Enforced: !c.noPolicy}
			if !c.earlierForm {
				s.Rollout.Status.PhaseSince = new(metav1.NewTime(now))
			}
			for _, fields := range c.controls {
				s.Rollout.Spec.Control = parse[v1alpha1.Control](t, "{release: r-1, %s}", fields)
				settle(&s, now)
			}
			var logged, told []string
			for _, entry := range s.Rollout.Status.Log {
				logged = append(logged, control.WithReason(control.Who(entry)+" "+control.What(entry), entry))
			}
			for _, notice := range s.Rollout.Status.Outbox.Notices {
				if notice.Action != "" {
					told = append(told, string(notice.Event)+": "+notice.Message)
				}
			}
			assert.Equal(t, c.logged, logged)
			assert.Len(t, told, len(c.logged))
			assert.Subset(t, told, c.told)
		})
	}
}

func TestThePhaseKeepsItsTimeUntilItChanges(t *testing.T) {
	s := confirmedHalfway(t)
	settle(&s, now)
	later := now.Add(time.Hour)
	assert.Equal(t, now, decide(s, state.Everything, later).Status.PhaseSince.UTC())

	s.Rollout.Status.PhaseSince = nil
	assert.Equal(t, now, decide(s, state.Everything, later).Status.PhaseSince.UTC(), "a status of an earlier version has it in a condition")

	s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Abort: true}
	assert.Equal(t, later, decide(s, state.Everything, later).Status.PhaseSince.UTC())
}
