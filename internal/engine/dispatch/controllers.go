package dispatch

import (
	"context"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/revisions"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/workflows"
)

// reconcileFunc does some work on a key in this process.
type reconcileFunc func(context.Context, reconcile.Key) error

// controller is what the dispatcher knows of the controller of one kind of object.
type controller struct {
	// kind names the objects in logs and metrics.
	kind      string
	taskQueue workflows.TaskQueue
	waiters   *reconcile.Waiters
	due       func(context.Context, reconcile.Key) (reconcile.Due, error)
	// workflow returns the workflow that does the work that is due.
	workflow func(reconcile.Key, reconcile.Due) workflowRef
	// reconcileDirect, if set, does what cannot wait for Temporal.
	reconcileDirect reconcileFunc
	// poll reads what is not watched, if due asks for that. It reports whether due may now give another answer.
	poll func(context.Context, reconcile.Key) (changed bool, _ error)
	// stall, if set, tells the object's owner of a panic.
	stall func(context.Context, reconcile.Key, *panics.Error) error
}

// workflowRef is what it takes to signal a workflow, or to start it. Temporal's client takes the function and its input untyped.
type workflowRef struct {
	id              string
	function, input any
}

// controllers holds them all.
type controllers struct {
	rollouts, routings, components, configs, dataplanes, distributions, gateways, analyses, notifications *controller
	releaseQueue, fleetNotifications                                                                      *controller
	// revisions holds the one that keeps the histories of each kind of workload.
	revisions map[write.Kind]*controller
	// hubs work on Fleets, whose workflows the fleetWaker signals.
	hubs *controller
	// aborts and withdrawals work on Rollouts and TrafficRoutings from the urgent queue. Like autoscalers and judges, they have no workflow.
	aborts, withdrawals, autoscalers, judges *controller
}

func newControllers(c Config) *controllers {
	histories := func(kind write.Kind, owner string, of *revisions.Workloads) *controller {
		return &controller{
			kind: kind.Name, taskQueue: workflows.ReleasesQueue, workflow: revisionWorkflow(c.Cluster, owner), waiters: &of.Waiters, due: of.Due, stall: of.Stall,
		}
	}
	return &controllers{
		rollouts: &controller{
			kind: "Rollout", taskQueue: workflows.ReleasesQueue, workflow: rolloutWorkflow(c.Cluster),
			waiters: &c.Rollouts.Waiters, due: c.Rollouts.Due, reconcileDirect: c.Rollouts.ReconcileDirect, stall: c.Rollouts.Stall,
		},
		revisions: map[write.Kind]*controller{
			write.Deployment:  histories(write.Deployment, workflows.OwnerDeployment, c.Revisions.Deployments),
			write.StatefulSet: histories(write.StatefulSet, workflows.OwnerStatefulSet, c.Revisions.StatefulSets),
		},
		components: &controller{
			kind: "Component", taskQueue: workflows.ReleasesQueue, workflow: revisionWorkflow(c.Cluster, workflows.OwnerComponent),
			waiters: &c.Components.Waiters, due: c.Components.Due, poll: c.Components.Poll, stall: c.Components.Stall,
		},
		configs: &controller{
			kind: "Config", taskQueue: workflows.ReleasesQueue, workflow: keyedWorkflow(c.Cluster.ConfigID, workflows.Config),
			waiters: &c.Configs.Waiters, due: c.Configs.Due, reconcileDirect: c.Configs.ReconcileDirect, stall: c.Configs.Stall,
		},
		analyses: &controller{
			kind: "Analysis", taskQueue: workflows.ReleasesQueue, workflow: keyedWorkflow(c.Cluster.AnalysisID, workflows.Analysis),
			waiters: &c.Analyses.Waiters, due: c.Analyses.Due, reconcileDirect: c.Analyses.ReconcileDirect, stall: c.Analyses.Stall,
		},
		notifications: &controller{
			kind: "Notification", taskQueue: workflows.ReleasesQueue, workflow: keyedWorkflow(c.Cluster.NotificationID, workflows.Notification),
			waiters: &c.Notifications.Waiters, due: c.Notifications.Due, stall: c.Notifications.Stall,
		},
		fleetNotifications: &controller{
			kind: "FleetNotification", taskQueue: workflows.ReleasesQueue, workflow: keyedWorkflow(c.Cluster.FleetNotificationID, workflows.FleetNotification),
			waiters: &c.FleetNotifications.Waiters, due: c.FleetNotifications.Due, stall: c.FleetNotifications.Stall,
		},
		releaseQueue: &controller{
			kind: "ReleasePolicy", taskQueue: workflows.ReleasesQueue, workflow: keyedWorkflow(c.Cluster.ReleaseQueueID, workflows.ReleaseQueue),
			waiters: &c.ReleaseQueue.Waiters, due: c.ReleaseQueue.Due,
		},
		hubs: &controller{
			kind: "Fleet", waiters: &reconcile.Waiters{}, stall: c.Hub.Stall,
			workflow: func(key reconcile.Key, _ reconcile.Due) workflowRef { return workflowRef{id: c.Cluster.FleetID(key)} },
			reconcileDirect: func(ctx context.Context, key reconcile.Key) error {
				return c.Hub.TurnBackDirect(ctx, key, c.Members.Members)
			},
		},
		routings: &controller{
			kind: "TrafficRouting", taskQueue: workflows.RoutingQueue, workflow: keyedWorkflow(c.Cluster.TrafficRoutingID, workflows.TrafficRouting),
			waiters: &c.Routings.Waiters, due: c.Routings.Due, reconcileDirect: c.Routings.ReconcileDirect, stall: c.Routings.Stall,
		},
		gateways: &controller{
			kind: "GatewayProxy", taskQueue: workflows.RoutingQueue, workflow: keyedWorkflow(c.Cluster.GatewaySyncID, workflows.GatewaySync),
			waiters: &c.Gateways.Waiters, due: c.Gateways.Due, reconcileDirect: c.Gateways.ReconcileDirect, stall: c.Gateways.Stall,
		},
		dataplanes: &controller{
			kind: "Dataplane", taskQueue: workflows.MeshQueue, workflow: keyedWorkflow(c.Cluster.DataplaneSyncID, workflows.DataplaneSync),
			waiters: &c.Dataplanes.Waiters, due: c.Dataplanes.Due, reconcileDirect: c.Dataplanes.ReconcileDirect,
		},
		distributions: &controller{
			kind: "Distribution", taskQueue: workflows.MeshQueue, workflow: keyedWorkflow(c.Cluster.DistributionID, workflows.Distribution),
			waiters: &c.Distributions.Waiters, due: c.Distributions.Due, reconcileDirect: c.Distributions.ReconcileDirect,
		},
		aborts: &controller{
			kind: "Rollout", waiters: &c.Rollouts.Waiters, reconcileDirect: c.UrgentRollouts.ReconcileDirect, stall: c.Rollouts.Stall,
		},
		withdrawals: &controller{
			kind: "TrafficRouting", waiters: &c.Routings.Waiters, reconcileDirect: c.UrgentRoutes.ReconcileDirect, stall: c.Routings.Stall,
		},
		autoscalers: &controller{kind: "HorizontalPodAutoscaler", reconcileDirect: c.Autoscalers.ReconcileDirect},
		judges:      &controller{kind: "Judge", stall: c.Judges.Stall},
	}
}

