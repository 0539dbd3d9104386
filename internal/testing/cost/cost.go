// Package cost checks that work does not grow with the size of the cluster.
package cost

import (
	"math"
	"runtime"
	"testing"
)

// crowd is how many unrelated objects the larger cluster has.
const crowd = 2000

// AssertFlat fails if some work allocates more beside many unrelated objects than beside a few. Listing and sorting
// allocate for each object, and unlike time that does not depend on the machine. The test must not run in parallel.
func AssertFlat(t *testing.T, prepare func(unrelated int) (work func())) {
	t.Helper()
	few, many := allocated(prepare(2)), allocated(prepare(crowd))
	if many > few+crowd {
		t.Errorf("the work allocates %d bytes beside 2 unrelated objects, and %d beside %d", few, many, crowd)
	}
}

// allocated returns the least of several runs, since other goroutines' allocations are counted too.
func allocated(work func()) uint64 {
	least := uint64(math.MaxUint64)
	for range 5 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}
