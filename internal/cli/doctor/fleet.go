package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// askTimeout is how long a hub may take to hear from its clusters, or to give up on them.
const askTimeout = time.Minute

// ExamineFleet checks the install, and one Fleet.
func (d *Doctor) ExamineFleet(ctx context.Context, named *v1alpha1.Fleet) ([]Finding, error) {
	if err := d.install(ctx, ""); err != nil {
		return nil, err
	}
	d.run(ctx, "Fleet", func(ctx context.Context) error { return d.fleet(ctx, named) })
	return d.findings, ctx.Err()
}

// fleets checks those of the caller's namespace.
func (d *Doctor) fleets(ctx context.Context) error {
	all, err := d.Client.Live.Fleets.List(ctx, d.Namespace, nil)
	if apierrors.IsNotFound(err) {
		// The check of the CRDs has said so.
		return nil
	}
	for _, one := range all {
		d.run(ctx, "Fleet", func(ctx context.Context) error { return d.fleet(ctx, one) })
	}
	return err
}

func (d *Doctor) fleet(ctx context.Context, stored *v1alpha1.Fleet) error {
	title := "Fleet " + stored.Name
	if d.worker != nil && !d.worker.Temporal.Reachable && d.worker.Temporal.Error != "" {
		d.find(Skipped, "%s cannot ask its clusters while the worker cannot reach Temporal", title)
		return nil
	}
	current, err := d.askClusters(ctx, stored)
	switch {
	case apierrors.IsForbidden(err):
		d.find(Skipped, "%s: you may not patch it, so its clusters have not been asked just now. What follows is from their last reports", title)
	case wait.Interrupted(err) && ctx.Err() == nil:
		return fmt.Errorf("%s has not asked its clusters within %s; check that the worker runs, reaches Temporal and manages namespace %s", title, askTimeout, stored.Namespace)
	case err != nil:
		return err
	}
	status := &current.Status
	var silences []string
	for i := range status.Clusters {
		if c := &status.Clusters[i]; c.Silent {
			silences = append(silences, fleet.Silence(c))
			d.find(Failed, "%s: %s", title, fleet.Silence(c))
		}
	}
	if answering := len(status.Clusters) - len(silences); answering > 0 {
		d.find(OK, "%s: the workers of %s answer the hub", title, text.Count(int32(answering), "cluster"))
	}
	if !slices.Contains(silences, status.Message) {
		d.findPhase(title+" is ", status.Phase, status.Message)
	}
	for _, warning := range status.Warnings {
		if !slices.Contains(silences, warning) {
			d.find(Warning, "%s: %s", title, warning)
		}
	}
	return nil
}

func (d *Doctor) findPhase(prefix string, phase v1alpha1.Phase, message string) {
	result := map[v1alpha1.Phase]Result{v1alpha1.PhaseStalled: Failed, v1alpha1.PhaseAborted: Warning, "": Warning}[phase]
	d.find(cmp.Or(result, OK), "%s%s: %s", prefix, cmp.Or(phase, "unknown"), message)
}

// askClusters has the hub visit every cluster, because an idle Fleet would not notice one that has gone down. It returns the Fleet once each has answered or is overdue.
func (d *Doctor) askClusters(ctx context.Context, stored *v1alpha1.Fleet) (current *v1alpha1.Fleet, _ error) {
	asked := time.Now().UTC().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationAsk, asked)
	if _, err := d.Client.Dynamic.Resource(write.Fleet.GroupVersionResource).Namespace(stored.Namespace).
		Patch(ctx, stored.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: control.FieldManager}); err != nil {
		return stored, err
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, askTimeout, false, func(context.Context) (_ bool, err error) {
		if current, err = d.Client.Live.Fleets.Get(ctx, stored.Namespace, stored.Name); current == nil {
			return false, cmp.Or(err, fmt.Errorf("the Fleet %s has been deleted", stored.Name))
		}
		// Somebody else may have asked since.
		return current.Status.ObservedAsk == current.Annotations[v1alpha1.AnnotationAsk] &&
			!slices.ContainsFunc(current.Status.Clusters, func(c v1alpha1.ClusterStatus) bool { return !c.Silent && !c.Answered() }), nil
	})
	return current, err
}

// membership says what a Rollout knows of its Fleet.
func (d *Doctor) membership(rollout *v1alpha1.Rollout) {
	switch m := rollout.Membership(); {
	case m == nil || m.Problem != "":
		// The Rollout's own status has the problem.
	case m.Order.Epoch == 0:
		named := rollout.Spec.Fleet.From(rollout.Namespace, v1alpha1.ClusterName(rollout.Status.Cluster))
		d.find(Failed, "%s has never been heard from; check that cluster %s is its hub, and that the worker there uses this Temporal namespace", control.FleetTitle(rollout), named.Cluster)
	case m.Version == "":
		d.find(Warning, "%s releases by the label %s, and the %s has none; add it to the %[3]s's own labels, and not to those of its pod template",
			control.FleetTitle(rollout), v1alpha1.LabelVersion, state.WorkloadOf(rollout).Kind.Name)
	default:
		d.find(OK, "%s knows this Rollout, which has version %s; see %s", control.FleetTitle(rollout), m.Version, control.FleetCommand(rollout, "status"))
	}
}