// ofWorkflow returns the controller that a workflow works for.
func (all *controllers) ofWorkflow(id string, key reconcile.Key) *controller {
	for _, c := range []*controller{
		all.routings, all.components, all.configs, all.dataplanes, all.distributions, all.gateways, all.analyses, all.notifications,
		all.releaseQueue, all.hubs, all.fleetNotifications, all.revisions[write.Deployment], all.revisions[write.StatefulSet],
	} {
		if c.workflow(key, reconcile.Due{}).id == id {
			return c
		}
	}
	// The ID of a release's workflow cannot be derived from its key.
	return all.rollouts
}

// keyedWorkflow is for a workflow whose input is the key.
func keyedWorkflow(id func(reconcile.Key) string, function func(workflow.Context, reconcile.Key) error) func(reconcile.Key, reconcile.Due) workflowRef {
	return func(key reconcile.Key, _ reconcile.Due) workflowRef {
		return workflowRef{id: id(key), function: function, input: key}
	}
}

func rolloutWorkflow(cluster workflows.ClusterName) func(reconcile.Key, reconcile.Due) workflowRef {
	return func(key reconcile.Key, due reconcile.Due) workflowRef {
		if due.Release == "" {
			return workflowRef{id: cluster.RolloutID(key), function: workflows.Rollout, input: key}
		}
		release := activities.ReleaseKey{Key: key, Release: due.Release}
		return workflowRef{id: cluster.ReleaseID(release), function: workflows.Release, input: release}
	}
}

func revisionWorkflow(cluster workflows.ClusterName, kind string) func(reconcile.Key, reconcile.Due) workflowRef {
	return func(key reconcile.Key, _ reconcile.Due) workflowRef {
		history := workflows.HistoryKey{Kind: kind, Key: key}
		return workflowRef{id: cluster.RevisionID(history), function: workflows.Revision, input: history}
	}
}
