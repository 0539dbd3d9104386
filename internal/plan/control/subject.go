package control

import (
	"strconv"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
)

// Objects are what an undo may write. There is a Rollout, a Component or both, and the workload may be nil.
type Objects struct {
	Rollout   *v1alpha1.Rollout
	Component *v1alpha1.Component
	Workload  *workload.Workload
}

// Subject is a workload with its history.
type Subject struct {
	// Name is what the user has called it: NAME, or component/NAME.
	Name string
	Objects
	revision.History
}

// Find returns the revision that a user names as 3, v3 or web-v3.
func (s Subject) Find(name string) (*revision.Revision, error) {
	// A name that is no number gives 0, which no revision has.
	number, _ := strconv.ParseInt(strings.TrimPrefix(name, "v"), 10, 64)
	found := s.Newest(func(r *revision.Revision) bool { return r.Name == name || r.Number == number })
	if found == nil {
		return nil, refuse("%s has no revision %q; `sluice history %[1]s` shows those that are kept", s.Name, name)
	}
	return found, nil
}
