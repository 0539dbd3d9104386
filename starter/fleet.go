package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

const fleetPrefix = "fleet/"

// fleetName returns the name in an argument of the form fleet/NAME. It also takes what `kubectl get fleets -o name` prints.
func fleetName(arg string) (name string, isFleet bool) {
	kind, name, qualified := strings.Cut(arg, "/")
	kind = strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group)
	return name, qualified && (kind == "fleet" || kind == "fleets")
}

// fleetCommand is how a command acts on a Fleet.
type fleetCommand struct {
	// rolloutFlags and fleetFlags name the flags that apply to only one of the two kinds.
	rolloutFlags, fleetFlags []string
	run                      func(context.Context, *v1alpha1.Fleet) error
}

// orFleet lets a command take fleet/NAME in place of its usual argument.
func (c *cli) orFleet(command *cobra.Command, how fleetCommand) *cobra.Command {
	usual, complete := command.RunE, command.ValidArgsFunction
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		names, directive := complete(command, args, typed)
		fleets, _ := c.complete(write.Fleet)(command, args, typed)
		for _, name := range fleets {
			names = append(names, fleetPrefix+name)
		}
		return names, directive
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		name, isFleet := fleetName(strings.Join(args, ""))
		misplaced, kind := how.fleetFlags, "a Fleet, which you name as fleet/NAME"
		if isFleet {
			misplaced, kind = how.rolloutFlags, "a Rollout, in its own cluster"
		}
		for _, flag := range misplaced {
			if command.Flags().Changed(flag) {
				return usageError(fmt.Sprintf("--%s applies only to %s", flag, kind))
			}
		}
		switch {
		case !isFleet:
			return usual(command, args)
		case name == "":
			return usageError("name a Fleet as fleet/NAME; `kubectl get fleets` shows them")
		}
		if err := c.connect(); err != nil {
			return err
		}
		found, err := c.controller().Fleet(command.Context(), name)
		if err != nil {
			return err
		}
		return how.run(command.Context(), found)
	}
	return command
}

const actOnVersion = "act only if a Fleet's current release is of this `version`"

func (c *cli) versionFlag(command *cobra.Command, usage string) {
	command.Flags().Func("version", usage, func(value string) error {
		// An unset variable in a script must not turn the guard off.
		if c.fleetVersion = strings.TrimSpace(value); c.fleetVersion == "" {
			return errors.New("the version is empty; give the value of the label " + v1alpha1.LabelVersion)
		}
		return nil
	})
}

// checkVersion refuses a Fleet whose current release is not of the version that the command names.
func (c *cli) checkVersion(shown *v1alpha1.Fleet) error {
	if release := shown.Status.Release; c.fleetVersion != "" && (release == nil || release.Version != c.fleetVersion) {
		return fmt.Errorf("the current release of fleet/%s is not of version %s; see `sluice status fleet/%[1]s` and `sluice history fleet/%[1]s`", shown.Name, c.fleetVersion)
	}
	return nil
}

// checkRetryVersion refuses a Fleet in which a retry would release another version than the one that the command names.
func (c *cli) checkRetryVersion(shown *v1alpha1.Fleet) error {
	switch release := shown.Status.Release; {
	case release == nil || !release.Withdrawn:
		return c.checkVersion(shown)
	case c.fleetVersion != "" && c.fleetVersion != release.Previous:
		return fmt.Errorf("the workloads of fleet/%s have gone back to version %s, so a retry cannot release version %s; see `sluice status fleet/%[1]s`", shown.Name, release.Previous, c.fleetVersion)
	default:
		return nil
	}
}

// hubGrace is how long a command waits for the hub's worker to act on its request, before it warns that nothing has happened.
const hubGrace = 5 * time.Second

// askFleet makes a request about a Fleet's release, and follows that release if asked to.
func (c *cli) askFleet(ctx context.Context, seen *v1alpha1.Fleet, releaseID string, command fleet.Command, watch *watchOptions) error {
	_, retries := command.(fleet.Retry)
	check := c.checkVersion
	if retries {
		check = c.checkRetryVersion
	}
	if err := check(seen); err != nil {
		return err
	}
	current, message, err := c.controller().AskFleet(ctx, seen, releaseID, command)
	if err != nil {
		return err
	}
	if !watch.enabled && wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, hubGrace, false, func(ctx context.Context) (bool, error) {
		latest, err := c.controller().Fleet(ctx, seen.Name)
		return err == nil && latest.Status.ObservedGeneration >= current.Generation, nil
	}) != nil {
		message += ". " + unseenByHub
	}
	if err := c.printFleet(current, plain(message)); err != nil || !watch.enabled {
		return err
	}
	follower := fleetFollower{release: seen.Requests().Release, goal: watch.goal}
	if retries {
		follower = fleetFollower{version: seen.Status.Release.RetryVersion(), goal: watch.goal}
	}
	return c.watchFleet(ctx, current, follower, watch)
}

func (c *cli) printFleet(shown *v1alpha1.Fleet, text string) error {
	shown.ManagedFields = nil
	return c.print(shown, text)
}

func (c *cli) fleetStatus(ctx context.Context, shown *v1alpha1.Fleet, watch *watchOptions) error {
	switch {
	case watch.enabled:
		return c.watchFleet(ctx, shown, fleetFollower{release: watch.release, version: c.fleetVersion, goal: watch.goal}, watch)
	case watch.release != "" && watch.release != shown.Requests().Release:
		return fmt.Errorf("the current release of fleet/%s is not %s; see `sluice history fleet/%[1]s`", shown.Name, watch.release)
	}
	if err := c.checkVersion(shown); err != nil {
		return err
	}
	return c.printFleet(shown, newScreen(c.out).fleetPage(shown, time.Now()))
}

func (c *cli) fleetHistory(_ context.Context, shown *v1alpha1.Fleet) error {
	log := append([]v1alpha1.LogEntry{}, shown.Status.Log...)
	if len(log) == 0 {
		return c.print(log, fleetPrefix+shown.Name+" has no finished release and no request yet")
	}
	rows := [][]string{{"TIME", "RELEASE", "VERSION", "WHO", "WHAT", "WHY"}}
	for _, e := range log {
		rows = append(rows, []string{clock(e.At.Time), e.Release, e.Revision, control.Who(e), fleet.What(e), e.Reason})
	}
	return c.print(log, columns(rows))
}
