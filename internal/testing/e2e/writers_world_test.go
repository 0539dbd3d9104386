package e2e

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// forcedApply is how Flux and Argo CD apply on the server.
var forcedApply = []string{"--server-side", "--force-conflicts", "--field-manager=gitops"}

// waysToApply are the kubectl commands that write a whole manifest.
var waysToApply = [][]string{
	{"apply", "--server-side", "--field-manager=gitops"}, append([]string{"apply"}, forcedApply...), {"apply"}, {"replace"},
	// Neither of the last two may have left anything to conflict with.
	{"apply", "--server-side", "--field-manager=gitops"},
}

func inBothModes(t *testing.T, test func(t *testing.T, hold string)) {
	t.Helper()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			test(t, hold)
		})
	}
}

// behindAProxy returns a world with a gateway, and no application yet.
func behindAProxy(t *testing.T, hold string) *world {
	t.Helper()
	w := newWorld(t, cmp.Or(hold, "on-change"))
	w.apply(box.Gateway())
	w.listProxies(w.startProxy())
	return w
}

// applied is adopted, for an application and a Rollout that were applied together with some flags.
func applied(t *testing.T, s setup, flags ...string) *world {
	t.Helper()
	w := behindAProxy(t, s.hold)
	w.apply(s.manifests("web:v1"), flags...)
	w.awaitStable("web-v1")
	w.awaitSettled()
	w.startLoad()
	return w
}

// manifests returns all that a user keeps in Git, with an image.
func (s setup) manifests(image string) string {
	return strings.Replace(cmp.Or(s.app, app(4)), "web:v1", image, 1) + rollout("web", s)
}

func (w *world) tryApply(manifests string, flags ...string) error {
	_, err := w.tryKubectl(manifests, append([]string{"apply", "-f", "-"}, flags...)...)
	return err
}

// specs returns what decides where traffic goes: the specs of some objects called web, and Sluice's marks on them.
func (w *world) specs(kinds ...write.Kind) map[string]string {
	specs := map[string]string{}
	for _, kind := range kinds {
		object := unstructured.Unstructured{Object: w.object(kind, "web")}
		marks := map[string]string{"finalizers": strings.Join(object.GetFinalizers(), ",")}
		for _, entries := range []map[string]string{object.GetLabels(), object.GetAnnotations()} {
			for key, value := range entries {
				if strings.HasPrefix(key, "sluice.dev/") {
					marks[key] = value
				}
			}
		}
		text, err := json.Marshal([]any{object.GetGeneration(), marks, object.Object["spec"]})
		assert.NoError(w, err)
		specs[kind.Name] = string(text)
	}
	return specs
}

// assertAppliesChangeNothing writes manifests in every way, and checks that some kinds stay as they are.
func (w *world) assertAppliesChangeNothing(manifests string, kinds ...write.Kind) {
	w.Helper()
	before := w.specs(kinds...)
	for _, command := range waysToApply {
		_, err := w.tryKubectl(manifests, slices.Concat(command, []string{"-f", "-"})...)
		require.NoError(w, err)
		require.Equal(w, before, w.specs(kinds...), "after kubectl %s", command)
	}
}

// ownersOf names the managers that own a field of the spec of an object called web.
func (w *world) ownersOf(kind write.Kind, field string) (managers []string) {
	for _, entry := range (&unstructured.Unstructured{Object: w.object(kind, "web")}).GetManagedFields() {
		var owned map[string]map[string]json.RawMessage
		if assert.NoError(w, json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned)) && owned["f:spec"]["f:"+field] != nil {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// copyOf returns a function that applies an object's present spec later, as Flux does with what its rules ignore.
func (w *world) copyOf(kind write.Kind) (writeBack func() error) {
	live := w.object(kind, "web")
	stale := &unstructured.Unstructured{Object: map[string]any{"apiVersion": live["apiVersion"], "kind": live["kind"], "spec": live["spec"]}}
	stale.SetName("web")
	return func() error {
		options := metav1.ApplyOptions{FieldManager: "kustomize-controller", Force: true}
		_, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).Apply(w.ctx, "web", stale, options)
		return err
	}
}

// awaitRepair waits until Sluice has repaired a writer's damage to the HTTPRoute, and every proxy has loaded the repair.
// The share of traffic cannot show that: a proxy that has yet to load the damage has the right share too.
func (w *world) awaitRepair(writer string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		route, err := kube.Decode[gatewayv1.HTTPRoute](w.object(write.HTTPRoute, "web"))
		require.NoError(t, err)
		require.True(t, slices.ContainsFunc(write.Repairs(route), func(r write.Repair) bool { return r.Writer == writer }), "the route records the repair")
		i := slices.IndexFunc(route.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
			return len(rule.Filters) == 1 && rule.Filters[0].RequestRedirect != nil
		})
		require.NotEqual(t, -1, i, "the route has a probe")
		probe := route.Spec.Rules[i]
		for _, p := range w.proxies {
			assert.Contains(t, w.client.Get(w.ctx, p.URL+*probe.Matches[0].Path.Value).Location, string(*probe.Filters[0].RequestRedirect.Hostname))
		}
	})
}

// revertServiceAndRoute applies the user's own manifests over a release's split, and waits for the repair. No policy may be in force.
func (w *world) revertServiceAndRoute() {
	w.Helper()
	w.apply(sandbox.Service("web", "web")+sandbox.Route("web", "web"), forcedApply...)
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, get(w, api.Live.Services, "web").Spec.Selector, "pod-template-hash")
		assert.Len(t, w.rules("web"), 3)
	})
	w.awaitRepair("gitops")
}

// assertAnsweredOnlyBy checks that the steady load has met one image and no other.
func (w *world) assertAnsweredOnlyBy(image string) {
	w.Helper()
	responses := w.stopLoad()
	require.NotEmpty(w, responses)
	for _, response := range responses {
		require.Equal(w, image, response.Image)
	}
	w.startLoad(w.urls...)
}

func (w *world) doctor() string {
	printed, _ := w.trySluice("doctor", "web", "--worker-namespace", workerNamespace)
	return printed
}
