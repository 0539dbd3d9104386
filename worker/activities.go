package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/adapter/temporalui"
	"sluice.dev/sluice/internal/engine/analyses"
	"sluice.dev/sluice/internal/engine/configs"
	"sluice.dev/sluice/internal/engine/dataplanes"
	"sluice.dev/sluice/internal/engine/distributions"
	"sluice.dev/sluice/internal/engine/fleets"
	"sluice.dev/sluice/internal/engine/gateways"
	"sluice.dev/sluice/internal/engine/notifications"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/releasequeue"
	"sluice.dev/sluice/internal/engine/revisions"
	"sluice.dev/sluice/internal/engine/rollouts"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/workflows"
)

// withOwnClient returns access to the same cluster behind a rate limit of its own.
func withOwnClient(access reconcile.Kube, config *rest.Config) (_ reconcile.Kube, err error) {
	access.Client, err = kube.NewClient(config, v1alpha1.FieldManager)
	return access, err
}

// newActivities makes the controllers. Those of each task queue share a client, and so a rate limit.
func (p *process) newActivities() (activities.Set, error) {
	o := p.options
	// A URL may hold credentials, which a flag would show to anyone who lists processes.
	o.hook.URL = cmp.Or(o.hook.URL, os.Getenv("SLUICE_REVISION_HOOK_URL"))
	if err := o.hook.Check(); err != nil {
		return activities.Set{}, err
	}
	if o.pollInterval < 100*time.Millisecond {
		return activities.Set{}, errors.New("--gateway-poll-interval must be at least 100ms")
	}
	if o.answerTimeout < time.Second {
		return activities.Set{}, errors.New("--fleet-answer-timeout must be at least 1s")
	}
	if o.historyLimit < 0 {
		return activities.Set{}, errors.New("--revision-history-limit must not be negative")
	}
	var kinds []schema.GroupKind
	for _, name := range o.componentKinds {
		if name == "" || !unicode.IsUpper(rune(name[0])) || strings.ContainsAny(name, "/ ") {
			return activities.Set{}, fmt.Errorf("--component-kinds %q: write Kind.group, such as StatefulSet.apps, or Kind for the core group", name)
		}
		kinds = append(kinds, schema.ParseGroupKind(name))
	}
	if p.uiAddress = cmp.Or(p.uiAddress, os.Getenv("SLUICE_UI_ADDRESS")); p.uiAddress != "" {
		if _, err := temporalui.Link(p.uiAddress, "", "", ""); err != nil {
			return activities.Set{}, err
		}
	}
	routing, routingErr := withOwnClient(p.access, kube.WithMaxInFlight(p.config, o.inFlight))
	mesh, meshErr := withOwnClient(p.access, p.config)
	// An order to revert must not wait behind the releases that it is about to stop.
	fleeting, fleetErr := withOwnClient(p.access, p.config)
	store := revisions.Store{Kube: p.access, Hook: o.hook, Limit: o.historyLimit}
	index := dataplane.NewIndex(o.mesh.dataplanes)
	return activities.Set{
		Rollouts:      &activities.Rollouts{Controller: p.newRollouts(p.access)},
		Revisions:     &activities.Revisions{Deployments: &revisions.Workloads{Store: store, Kind: write.Deployment}, StatefulSets: &revisions.Workloads{Store: store, Kind: write.StatefulSet}},
		Components:    &activities.Components{Components: &revisions.Components{Store: store, Kinds: kinds}},
		Configs:       &activities.Configs{Controller: &configs.Controller{Kube: p.access, PolicyInstalled: p.policies.PointPodsAtCopies}},
		Analyses:      &activities.Analyses{Controller: &analyses.Controller{Kube: p.access, Egress: o.outbound, JobsAllowed: o.analysisJobs}},
		Notifications: &activities.Notifications{Controller: &notifications.Controller{Kube: p.access, Kind: write.Rollout, Egress: o.outbound, Link: p.link}},
		ReleaseQueue:  &activities.ReleaseQueue{Controller: &releasequeue.Controller{Kube: p.access}},
		Routings:      &activities.Routings{Controller: p.newRoutes(routing)},
		Gateways:      &activities.Gateways{Controller: &gateways.Controller{Kube: routing}},
		Dataplanes:    &activities.Dataplanes{Controller: &dataplanes.Controller{Kube: mesh, Index: index, EventWriter: p.events}},
		Distributions: &activities.Distributions{Controller: &distributions.Controller{Kube: mesh, ReportsStaleAfter: o.mesh.staleAfter}},

		Members: &activities.Members{Members: &fleets.Members{Kube: fleeting}},
		Hub: &activities.Hub{Hub: &fleets.Hub{
			Kube: fleeting, Cluster: v1alpha1.ClusterName(p.self.Cluster), AnswerTimeout: o.answerTimeout, Metrics: p.metrics,
			Link: func(key reconcile.Key) string { return p.ifKnown(p.fleetLink(key, "")) },
		}},
		FleetNotifications: &activities.FleetNotifications{Notifications: activities.Notifications{
			Controller: &notifications.Controller{Kube: p.access, Kind: write.Fleet, Egress: o.outbound, Link: p.fleetLink},
		}},
	}, cmp.Or(routingErr, meshErr, fleetErr)
}

func (p *process) newRollouts(access reconcile.Kube) *rollouts.Controller {
	link := func(rollout reconcile.Key, release string) string { return p.ifKnown(p.link(rollout, release)) }
	return &rollouts.Controller{Kube: access, ClusterName: p.self.Cluster, Link: link, Policies: p.policies, Metrics: p.metrics, JobsAllowed: p.analysisJobs}
}

func (p *process) newRoutes(access reconcile.Kube) *routes.Controller {
	return &routes.Controller{Kube: access, Ask: probe.Ask, Metrics: p.metrics, ReportsStaleAfter: p.mesh.staleAfter}
}

// link returns the page of a release in Temporal's UI. Without the UI's address it guesses one, and it is empty if it cannot.
func (p *process) link(rollout reconcile.Key, release string) string {
	return p.page(workflows.ClusterName(p.self.Cluster).LatestID(activities.ReleaseKey{Key: rollout, Release: release}))
}

// fleetLink is link for a Fleet, all of whose releases have one workflow.
func (p *process) fleetLink(fleet reconcile.Key, _ string) string {
	return p.page(workflows.ClusterName(p.self.Cluster).FleetID(fleet))
}

func (p *process) page(id string) string {
	link, _ := temporalui.Link(p.uiAddress, p.self.Temporal.Address, p.self.Temporal.Namespace, id)
	return link
}

// ifKnown returns a link unless it is a guess, which does not belong in status.
func (p *process) ifKnown(link string) string {
	if p.uiAddress == "" && !temporalui.IsCloud(p.self.Temporal.Address) {
		return ""
	}
	return link
}
