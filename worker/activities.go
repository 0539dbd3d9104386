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
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/engine/revisions"
	"sluice.dev/sluice/internal/engine/rollouts"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/workflows"
)

// withOwnClient returns the same cluster behind a rate limit of its own.
func withOwnClient(cluster *activities.Cluster, config *rest.Config) (_ *activities.Cluster, err error) {
	cluster = new(*cluster)
	cluster.Client, err = kube.NewClient(config, v1alpha1.FieldManager)
	return cluster, err
}

func (p *process) newActivities() (activities.Set, error) {
	cluster, config, o := p.cluster, p.config, p.options
	// A URL may hold credentials, which a flag would show to anyone who lists processes.
	o.hook.URL = cmp.Or(o.hook.URL, os.Getenv("SLUICE_REVISION_HOOK_URL"))
	if err := o.hook.Check(); err != nil {
		return activities.Set{}, err
	}
	if o.pollInterval < 100*time.Millisecond {
		return activities.Set{}, errors.New("--gateway-poll-interval must be at least 100ms")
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
	link, err := newLink(cmp.Or(o.uiAddress, os.Getenv("SLUICE_UI_ADDRESS")), p.self)
	if err != nil {
		return activities.Set{}, err
	}
	routing, routingErr := withOwnClient(cluster, kube.WithMaxInFlight(config, o.inFlight))
	mesh, meshErr := withOwnClient(cluster, config)
	store := revisions.Store{Kube: cluster.Kube, Hook: o.hook, Limit: o.historyLimit}
	return activities.Set{
		Rollouts: &activities.Rollouts{Controller: newRollouts(cluster)}, Routings: &activities.Routings{Controller: newRoutes(routing)},
		Revisions:  &activities.Revisions{Deployments: &revisions.Deployments{Store: store}},
		Components: &activities.Components{Components: &revisions.Components{Store: store, Kinds: kinds}},
		Dataplanes: &activities.Dataplanes{Cluster: mesh, Index: dataplane.NewIndex(o.mesh.dataplanes)}, Distributions: &activities.Distributions{Cluster: mesh},
		Gateways: &activities.Gateways{Cluster: routing}, Analyses: &activities.Analyses{Cluster: cluster}, Notifications: &activities.Notifications{Cluster: cluster, Link: link},
	}, cmp.Or(routingErr, meshErr)
}

func newRollouts(c *activities.Cluster) *rollouts.Controller {
	return &rollouts.Controller{Kube: c.Kube, ClusterName: c.Name, Policies: c.Policies, Metrics: c.Metrics, JobsAllowed: c.JobsAllowed}
}

func newRoutes(c *activities.Cluster) *routes.Controller {
	return &routes.Controller{Kube: c.Kube, Ask: probe.Ask, Metrics: c.Metrics, ReportsStaleAfter: c.ReportsStaleAfter}
}

// newLink returns the function that finds a release in Temporal's UI. It gives nothing where the UI's address is not known.
func newLink(ui string, self install.Worker) (_ func(activities.ReleaseKey) string, err error) {
	if ui != "" {
		_, err = temporalui.Link(ui, "", "", "")
	}
	return func(key activities.ReleaseKey) string {
		link, _ := temporalui.Link(ui, self.Temporal.Address, self.Temporal.Namespace, workflows.ClusterName(self.Cluster).LatestID(key))
		return link
	}, err
}
