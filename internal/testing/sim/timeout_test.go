package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

// silence is how long a silent proxy stays so.
const silence = 5 * time.Minute

// silenceAProxy runs a release until one of two proxies has stopped confirming, and a step has waited for it too long.
func (s *scenario) silenceAProxy(onTimeout string) (silent *Proxy) {
	s.t.Helper()
	s.adopt("steps: [{weight: 25}, {pause: {}}, {weight: 50}, {pause: {}}], confirm: {timeout: 2m, onTimeout: " + onTimeout + "}")
	s.release("web:v2")
	s.awaitPause(2)
	silent = s.Proxies[1]
	silent.Freeze(silence)
	s.Promote()
	assert.Equal(s.t, "False/ProxiesLagging", condition(s.awaitLagging(v1alpha1.StageShifting, silent), v1alpha1.ConditionVerified))
	return silent
}

func TestOnTimeoutHoldStallsAndAbortStillWorks(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		silent := s.silenceAProxy("Hold")
		s.awaitStalled("ConfirmTimeout", silent.address)

		s.abort()
		s.awaitLagging(v1alpha1.StageWithdrawing, silent)
		assert.Zero(s.t, s.shareOf(s.Proxies[0], "web:v2"))
		s.awaitAborted()
	})
}

func TestOnTimeoutHoldGoesOnOnceTheProxyAnswers(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.awaitStalled("ConfirmTimeout", s.silenceAProxy("Hold").address)
		assert.EqualValues(s.t, 50, s.awaitPause(4).ConfirmedWeight)
	})
}

func TestOnTimeoutProceedGoesOnAndDoesNotCallItConfirmed(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		// The user has asked for exactly this.
		s.Excuse(StepsAreConfirmed)
		silent := s.silenceAProxy("Proceed")
		status := s.awaitPause(4)
		assert.EqualValues(s.t, 50, status.RequestedWeight)
		assert.EqualValues(s.t, 25, status.ConfirmedWeight)
		s.awaitEvent("ConfirmTimeout: Continuing at 50% without confirmation, because confirm.onTimeout is Proceed: 1/2 proxies confirmed; waiting for " + silent.address)
	})
}
