package route

import (
	"slices"
	"strings"
	"unicode"

	"sluice.dev/sluice/internal/plan/names"
)

// Fault is a condition by which a gateway says that part of a route does not work, though it has accepted the route.
type Fault struct {
	Type, Reason, Message string
	// Dropped is true if the gateway has left a rule out. Otherwise it cannot resolve a reference, which may be temporary.
	Dropped bool
}

func (f Fault) String() string { return strings.TrimSpace(f.Type + " " + f.Reason + " " + f.Message) }

func (f Fault) digest() string { return names.Digest(8, f.Type, f.Reason, f.Message) }

// faultsBeforeEdits returns the digests of the faults that the route had before Sluice's first edit. The result is never nil.
func (r *Route) faultsBeforeEdits(was EditRecord) []string {
	if was.Faults != nil {
		return was.Faults
	}
	digests := []string{}
	for _, parent := range r.Parents(r) {
		for _, fault := range parent.Faults {
			digests = append(digests, fault.digest())
		}
	}
	return digests
}

// FaultsOf returns those of a parent's faults that may concern a split with a canary Service. It leaves out
// what the route had before, and references to other Services, which must not hold a release up.
func (r *Route) FaultsOf(parent Parent, canary string) []Fault {
	record, _ := r.Record()
	return slices.DeleteFunc(slices.Clone(parent.Faults), func(fault Fault) bool {
		if slices.Contains(record.Faults, fault.digest()) {
			return true
		}
		words := strings.FieldsFunc(fault.Message, func(c rune) bool { return c != '-' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
		aboutOthers := false
		for _, service := range slices.Concat(r.Services(r), r.Mirrors) {
			aboutOthers = aboutOthers || slices.Contains(words, service.Name)
		}
		return !fault.Dropped && aboutOthers && !slices.Contains(words, canary)
	})
}
