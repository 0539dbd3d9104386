package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

// Subject reads a workload and its history, oldest revision first. The name is that of
// a Rollout or, if there is none, of a Component. As component/NAME it is only the latter.
func (c Controller) Subject(ctx context.Context, name string) (control.Subject, error) {
	objects, err := c.find(ctx, name)
	if err != nil {
		return control.Subject{}, err
	}
	var identity v1alpha1.AdoptedWorkload
	if objects.Workload != nil {
		identity = objects.Workload.Identity()
	}
	if objects.Component != nil {
		identity.ComponentUID = objects.Component.UID
	}
	history, err := c.Client.Live.History(ctx, c.Namespace, identity, objects.Workload)
	slices.SortFunc(history.Revisions, revision.ByNumber)
	return control.Subject{Name: name, Objects: objects, History: history}, err
}

func (c Controller) find(ctx context.Context, name string) (control.Objects, error) {
	if component, exact := strings.CutPrefix(name, "component/"); exact {
		return c.findThroughComponent(ctx, component)
	}
	rollout, err := c.Client.Live.Rollouts.Get(ctx, c.Namespace, name)
	switch {
	case err != nil:
		return control.Objects{}, err
	case rollout == nil:
		return c.findThroughComponent(ctx, name)
	default:
		return c.findThroughRollout(ctx, rollout)
	}
}

func (c Controller) findThroughRollout(ctx context.Context, rollout *v1alpha1.Rollout) (o control.Objects, err error) {
	o.Rollout = rollout
	o.Workload, err = c.Client.Live.Workload(ctx, c.Namespace, state.WorkloadOf(rollout))
	if o.Workload != nil && o.Workload.Component() != nil {
		o.Component, err = c.Client.Live.Components.Get(ctx, c.Namespace, o.Workload.Component().Name)
	}
	return o, err
}

func (c Controller) findThroughComponent(ctx context.Context, name string) (o control.Objects, err error) {
	live := c.Client.Live
	o.Component, err = live.Components.Get(ctx, c.Namespace, name)
	switch {
	case err != nil:
		return o, err
	case o.Component == nil:
		return o, control.Refusal(fmt.Sprintf("there is no Rollout or Component %s in namespace %s; `kubectl get sluice -A` shows them all", name, c.Namespace))
	case revision.DeploymentName(o.Component) == "":
		return o, nil
	}
	d, err := live.Deployments.Get(ctx, c.Namespace, revision.DeploymentName(o.Component))
	if d == nil || workload.Owner(d) != o.Component.UID {
		return o, err
	}
	o.Workload = d
	rollouts, err := live.Rollouts.List(ctx, c.Namespace, nil)
	for _, rollout := range rollouts {
		if rollout.UID == d.AdoptedBy() {
			o.Rollout = rollout
		}
	}
	return o, err
}
