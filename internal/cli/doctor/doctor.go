// Package doctor checks an install of Sluice, and what a release there would meet.
// It writes only scratch routes, for ExamineGateway, and the annotation with which it has a Fleet ask its clusters.
package doctor

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/routes"
)

// Result is what a check has found.
type Result string

// The values of Result. Skipped is for what the caller may not look at, and for what cannot be tried.
const (
	OK      Result = "OK"
	Warning Result = "Warning"
	Failed  Result = "Failed"
	Skipped Result = "Skipped"
)

// Finding is the result of one check. Unless that is OK, its message says what to do.
type Finding struct {
	Check   string `json:"check"`
	Result  Result `json:"result"`
	Message string `json:"message"`
}

// Doctor examines one cluster.
type Doctor struct {
	Config *rest.Config
	Client *kube.Client
	// Namespace is the caller's, and WorkerNamespace the worker's.
	Namespace, WorkerNamespace string

	// worker is what the Lease's holder has said of itself, if anything.
	worker *install.Worker
	// mode is the hold mode whose policies the cluster has, if that is known.
	mode     v1alpha1.HoldMode
	check    string
	findings []Finding
}

// Examine checks the install and, if one is named, a Rollout. It fails only when the cluster cannot be asked at all.
func (d *Doctor) Examine(ctx context.Context, rollout string) ([]Finding, error) {
	if err := d.install(ctx, rollout); err != nil {
		return nil, err
	}
	if rollout == "" {
		d.run(ctx, "Gateways", d.gateways)
		d.run(ctx, "Schedule", func(ctx context.Context) error { return d.releasePolicies(ctx, nil) })
		d.run(ctx, "Fleet", d.fleets)
		return d.findings, ctx.Err()
	}
	var found *v1alpha1.Rollout
	d.run(ctx, "Rollout", func(ctx context.Context) (err error) {
		found, err = d.rollout(ctx, rollout)
		return err
	})
	if found != nil {
		d.run(ctx, "Quota", func(ctx context.Context) error { return d.quota(ctx, found) })
		d.traffic(ctx, found)
		d.run(ctx, "Schedule", func(ctx context.Context) error { return d.releasePolicies(ctx, found) })
		d.check = "Fleet"
		d.membership(found)
	}
	return d.findings, ctx.Err()
}

func (d *Doctor) install(ctx context.Context, rollout string) error {
	if err := d.cluster(ctx); err != nil {
		return err
	}
	d.run(ctx, "CRDs", d.crds)
	d.run(ctx, "Hold", d.hold)
	d.run(ctx, "Worker", d.lease)
	d.run(ctx, "Temporal", d.temporal)
	d.run(ctx, "Rights", d.workerRights)
	d.run(ctx, "Rights", func(ctx context.Context) error { return d.callerRights(ctx, rollout) })
	return nil
}

// run makes one check. One that fails holds up no other.
func (d *Doctor) run(ctx context.Context, name string, check func(context.Context) error) {
	d.check = name
	switch err := check(ctx); {
	case apierrors.IsForbidden(err):
		d.find(Skipped, "%v", err)
	case err != nil:
		d.find(Failed, "%v", err)
	}
}

func (d *Doctor) find(result Result, format string, args ...any) {
	d.findings = append(d.findings, Finding{d.check, result, fmt.Sprintf(format, args...)})
}

// routesController returns the worker's own controller, reading straight from the API server.
func (d *Doctor) routesController(scope kube.Scope) *routes.Controller {
	access := reconcile.Kube{Client: d.Client, Cache: kube.Uncached(d.Client, scope), Runtime: reconcile.System{}}
	return &routes.Controller{Kube: access, ReportsStaleAfter: time.Minute}
}
