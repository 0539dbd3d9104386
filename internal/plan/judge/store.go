package judge

import (
	"reflect"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// Evidence is stored at the shorter interval while a judge step runs. Otherwise the interval grows as a stage goes on, because
// a pause may last for days.
const minStoreInterval, maxStoreInterval = 5 * time.Second, time.Minute

// NeedsStoring reports whether the record should replace the one that was stored some time ago. What a release acts on is
// stored at once.
func (j *Judge) NeedsStoring(stored *v1alpha1.Judgement, s Situation, ago time.Duration) bool {
	record := &j.Record
	if record.Source != stored.Source || record.NotWatched != stored.NotWatched || !reflect.DeepEqual(record.Verdict, stored.Verdict) ||
		LookTime(record, false) != LookTime(stored, false) || LookTime(record, true) != LookTime(stored, true) {
		return true
	}
	interval := min(max(j.age/4, minStoreInterval), maxStoreInterval)
	noted := !slices.Equal(record.Notes, stored.Notes)
	if noted || (s.judging() && j.age < s.timeout()) {
		interval = minStoreInterval
	}
	changed := noted || record.Errors != stored.Errors || !reflect.DeepEqual(record.Round, stored.Round)
	return changed && ago >= interval
}
