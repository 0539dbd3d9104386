package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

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

// askFleet makes a request about a Fleet's release, and follows that release if asked to.
func (c *cli) askFleet(ctx context.Context, seen *v1alpha1.Fleet, releaseID string, command fleet.Command, watch *watchOptions) error {
	current, message, err := c.controller().AskFleet(ctx, seen, releaseID, command)
	if err != nil {
		return err
	}
	if err := c.printFleet(current, plain(message)); err != nil || !watch.enabled {
		return err
	}
	follower := fleetFollower{release: seen.Requests().Release, goal: watch.goal}
	if _, retries := command.(fleet.Retry); retries {
		follower = fleetFollower{version: seen.Status.Release.Version, goal: watch.goal}
	}
	return c.watchFleet(ctx, current, follower, watch)
}

func (c *cli) printFleet(shown *v1alpha1.Fleet, text string) error {
	shown.ManagedFields = nil
	return c.print(shown, text)
}

func (c *cli) fleetStatus(ctx context.Context, shown *v1alpha1.Fleet, version string, watch *watchOptions) error {
	release := shown.Status.Release
	switch {
	case watch.enabled:
		return c.watchFleet(ctx, shown, fleetFollower{release: watch.release, version: version, goal: watch.goal}, watch)
	case watch.release != "" && watch.release != shown.Requests().Release:
		return fmt.Errorf("the current release of fleet/%s is not %s; see `sluice history fleet/%[1]s`", shown.Name, watch.release)
	case version != "" && (release == nil || release.Version != version):
		return fmt.Errorf("the current release of fleet/%s is not of version %s; see `sluice history fleet/%[1]s`, or wait for it with --watch", shown.Name, version)
	default:
		return c.printFleet(shown, newScreen(c.out).fleetPage(shown, time.Now()))
	}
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
