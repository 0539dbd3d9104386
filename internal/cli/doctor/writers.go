package doctor

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// repairMemory is how long a repair is worth a warning.
const repairMemory = 7 * 24 * time.Hour

// writers says whom Sluice has had to repair after, on the routes of some traffic and on every Service of the same pods.
func (d *Doctor) writers(ctx context.Context, t v1alpha1.Traffic) error {
	services, err := d.Client.Live.Services.List(ctx, d.Namespace, nil)
	if err != nil {
		return err
	}
	routes, err := kube.Uncached(d.Client, d.scope()).ReadRoutes(ctx, d.Client.Live, d.Namespace, t.Routes)
	if err != nil {
		return err
	}
	before := len(d.findings)
	for _, split := range services {
		if split.Name != string(t.Service) {
			continue
		}
		for _, service := range services {
			if service == split || (backend.MarkedFor(split) != "" && backend.MarkedFor(service) == backend.MarkedFor(split)) {
				d.repairs("Service "+service.Name, service)
			}
		}
		d.refusedAppliers(split)
	}
	for _, r := range routes {
		d.repairs(r.Ref().String(), r)
	}
	if len(d.findings) == before {
		d.find(OK, "Sluice has not had to repair Service %s or its routes in the last week", t.Service)
	}
	return nil
}

func (d *Doctor) repairs(title string, object metav1.Object) {
	for _, repair := range write.Repairs(object) {
		if age := time.Since(repair.At); age < repairMemory {
			d.find(Warning, "%s had to be repaired after a write by %s, most recently %s ago; that is expected if the object was edited, recreated or restored, and otherwise an admission policy may be missing",
				title, repair.Writer, duration.HumanDuration(max(age, 0)))
		}
	}
}

// refusedAppliers names the managers whose applies hold mode Always refuses while a Service is pinned.
func (d *Doctor) refusedAppliers(service metav1.Object) {
	var managers []string
	for _, entry := range service.GetManagedFields() {
		if write.Applies(entry) && write.Owns(entry, "spec", "selector") {
			managers = append(managers, entry.Manager)
		}
	}
	if slices.Sort(managers); d.mode == v1alpha1.HoldAlways && len(managers) > 0 {
		d.find(Warning, "%s writes Service %s with server-side apply, which hold mode Always refuses during a release or a standby; see docs/gitops.md#in-hold-mode-always for what to do",
			text.List(managers), service.GetName())
	}
}
