package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	typedcoordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/adapter/version"
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/plan/text"
)

// leaseLife is how long a live worker may take to renew the Lease.
const leaseLife = 6 * time.Second

func (d *Doctor) cluster(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(d.Config)
	if err != nil {
		return fmt.Errorf("configure the discovery client: %w", err)
	}
	answer, err := client.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	var server struct{ GitVersion string }
	if err == nil {
		err = json.Unmarshal(answer, &server)
	}
	if err != nil {
		return fmt.Errorf("ask for the cluster's version: %w", err)
	}
	d.check = "Cluster"
	d.find(OK, "Kubernetes %s at %s", server.GitVersion, d.Config.Host)
	return nil
}

func (d *Doctor) crds(ctx context.Context) error {
	state, err := install.CheckCRDs(ctx, d.Client)
	switch {
	case err != nil:
		return err
	case state.Err() != nil:
		return state.Err()
	case len(state.Newer) > 0:
		d.find(Warning, "The cluster's CRDs have %s, which this CLI does not know; upgrade the CLI", text.List(state.Newer))
	default:
		d.find(OK, "Installed and current")
	}
	return nil
}

func (d *Doctor) hold(ctx context.Context) error {
	policies, err := install.CheckPolicies(ctx, d.Client)
	d.mode = policies.Mode
	switch {
	case err != nil:
		return err
	case policies.Mode == "":
		d.find(Failed, "No admission policy keeps Deployments paused, so resuming one would roll out its template without the steps; run `sluice install --crds`")
	case len(policies.Missing) > 0:
		d.find(Failed, "Mode %s lacks the policy %s, so an apply can send requests to the wrong pods until Sluice repairs it; run `sluice install --crds`, and upgrade the chart if Helm manages the policies",
			policies.Mode, text.List(policies.Missing))
	default:
		d.find(OK, "The policies for mode %s are installed", policies.Mode)
	}
	return nil
}

// lease waits to see the Lease renewed, which needs no trust in anybody's clock.
func (d *Doctor) lease(ctx context.Context) error {
	leases, err := typedcoordinationv1.NewForConfig(d.Config)
	if err != nil {
		return fmt.Errorf("configure the Lease client: %w", err)
	}
	var first, last *coordinationv1.Lease
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, leaseLife, true, func(context.Context) (_ bool, err error) {
		if last, err = leases.Leases(d.WorkerNamespace).Get(ctx, install.LeaseName, metav1.GetOptions{}); first == nil {
			first = last
		}
		return err == nil && last.ResourceVersion != first.ResourceVersion && ptr.Deref(last.Spec.HolderIdentity, "") != "", err
	})
	logs := fmt.Sprintf("see `kubectl -n %s logs deployment/%s`", d.WorkerNamespace, install.Name)
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("no worker has run in namespace %s; install the chart, or name the worker's namespace with --worker-namespace, or %s", d.WorkerNamespace, logs)
	case wait.Interrupted(err) && ctx.Err() == nil:
		renewed := ptr.Deref(last.Spec.RenewTime, metav1.MicroTime(last.CreationTimestamp))
		return fmt.Errorf("no worker has been seen for %s, so no release moves; %s", duration.HumanDuration(time.Since(renewed.Time)), logs)
	case err != nil:
		return err
	}
	var worker install.Worker
	if err := json.Unmarshal([]byte(last.Annotations[install.AnnotationWorker]), &worker); err != nil {
		return fmt.Errorf("read the annotation %s of Lease %s: %w", install.AnnotationWorker, install.LeaseName, err)
	}
	d.worker = &worker
	scope := "all namespaces"
	if len(worker.Namespaces) > 0 {
		scope = text.List(worker.Namespaces)
	}
	d.find(OK, "Version %s runs as cluster %s, in %s", worker.Version, worker.Cluster, scope)
	if worker.Version != version.String() {
		d.find(Warning, "This CLI is version %s; use a CLI of the same version as the worker", version.String())
	}
	if !d.scope().Covers(d.Namespace) {
		d.find(Warning, "The worker does not manage namespace %s; add it to the chart's value namespaces", d.Namespace)
	}
	return nil
}
