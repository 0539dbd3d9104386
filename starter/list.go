package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

func (c *cli) list() *cobra.Command {
	var everywhere, watch bool
	var selector string
	command := &cobra.Command{
		Use: "list", Short: "List Rollouts, and why each is in its phase", Args: cobra.NoArgs,
		Long: `List Rollouts. The column SINCE says how long each has been in its phase, and
MESSAGE says why.

With --watch, a terminal shows a table that stays up to date. Other output gets a
new line for each change.`,
		Example: "  sluice list -A\n  sluice list -l team=shop --watch",
		RunE: func(command *cobra.Command, _ []string) error {
			parsed, err := labels.Parse(selector)
			if err != nil {
				return usageError(fmt.Sprintf("--selector %q: %v; write it as for kubectl, such as team=shop", selector, err))
			}
			if err := c.connect(); err != nil {
				return err
			}
			if everywhere {
				c.namespace = metav1.NamespaceAll
			}
			rollouts, err := c.client.Live.Rollouts.Select(command.Context(), c.namespace, parsed)
			switch {
			case apierrors.IsNotFound(err):
				return fmt.Errorf("the cluster has no Rollout CRD; run `sluice install --crds`: %w", err)
			case err != nil:
				return err
			case watch:
				return c.watchList(command.Context(), rollouts, parsed)
			default:
				return c.printList(rollouts, parsed)
			}
		},
	}
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the Rollouts of every namespace")
	command.Flags().StringVarP(&selector, "selector", "l", "", "list only the Rollouts that match this label selector")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "keep showing changes until you interrupt the command")
	return command
}

func (c *cli) printList(rollouts []*v1alpha1.Rollout, selector labels.Selector) error {
	list := v1alpha1.RolloutList{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "RolloutList"}, Items: []v1alpha1.Rollout{}}
	for _, rollout := range rollouts {
		rollout.ManagedFields = nil
		list.Items = append(list.Items, *rollout)
	}
	return c.print(list, listing{c.namespace, selector}.table(rollouts, time.Now()))
}

// listing is what `sluice list` was asked for.
type listing struct {
	namespace string
	selector  labels.Selector
}

func (l listing) table(rollouts []*v1alpha1.Rollout, now time.Time) string {
	if len(rollouts) == 0 {
		text := strings.TrimSuffix("No Rollouts in namespace "+l.namespace, " in namespace ")
		if !l.selector.Empty() {
			text += " match " + l.selector.String()
		}
		return text
	}
	rows := [][]string{l.header()}
	for _, rollout := range rollouts {
		rows = append(rows, l.row(rollout, now))
	}
	return columns(rows)
}

func (l listing) header() []string {
	return l.cells("NAMESPACE", "NAME", "PHASE", "STABLE", "CANARY", "STEP", "REQUESTED", "CONFIRMED", "PROXIES", "AGE", "SINCE", "MESSAGE")
}

func (l listing) row(rollout *v1alpha1.Rollout, now time.Time) []string {
	status := rollout.Status
	var stable, canary, step, requested, confirmed, proxies, since string
	if status.Stable != nil {
		stable = status.Stable.Revision
	}
	if status.Release.Active() {
		canary, step, proxies = status.Release.To.Revision, status.Step, proxyCount(status.Confirmation)
		requested, confirmed = fmt.Sprintf("%d%%", status.RequestedWeight), fmt.Sprintf("%d%%", status.ConfirmedWeight)
	}
	if status.PhaseSince != nil {
		since = age(status.PhaseSince.Time, now)
	}
	return l.cells(rollout.Namespace, rollout.Name, string(status.Phase), stable, canary, step, requested, confirmed, proxies,
		age(rollout.CreationTimestamp.Time, now), since, control.StatusMessage(rollout))
}

// cells leaves the first column out, unless several namespaces are listed.
func (l listing) cells(cells ...string) []string {
	if l.namespace != metav1.NamespaceAll {
		return cells[1:]
	}
	return cells
}

// age is zero for a time in the future, which means only that the clocks differ.
func age(then, now time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) }
