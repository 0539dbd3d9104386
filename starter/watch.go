package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/write"
)

// startTimeout is how long a command waits for the ID of the release that it starts, unless it has --watch or --timeout.
const startTimeout = 2 * time.Minute

type watchOptions struct {
	enabled bool
	timeout time.Duration
	follower
}

func watchFlags(command *cobra.Command) *watchOptions {
	var o watchOptions
	flags := command.Flags()
	flags.BoolVarP(&o.enabled, "watch", "w", false, "follow the release; exit 0 if it succeeds, 1 if it is aborted, 3 if it is superseded and 4 if it stalls")
	flags.DurationVar(&o.timeout, "timeout", 0, "with --watch, exit 5 after this long; the release continues")
	flags.Func("until", "watch until this `phase`: Paused ends at the next gate, which is a pause with no duration or the approval of a wave; Healthy at the end", func(phase string) error {
		switch {
		case strings.EqualFold(phase, string(v1alpha1.PhasePaused)):
			o.goal = untilGate
		case !strings.EqualFold(phase, string(v1alpha1.PhaseHealthy)):
			return errors.New("use Paused or Healthy")
		}
		o.enabled = true
		return nil
	})
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("until", cobra.FixedCompletions([]string{"Paused", "Healthy"}, cobra.ShellCompDirectiveNoFileComp))
	return &o
}

// printOrWatch prints the result of a request about a release, and follows that release if asked to.
func (c *cli) printOrWatch(ctx context.Context, rollout *v1alpha1.Rollout, done string, o *watchOptions) error {
	if err := c.printRollout(rollout, plain(done)); err != nil || !o.enabled {
		return err
	}
	return c.watch(ctx, rollout, o)
}

// printStarted is printOrWatch for a command that starts a release. JSON or YAML is for scripts, which need the new
// release's ID, so it waits until the worker has recorded that. It never shows another release in its place.
func (c *cli) printStarted(ctx context.Context, rollout *v1alpha1.Rollout, done string, o *watchOptions) error {
	if c.output == "" {
		return c.printOrWatch(ctx, rollout, done, o)
	}
	if !o.enabled {
		o.timeout = cmp.Or(o.timeout, startTimeout)
	}
	ctx, cancel := o.limit(ctx)
	defer cancel()
	start, before := follower{template: o.template, unstamped: o.unstamped, goal: untilStarted}, rollout.Status.Release
	rollout, err := c.follow(ctx, rollout, &start, o.timeout, func(*v1alpha1.Rollout) error { return nil })
	printed := rollout.DeepCopy()
	alreadyStable := err == nil && before != nil && !before.Active() && before.ID == rollout.Requests().Release
	if alreadyStable || !start.follows(rollout) || (err != nil && exitCode(err) != exitFailed) {
		printed.Status.Release = nil
	}
	if err := cmp.Or(c.printRollout(printed, ""), err); err != nil || !o.enabled {
		return err
	}
	o.template, o.latest, o.configSettled = start.template, start.latest, start.configSettled
	return c.watch(ctx, rollout, o)
}

// limit ends a context when the time of --timeout is up.
func (o *watchOptions) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, o.timeout)
}

// watch shows a Rollout as it changes, until its release has ended or has got as far as --until says.
func (c *cli) watch(ctx context.Context, rollout *v1alpha1.Rollout, o *watchOptions) error {
	ctx, cancel := o.limit(ctx)
	defer cancel()
	screen, details := newScreen(c.out), c.newDetails()
	_, err := c.follow(ctx, rollout, &o.follower, o.timeout, func(rollout *v1alpha1.Rollout) error {
		switch {
		case c.output != "":
			return c.printRollout(rollout, "")
		case o.release != "" && o.release != rollout.Requests().Release:
			// The Rollout describes another release by now.
			return nil
		case screen.size == nil:
			return screen.printLine(line(rollout), time.Now())
		default:
			return screen.redraw(screen.page(rollout, details.of(ctx, rollout)))
		}
	})
	return err
}

// follow gives each version of a Rollout to a function, until the follower says that it is over. It returns the last version.
func (c *cli) follow(ctx context.Context, rollout *v1alpha1.Rollout, f *follower, timeout time.Duration, show func(*v1alpha1.Rollout) error) (*v1alpha1.Rollout, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, err := changesOf[v1alpha1.Rollout](ctx, c, write.Rollout, named(rollout.Name))
	if err != nil {
		return rollout, err
	}
	if f.template == "" {
		f.template = c.controller().TemplateDigest(ctx, rollout)
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			continues := ""
			if rollout.Status.Release.Active() {
				continues = ", but the release continues"
			}
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return rollout, exitWith(exitTimeout, "gave up after %s%s: %s", timeout, continues, control.StatusMessage(rollout))
			}
			return rollout, errors.New("stopped watching" + continues)
		case <-tick.C:
		case change := <-changes:
			if change.deleted || change.object.UID != rollout.UID {
				return rollout, fmt.Errorf("the Rollout %s has been deleted", rollout.Name)
			}
			if change.object.Generation < rollout.Generation {
				// The first version may come from a cache of the API server, and show a gate that has been promoted since.
				continue
			}
			rollout = change.object
			if err := show(rollout); err != nil {
				return rollout, err
			}
		}
		if f.awaitsConfig(rollout) {
			// After a failed read, the next tick tries again.
			if state, err := c.controller().Config(ctx, rollout); err == nil {
				f.settle(state)
			}
		}
		if f.awaitsConfig(rollout) {
			if err := f.stall(rollout, time.Now()); err != nil {
				return rollout, err
			}
			continue
		}
		live := rollout.Status.ObservedTemplate
		if live != f.template || (f.goal == untilGate && control.AtGate(rollout)) {
			live = c.controller().TemplateDigest(ctx, rollout)
		}
		if over, err := f.verdict(rollout, live, time.Now()); over {
			return rollout, err
		}
	}
}
