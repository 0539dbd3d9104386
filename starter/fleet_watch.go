package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

// arrivalGrace is how long a watch that has not been told what to follow waits for a release to begin. A version reaches its hub some seconds after an apply.
const arrivalGrace = 10 * time.Second

// fleetFollower decides when the watch of a Fleet is over. It follows the release with an ID, or else that of a version, or else the first that it sees under way.
type fleetFollower struct {
	release, version string
	goal             goal

	// arrived is true once the first wave has been seen to have the version.
	arrived bool
	// goneSince is from when the version has had no release, and the first wave has had another.
	goneSince, restingSince, stalledSince time.Time
}

func (f *fleetFollower) verdict(shown *v1alpha1.Fleet, now time.Time) (over bool, _ error) {
	status, release := &shown.Status, shown.Status.Release
	if status.ObservedGeneration < shown.Generation {
		return false, nil
	}
	// A release that is about to be repeated says nothing about the next one.
	if f.release == "" && release != nil && !shown.Requests().Retry && ((f.version == "" && release.Active()) || (f.version == release.Version && !release.Withdrawn)) {
		f.release = release.ID
	}
	f.stalledSince = since(f.stalledSince, status.Phase == v1alpha1.PhaseStalled, now)
	f.restingSince = since(f.restingSince, status.Phase == v1alpha1.PhaseHealthy || status.Phase == v1alpha1.PhaseAborted, now)
	if f.release == "" && f.version != "" {
		if over, err := f.withoutRelease(shown, now); over {
			return true, err
		}
	}
	switch {
	case f.release != "" && (!release.Active() || release.ID != f.release):
		return true, fleetEnding(shown, f.release)
	case !f.stalledSince.IsZero() && now.Sub(f.stalledSince) >= stallGrace:
		return true, exitWith(exitStalled, "fleet/%s is stalled: %s", shown.Name, status.Message)
	case f.release != "":
		return f.goal == untilGate && fleet.AtGate(shown), nil
	case f.version != "" || f.restingSince.IsZero() || now.Sub(f.restingSince) < arrivalGrace:
		return false, nil
	case status.Phase == v1alpha1.PhaseAborted:
		return true, errors.New(status.Message)
	default:
		return true, nil
	}
}

// withoutRelease ends the watch of a version that the Fleet is not going to release: one that Git has been reverted to, one that has failed, or one that a newer one has replaced.
func (f *fleetFollower) withoutRelease(shown *v1alpha1.Fleet, now time.Time) (over bool, _ error) {
	status, first := &shown.Status, fleet.FirstWaveVersion(shown)
	if first == f.version {
		f.arrived, f.goneSince = true, time.Time{}
		return status.StableVersion == f.version && status.Phase == v1alpha1.PhaseHealthy && !status.Release.Active() && !shown.Requests().Retry, nil
	}
	f.goneSince = since(f.goneSince, first != "", now)
	if f.goneSince.IsZero() || now.Sub(f.goneSince) < arrivalGrace {
		return false, nil
	}
	for _, entry := range slices.Backward(status.Log) {
		if !entry.Action.IsOutcome() || entry.Revision != f.version {
			continue
		}
		if err := fleetEnding(shown, entry.Release); err != nil {
			return true, err
		}
		// A version that has succeeded may be on its way back from Git, so that success does not count.
		break
	}
	if f.arrived {
		return true, exitWith(exitSuperseded, "version %s was superseded by version %s before its release began", f.version, first)
	}
	return false, nil
}

// since returns from when a condition has held without a break, or zero.
func since(last time.Time, holds bool, now time.Time) time.Time {
	if !holds {
		return time.Time{}
	}
	return cmp.Or(last, now)
}

// fleetEnding returns the error for a release that is over, or nil if it has succeeded.
func fleetEnding(shown *v1alpha1.Fleet, id string) error {
	for _, entry := range slices.Backward(shown.Status.Log) {
		switch {
		case entry.Release != id || !entry.Action.IsOutcome():
		case v1alpha1.Outcome(entry.Action) == v1alpha1.OutcomeSucceeded:
			return nil
		default:
			return errors.New(control.WithReason("Sluice "+fleet.What(entry), entry))
		}
	}
	return fmt.Errorf("fleet/%s has no record of release %s; `sluice history fleet/%[1]s` shows the last releases", shown.Name, id)
}

// watchFleet shows a Fleet as it changes, until the follower says that it is over.
func (c *cli) watchFleet(ctx context.Context, shown *v1alpha1.Fleet, f fleetFollower, o *watchOptions) error {
	ctx, cancel := o.limit(ctx)
	defer cancel()
	changes, err := changesOf[v1alpha1.Fleet](ctx, c, write.Fleet, named(shown.Name))
	if err != nil {
		return err
	}
	screen, tick := newScreen(c.out), time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return exitWith(exitTimeout, "gave up after %s, but the Fleet goes on: %s", o.timeout, fleetMessage(shown))
			}
			return errors.New("stopped watching, but the Fleet goes on")
		case <-tick.C:
		case change := <-changes:
			if change.deleted || change.object.UID != shown.UID {
				return fmt.Errorf("the Fleet %s has been deleted", shown.Name)
			}
			if change.object.Generation < shown.Generation {
				continue
			}
			shown = change.object
			if err := c.showFleet(screen, shown); err != nil {
				return err
			}
		}
		if over, err := f.verdict(shown, time.Now()); over {
			return err
		}
	}
}

func (c *cli) showFleet(screen *screen, shown *v1alpha1.Fleet) error {
	switch status := shown.Status; {
	case c.output != "":
		return c.printFleet(shown, "")
	case screen.size != nil:
		return screen.redraw(screen.fleetPage(shown, time.Now()))
	default:
		return screen.printLine(fmt.Sprintf("%-11s wave %-5s %s", cmp.Or(status.Phase, "Unknown"), cmp.Or(plain(status.Wave), "-"), fleetMessage(shown)), time.Now())
	}
}
