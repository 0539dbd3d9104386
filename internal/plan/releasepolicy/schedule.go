package releasepolicy

import (
	"slices"
	"sync"
	"time"

	// The worker's image has no time zone database.
	_ "time/tzdata"

	"sluice.dev/sluice/api/v1alpha1"
)

const day = 24 * time.Hour

// maxOpenings bounds the search for a time at which all policies are open. It covers more than a year of daily windows.
const maxOpenings = 1000

// Delay says why a release may not start now.
type Delay struct {
	// Freeze is the last freeze that falls into the wait, and Policy the one that has it. With no freeze, Policy is the one that opens last.
	Policy string
	Freeze *v1alpha1.Freeze
	// Until is when all policies are open. It is zero if their windows never overlap.
	Until time.Time
}

// Delayed returns the delay that the windows and freezes of some valid policies put on a start, or nil.
func Delayed(policies []*v1alpha1.ReleasePolicy, now time.Time) *Delay {
	until := firstOpening(policies, now)
	if until.Equal(now) {
		return nil
	}
	delay := &Delay{Until: until}
	for _, policy := range policies {
		before := until.Add(-time.Nanosecond)
		if delay.Policy == "" && len(policy.Spec.Windows) > 0 && (until.IsZero() || closedUntil(policy, before).After(before)) {
			delay.Policy = policy.Name
		}
		for i, freeze := range policy.Spec.Freezes {
			if freeze.To.After(now) && freeze.From.Time.Before(until) && (delay.Freeze == nil || freeze.To.After(delay.Freeze.To.Time)) {
				delay.Policy, delay.Freeze = policy.Name, &policy.Spec.Freezes[i]
			}
		}
	}
	return delay
}

// FreezeEnds returns the moments at which the cause of a delay may change.
func FreezeEnds(policies []*v1alpha1.ReleasePolicy) (ends []time.Time) {
	for _, policy := range policies {
		for _, freeze := range policy.Spec.Freezes {
			ends = append(ends, freeze.To.Time)
		}
	}
	return ends
}

// firstOpening returns the first moment, from a given one on, at which all policies allow a start. It is zero if there is none.
func firstOpening(policies []*v1alpha1.ReleasePolicy, at time.Time) time.Time {
	for range maxOpenings {
		from := at
		for _, policy := range policies {
			at = closedUntil(policy, at)
		}
		if at.Equal(from) {
			return at
		}
	}
	return time.Time{}
}

// closedUntil returns a moment before which a policy allows no start. That is the given one if it allows a start then.
func closedUntil(policy *v1alpha1.ReleasePolicy, at time.Time) time.Time {
	for _, freeze := range policy.Spec.Freezes {
		if !at.Before(freeze.From.Time) && at.Before(freeze.To.Time) {
			return freeze.To.Time
		}
	}
	first := at
	for i, window := range policy.Spec.Windows {
		if opens := nextOpening(window, at); i == 0 || opens.Before(first) {
			first = opens
		}
	}
	return first
}

// nextOpening returns the first moment, from a given one on, at which a window is open.
//
// A window is open whenever the zone's clock shows a time inside it. So the search goes from one opening time to the
// next, but also stops wherever the clock is changed, because that may jump into the window or back before its start.
func nextOpening(window v1alpha1.Window, at time.Time) time.Time {
	for at = at.In(loadZone(window.Zone)); !isOpen(window, at); {
		next := at.Add(day - (clockOf(at)-sinceMidnight(window.From)+day)%day)
		if _, change := at.ZoneBounds(); change.After(at) && change.Before(next) {
			next = change
		}
		at = next
	}
	return at
}

func isOpen(window v1alpha1.Window, local time.Time) bool {
	opensOn := func(weekday time.Weekday) bool {
		return len(window.Days) == 0 || slices.Contains(window.Days, v1alpha1.Weekday(weekday.String()[:3]))
	}
	clock, from, to := clockOf(local), sinceMidnight(window.From), sinceMidnight(window.To)
	if from < to {
		return opensOn(local.Weekday()) && from <= clock && clock < to
	}
	return (opensOn(local.Weekday()) && from <= clock) || (opensOn((local.Weekday()+6)%7) && clock < to)
}

// clockOf returns what the clock shows, as a time since midnight.
func clockOf(local time.Time) time.Duration {
	hour, minute, second := local.Clock()
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(local.Nanosecond())
}

// sinceMidnight reads a time of day, whose form the API server has checked.
func sinceMidnight(at v1alpha1.TimeOfDay) time.Duration {
	return v1alpha1.Duration(at[:2] + "h" + at[3:] + "m").Value()
}

// zones holds those that have been loaded, since loading one reads a file.
var zones sync.Map

// loadZone returns the zone with a name, or nil. It refuses Local, which would be the zone of whichever machine the worker runs on.
func loadZone(name string) *time.Location {
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil
	}
	zones.Store(name, zone)
	return zone
}
