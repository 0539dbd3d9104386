package analysisrun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/write"
)

// worker is what the worker's operator lets checks do. The zero value is a worker of which nothing is known.
type worker struct {
	// serviceAccount is in the worker's namespace.
	serviceAccount string
	outbound       egress.Policy
	jobs           bool
}

func (w worker) known() bool { return w.serviceAccount != "" }

// runsJobs is true unless the worker is known to run none.
func (w worker) runsJobs() bool { return w.jobs || !w.known() }

// findWorker reads the worker's settings from its Deployment.
func findWorker(ctx context.Context, client *kube.Client, namespace string) (worker, error) {
	list, err := client.Dynamic.Resource(write.Deployment.GroupVersionResource).Namespace(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=sluice"})
	if apierrors.IsForbidden(err) {
		return worker{}, fmt.Errorf("you may not list the Deployments in namespace %s", namespace)
	}
	if err != nil {
		return worker{}, fmt.Errorf("list the Deployments in namespace %s: %w", namespace, err)
	}
	for _, item := range list.Items {
		deployment, err := kube.Decode[appsv1.Deployment](item.Object)
		if err != nil {
			return worker{}, fmt.Errorf("read Deployment %s: %w", item.GetName(), err)
		}
		if pod := deployment.Spec.Template; pod.Labels["app.kubernetes.io/component"] == "worker" {
			return workerOf(pod.Spec)
		}
	}
	return worker{}, fmt.Errorf("namespace %s has no worker; name the worker's namespace with --worker-namespace", namespace)
}

func workerOf(pod corev1.PodSpec) (worker, error) {
	found := worker{serviceAccount: cmp.Or(pod.ServiceAccountName, "default")}
	flags := pflag.NewFlagSet("sluice-worker", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringSliceVar(&found.outbound.Hosts, "outbound-hosts", nil, "")
	flags.StringSliceVar(&found.outbound.ExtraHosts, "outbound-extra-hosts", nil, "")
	flags.BoolVar(&found.outbound.AllowLinkLocal, "outbound-allow-link-local", false, "")
	flags.BoolVar(&found.jobs, "analysis-jobs", false, "")
	at := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "worker" })
	if err := flags.Parse(pod.Containers[max(at, 0)].Args); err != nil {
		return worker{}, fmt.Errorf("read the worker's flags: %w", err)
	}
	return found, nil
}
