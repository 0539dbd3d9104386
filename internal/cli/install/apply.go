package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// helmRelease is the annotation by which Helm marks what it manages.
const helmRelease = "meta.helm.sh/release-name"

const leftToHelm = "left to Helm"

// Step is what has been done to one object.
type Step struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Result string `json:"result"`
}

// Installer applies the embedded manifests.
type Installer struct {
	Client *kube.Client
	// Downgrade allows CRDs to lose fields, and with them what has been stored there.
	Downgrade bool
	// SkipPolicy leaves the admission policies out.
	SkipPolicy bool
	// Steps is what it has done so far.
	Steps []Step
}

// CRDs applies the CRDs and the admission policies, and returns once the CRDs are served.
func (i *Installer) CRDs(ctx context.Context) error {
	state, err := CheckCRDs(ctx, i.Client)
	if err != nil {
		return err
	}
	if len(state.Newer) > 0 && !i.Downgrade {
		return fmt.Errorf("nothing was changed, because the cluster's CRDs are newer than this program and have %s; "+
			"use the newer CLI, or pass --downgrade to remove those fields and what is stored in them", text.List(state.Newer))
	}
	crds, err := read("crds/*")
	if err != nil {
		return err
	}
	var policies Policies
	if !i.SkipPolicy {
		// The mode that the cluster has is kept, since an operator may have chosen it.
		if policies, err = CheckPolicies(ctx, i.Client); len(policies.wanted) == 0 {
			return cmp.Or(err, errors.New("nothing was changed, because the cluster serves no admission policies; Sluice needs Kubernetes 1.31 or later"))
		}
	}
	if err := i.apply(ctx, crds); err != nil {
		return err
	}
	// One policy reads Rollouts.
	if err := i.awaitServed(ctx, crds); err != nil {
		return err
	}
	if !policies.ByHelm {
		return i.apply(ctx, policies.wanted)
	}
	// Helm would refuse to take over a policy that is new in this version.
	for _, object := range policies.wanted {
		i.Steps = append(i.Steps, Step{object.GetKind(), object.GetName(), leftToHelm})
	}
	return nil
}

// Trial applies the rest of the plain manifest: the worker, from an image, and a Temporal for it.
func (i *Installer) Trial(ctx context.Context, image string) error {
	if worker, err := i.Client.Live.Deployments.Get(ctx, Namespace, Name); err != nil {
		return err
	} else if worker != nil && worker.Annotations[helmRelease] != "" {
		return fmt.Errorf("the worker in %s is managed by Helm, and was left as it is; use `helm upgrade`", Namespace)
	}
	objects, err := read("sluice.yaml")
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		group := object.GroupVersionKind().Group
		return group == "apiextensions.k8s.io" || group == "admissionregistration.k8s.io"
	})
	for _, object := range objects {
		if object.GetKind() == write.Deployment.Name {
			err = cmp.Or(err, setImage(object, image))
		}
	}
	if err != nil {
		return err
	}
	return i.apply(ctx, objects)
}

func setImage(deployment *unstructured.Unstructured, image string) error {
	field, _, _ := unstructured.NestedFieldNoCopy(deployment.Object, "spec", "template", "spec", "containers")
	if containers, _ := field.([]any); len(containers) == 1 {
		if container, ok := containers[0].(map[string]any); ok {
			container["image"] = image
			return nil
		}
	}
	return fmt.Errorf("the manifest's Deployment %s does not have one container", deployment.GetName())
}

func (i *Installer) apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		result, err := i.applyOne(ctx, object)
		if err != nil {
			return fmt.Errorf("%w; it is safe to run this again", err)
		}
		i.Steps = append(i.Steps, Step{object.GetKind(), object.GetName(), result})
	}
	return nil
}

func (i *Installer) applyOne(ctx context.Context, object *unstructured.Unstructured) (result string, _ error) {
	kind := kindOf(object)
	before, err := i.Client.GetAny(ctx, kind, object.GetNamespace(), object.GetName())
	if err != nil {
		return "", err
	}
	if before != nil && before.GetAnnotations()[helmRelease] != "" {
		return leftToHelm, nil
	}
	after, err := i.Client.Dynamic.Resource(kind.GroupVersionResource).Namespace(object.GetNamespace()).
		Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "sluice-install", Force: true})
	switch {
	case err != nil:
		return "", fmt.Errorf("apply %s %s: %w", kind.Name, object.GetName(), err)
	case before == nil:
		return "created", nil
	case before.GetResourceVersion() == after.GetResourceVersion() || (after.GetGeneration() > 0 && before.GetGeneration() == after.GetGeneration()):
		return "unchanged", nil
	default:
		return "updated", nil
	}
}

func (i *Installer) awaitServed(ctx context.Context, crds []*unstructured.Unstructured) error {
	type withConditions struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	for _, crd := range crds {
		if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			stored, err := i.Client.GetAny(ctx, kindOf(crd), "", crd.GetName())
			if stored == nil {
				return false, err
			}
			status, err := kube.Decode[withConditions](stored.Object)
			return err == nil && meta.IsStatusConditionTrue(status.Status.Conditions, "Established"), err
		}); err != nil {
			return fmt.Errorf("wait for CRD %s to be served; see `kubectl describe crd %[1]s`: %w", crd.GetName(), err)
		}
	}
	return nil
}
