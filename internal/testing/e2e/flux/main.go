// Command flux does one reconciliation of a Flux Kustomization, for the end-to-end tests. It applies the
// manifests on standard input with Flux's own libraries and kustomize-controller's options, and prints what
// it did to each object. It is a module of its own so that Sluice does not depend on those libraries.
//
// Usage: flux [-wait DURATION] NAMESPACE [KUSTOMIZATION_FILE...]
//
// Each file is merged into the Kustomization, of which spec.wait, spec.timeout, spec.ignore and spec.healthCheckExprs count.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/clusterreader"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const fieldManager = "kustomize-controller"

type kustomization struct {
	Spec struct {
		Wait    bool            `json:"wait"`
		Timeout metav1.Duration `json:"timeout"`
		Ignore  []struct {
			Target *jsondiff.Selector `json:"target"`
			Paths  []string           `json:"paths"`
		} `json:"ignore"`
		HealthCheckExprs []kustomize.CustomHealthCheck `json:"healthCheckExprs"`
	} `json:"spec"`
}

func main() {
	timeout := flag.Duration("wait", 0, "wait this long for the objects to be healthy, whatever the Kustomization says")
	flag.Parse()
	if err := reconcile(context.Background(), flag.Arg(0), flag.Args()[1:], *timeout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func reconcile(ctx context.Context, namespace string, files []string, timeout time.Duration) error {
	var k kustomization
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := yaml.Unmarshal(text, &k); err != nil {
			return fmt.Errorf("read %s: %w", file, err)
		}
	}
	manager, err := newManager(k)
	if err != nil {
		return err
	}
	objects, err := utils.ReadObjects(os.Stdin)
	if err != nil {
		return err
	}
	for _, object := range objects {
		object.SetNamespace(namespace)
	}
	manager.SetOwnerLabels(objects, "web", namespace)
	if err := normalize.UnstructuredList(objects); err != nil {
		return err
	}
	changes, err := manager.ApplyAllStaged(ctx, objects, applyOptions(k))
	if err != nil {
		return err
	}
	fmt.Println(changes)
	if timeout == 0 && k.Spec.Wait {
		timeout = k.Spec.Timeout.Duration
	}
	if timeout == 0 {
		return nil
	}
	// The controller looks every 5 s. Looking more often finds more wrong answers.
	return manager.WaitForSetWithContext(ctx, changes.ToObjMetadataSet(), ssa.WaitOptions{Interval: 250 * time.Millisecond, Timeout: timeout, FailFast: true})
}

func newManager(k kustomization) (*ssa.ResourceManager, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	api, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	options := polling.Options{ClusterReaderFactory: engine.ClusterReaderFactoryFunc(clusterreader.NewDirectClusterReader)}
	if len(k.Spec.HealthCheckExprs) > 0 {
		newReader, err := cel.NewStatusReader(k.Spec.HealthCheckExprs)
		if err != nil {
			return nil, err
		}
		options.CustomStatusReaders = []engine.StatusReader{newReader(api.RESTMapper())}
	}
	poller := polling.NewStatusPoller(api, api.RESTMapper(), options)
	return ssa.NewResourceManager(api, poller, ssa.Owner{Field: fieldManager, Group: "kustomize.toolkit.fluxcd.io"}), nil
}

func applyOptions(k kustomization) ssa.ApplyOptions {
	options := ssa.DefaultApplyOptions()
	options.Cleanup = ssa.ApplyCleanupOptions{
		Annotations: []string{corev1.LastAppliedConfigAnnotation},
		FieldManagers: []ssa.FieldManager{
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: "before-first-apply", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: fieldManager, OperationType: metav1.ManagedFieldsOperationUpdate},
		},
	}
	for _, rule := range k.Spec.Ignore {
		options.DriftIgnoreRules = append(options.DriftIgnoreRules, jsondiff.IgnoreRule{Paths: rule.Paths, Selector: rule.Target})
	}
	return options
}
