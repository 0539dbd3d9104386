package outbox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

var now = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

func TestWhatAReceiverIsSent(t *testing.T) {
	notices := []v1alpha1.Notice{
		{Number: 1, Event: "Started", At: metav1.NewTime(now.Add(-25 * time.Hour))},
		{Number: 2, Event: "Started", At: metav1.NewTime(now)},
		{Number: 3, Event: "Aborted", At: metav1.NewTime(now)},
	}
	soon := metav1.NewTime(now.Add(time.Minute))
	for name, c := range map[string]struct {
		events   []v1alpha1.NoticeEvent
		delivery v1alpha1.Delivery
		want     []int64
		wantNext time.Time
	}{
		"all but what is a day old":     {delivery: v1alpha1.Delivery{Name: "a"}, want: []int64{2, 3}},
		"only what it has not had":      {delivery: v1alpha1.Delivery{Name: "a", Done: 2}, want: []int64{3}},
		"only the events that it wants": {events: []v1alpha1.NoticeEvent{"Started"}, delivery: v1alpha1.Delivery{Name: "a"}, want: []int64{2}},
		"nothing before its retry":      {delivery: v1alpha1.Delivery{Name: "a", RetryAt: &soon}, wantNext: soon.Time},
		"its backlog at its retry":      {delivery: v1alpha1.Delivery{Name: "a", RetryAt: new(metav1.NewTime(now))}, want: []int64{2, 3}},
		"no retry with no backlog":      {delivery: v1alpha1.Delivery{Name: "a", Done: 3, RetryAt: &soon}},
		"nothing once it is removed":    {delivery: v1alpha1.Delivery{Name: "removed"}},
	} {
		t.Run(name, func(t *testing.T) {
			rollout := &v1alpha1.Rollout{}
			rollout.Spec.Notify = []v1alpha1.Receiver{{Name: "a", Events: c.events}}
			rollout.Status.Outbox = &v1alpha1.Outbox{Notices: notices, Receivers: []v1alpha1.Delivery{c.delivery}}
			due, next := Backlogs(rollout.Status.Outbox, rollout.Spec.Notify, now)
			var numbers []int64
			for _, backlog := range due {
				for _, notice := range backlog.Notices {
					numbers = append(numbers, notice.Number)
				}
			}
			assert.Equal(t, c.want, numbers)
			assert.Equal(t, c.wantNext, next)
		})
	}
}

func TestWhatAnAttemptLeaves(t *testing.T) {
	failed := func(attempts int32, wait time.Duration) v1alpha1.Delivery {
		return v1alpha1.Delivery{Name: "a", Attempts: attempts, Failure: assert.AnError.Error(), RetryAt: new(metav1.NewTime(now.Add(wait)))}
	}
	for name, c := range map[string]struct {
		was, want v1alpha1.Delivery
		failure   error
	}{
		"a success clears the failures":  {was: failed(3, 0), want: v1alpha1.Delivery{Name: "a", Done: 2}},
		"the first failure waits 1s":     {was: v1alpha1.Delivery{Name: "a"}, failure: assert.AnError, want: failed(1, time.Second)},
		"each failure doubles the wait":  {was: failed(3, 0), failure: assert.AnError, want: failed(4, 8*time.Second)},
		"the wait has a limit":           {was: failed(99, 0), failure: assert.AnError, want: failed(100, 5*time.Minute)},
		"a late attempt changes nothing": {was: v1alpha1.Delivery{Name: "a", Done: 3}, failure: assert.AnError, want: v1alpha1.Delivery{Name: "a", Done: 3}},
		"another receiver is left alone": {was: v1alpha1.Delivery{Name: "b"}, want: v1alpha1.Delivery{Name: "b"}},
	} {
		outbox := &v1alpha1.Outbox{Receivers: []v1alpha1.Delivery{c.was}}
		Record(outbox, "a", v1alpha1.Notice{Number: 2}, c.failure, now)
		assert.Equal(t, c.want, outbox.Receivers[0], name)
	}
}
