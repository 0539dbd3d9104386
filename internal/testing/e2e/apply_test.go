package e2e

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// Starting kubectl, and having it read the schemas, costs far more CPU than its requests do. So a plain
// or a forced apply of the usual kinds is made here, with the same requests that kubectl would send.

const kubectlManager = "kubectl-client-side-apply"

var usualKinds = []write.Kind{
	write.Deployment, write.Service, write.Gateway, write.HTTPRoute, write.GRPCRoute,
	write.Rollout, write.TrafficRouting, write.GatewayProxy, write.AnalysisTemplate, write.Component,
}

// apply does what `kubectl apply` does with some manifests and flags.
func (w *world) apply(manifests string, flags ...string) {
	w.Helper()
	if forced := slices.Equal(flags, forcedApply); forced || len(flags) == 0 {
		if requests, possible := w.requestsToApply(manifests, forced); possible {
			for _, send := range requests {
				require.NoError(w, send())
			}
			return
		}
	}
	require.NoError(w, w.tryApply(manifests, flags...))
}

// requestsToApply returns a request for each manifest, unless one of them needs kubectl itself.
func (w *world) requestsToApply(manifests string, forced bool) (requests []func() error, possible bool) {
	w.Helper()
	// Without a first line of its own, the library takes a flow mapping for JSON.
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader("---\n" + manifests))
	seen := map[string]bool{}
	for {
		var object *unstructured.Unstructured
		switch err := documents.Decode(&object); {
		case errors.Is(err, io.EOF):
			return requests, true
		case err != nil:
			return nil, false
		case object == nil:
			continue
		}
		key, send := object.GetKind()+"/"+object.GetName(), w.requestToApply(object, forced)
		if send == nil || seen[key] {
			return nil, false
		}
		seen[key], requests = true, append(requests, send)
	}
}

// requestToApply returns the request that creates or patches an object, or nil if it needs kubectl itself.
func (w *world) requestToApply(object *unstructured.Unstructured, forced bool) func() error {
	w.Helper()
	at := slices.IndexFunc(usualKinds, func(kind write.Kind) bool {
		return kind.GroupVersion().WithKind(kind.Name) == object.GroupVersionKind()
	})
	if at < 0 || object.GetNamespace() != "" {
		return nil
	}
	kind := usualKinds[at]
	live, err := api.GetAny(w.ctx, kind, w.namespace, object.GetName())
	require.NoError(w, err)
	object.SetNamespace(w.namespace)
	resource := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace)
	var lastApplied string
	if live != nil {
		lastApplied = live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	}

	if forced {
		if lastApplied != "" {
			// kubectl would first move the fields of the earlier applies to the new manager.
			return nil
		}
		return func() error {
			options := metav1.PatchOptions{FieldManager: "gitops", Force: new(true), FieldValidation: metav1.FieldValidationStrict}
			_, err := resource.Patch(w.ctx, object.GetName(), types.ApplyPatchType, w.encode(object), options)
			return err
		}
	}
	w.recordAsApplied(object)
	if live == nil {
		return func() error {
			_, err := resource.Create(w.ctx, object, metav1.CreateOptions{FieldManager: kubectlManager, FieldValidation: metav1.FieldValidationStrict})
			return err
		}
	}
	// Only Sluice's own kinds are patched here. The others need a strategic merge, or are what the guard's tests are about.
	if kind.Group != v1alpha1.GroupVersion.Group || lastApplied == "" {
		return nil
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(lastApplied), w.encode(object), w.encode(live))
	require.NoError(w, err)
	return func() error {
		options := metav1.PatchOptions{FieldManager: kubectlManager, FieldValidation: metav1.FieldValidationStrict}
		_, err := resource.Patch(w.ctx, object.GetName(), types.MergePatchType, patch, options)
		return err
	}
}

// recordAsApplied adds the annotation from which the next apply learns which fields have been dropped.
func (w *world) recordAsApplied(object *unstructured.Unstructured) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	object.SetAnnotations(annotations)
	annotations[corev1.LastAppliedConfigAnnotation] = string(w.encode(object))
	object.SetAnnotations(annotations)
}

func (w *world) encode(object *unstructured.Unstructured) []byte {
	encoded, err := object.MarshalJSON()
	require.NoError(w, err)
	return encoded
}
