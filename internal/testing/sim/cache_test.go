package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/write"
)

func TestACacheThatLagsDoesNotUndoWhatWasWrittenFromALiveRead(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.adopt("steps: [{weight: 50}, {pause: {duration: 3m}}, {pause: {}}], standby: {duration: 2m, replicas: 1}")
		s.releaseFully("web:v2", "web-v2")
		s.release("web:v3")
		s.awaitPause(2)

		// The caches never learn that the standby's pod has gone, and would give its revision the finalizer back.
		for _, w := range s.workers {
			s.deliver(w.watches[write.ReplicaSet.Name], time.Hour, func() {})
		}
		writes := 0
		s.watch(func(changed change) {
			if o := changed.object(); o.kind == write.Revision && o.view.GetName() == "web-v1" {
				writes++
			}
		})
		s.awaitPause(3)
		assert.Empty(s.t, s.api.get(write.Revision, "web-v1").view.GetFinalizers())
		assert.Less(s.t, writes, 4, "each worker is misled once at most")
	})
}
