package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

const backendTLS = `
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata:
  name: %s
  labels: {team: shop, app.kubernetes.io/managed-by: Helm, kustomize.toolkit.fluxcd.io/name: shop}
  annotations: {meta.helm.sh/release-name: shop, argocd.argoproj.io/tracking-id: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: cart}, {group: "", kind: Service, name: %s}]
  validation: {hostname: web.example, wellKnownCACertificates: System}
`

func policyKind(name string) *profile.PolicyKind {
	return profile.PolicyKinds[slices.IndexFunc(profile.PolicyKinds, func(kind *profile.PolicyKind) bool { return kind.Name == name })]
}

var tlsPolicies = policyKind("BackendTLSPolicy").At("v1")

// copies returns the objects of a kind that Sluice has made in the namespace, by name.
func (w *world) copies(kind write.Kind) map[string]unstructured.Unstructured {
	found, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).List(w.ctx, metav1.ListOptions{LabelSelector: v1alpha1.LabelWorkloadUID})
	copies := map[string]unstructured.Unstructured{}
	if assert.NoError(w, err) {
		for _, object := range found.Items {
			copies[object.GetName()] = object
		}
	}
	return copies
}

// withoutGateway returns a world in which web has been adopted, behind an Ingress that nothing serves. The sandbox's pods speak no TLS.
func withoutGateway(t *testing.T, manifests, more string) *world {
	t.Helper()
	w := newWorld(t, "on-change")
	w.apply(backed("web", 1) + nginxIngress + manifests)
	w.adopt(setup{routes: "{kind: Ingress, name: web}", steps: halfway, confirm: "settle: 100ms, drain: 100ms", more: more})
	return w
}

func TestATLSPolicyCoversEachTwinForAsLongAsARouteNamesIt(t *testing.T) {
	t.Parallel()
	w := withoutGateway(t, fmt.Sprintf(backendTLS, "tls", "web"), "standby: {duration: 1h}")
	users := w.object(tlsPolicies, "tls")
	var witnessed atomic.Bool
	w.beforeWrites(func(next request) {
		for _, twin := range []string{"web-canary", "web-canary-witness"} {
			if strings.HasPrefix(next.resource, "trafficroutings/web") && strings.Contains(next.body, `Service":"`+twin+`"`) && !strings.HasSuffix(next.resource, "status") {
				assert.Contains(w, w.copies(tlsPolicies), "tls-"+twin)
				witnessed.Store(witnessed.Load() || twin == "web-canary-witness")
			}
		}
		if next.resource == "backendtlspolicies/tls-web-canary" && next.method == "DELETE" {
			assert.Nil(w, get(w, api.Live.Routes[v1alpha1.KindIngress], "web-web-canary"))
		}
	})

	w.start("web:v2")
	w.awaitPause(2)
	made := w.copies(tlsPolicies)["tls-web-canary"]
	assert.Equal(t, "map[targetRefs:[map[group: kind:Service name:web-canary]] validation:map[hostname:web.example wellKnownCACertificates:System]]", fmt.Sprint(made.Object["spec"]))
	assert.Equal(t, "shop", made.GetLabels()["team"])
	assert.NotRegexp(t, "(?i)helm|flux|argo|last-applied", fmt.Sprint(made.GetLabels(), made.GetAnnotations()))
	assert.Equal(t, users, w.object(tlsPolicies, "tls"))

	awaitHostname := func(hostname string) {
		w.eventually(func(t *assert.CollectT) {
			assert.Equal(t, hostname, route.Map(w.copies(tlsPolicies)["tls-web-canary"].Object, "spec", "validation")["hostname"])
		})
	}
	w.patch(tlsPolicies, "tls", `{"spec":{"validation":{"hostname":"edited.example"}}}`)
	awaitHostname("edited.example")
	w.patch(tlsPolicies, "tls-web-canary", `{"spec":{"validation":{"hostname":"stray.example"}}}`)
	awaitHostname("edited.example")
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.True(t, witnessed.Load())
	w.eventually(func(t *assert.CollectT) { assert.Empty(t, w.copies(tlsPolicies)) })

	w.start("web:v3")
	w.awaitPause(2)
	made = w.copies(tlsPolicies)["tls-web-canary"]
	assert.Equal(t, get(w, api.Live.Services, "web-canary").OwnerReferences, made.GetOwnerReferences())
	assert.NotEqual(t, write.Rollout.Name, made.GetOwnerReferences()[0].Kind)
	w.kubectl("delete", "rollout", "web", "--cascade=foreground", "--timeout=90s")
	w.eventually(func(t *assert.CollectT) { assert.Empty(t, w.copies(tlsPolicies)) })
}

func TestAPolicyThatCannotBeCopiedStallsBeforeTrafficMovesAndHoldsUpNoAbort(t *testing.T) {
	t.Parallel()
	w := withoutGateway(t, fmt.Sprintf(backendTLS, "tls", "web"), "")
	w.apply(fmt.Sprintf(backendTLS, "tls-web-canary", "other"))
	w.deny(tlsPolicies.Group, tlsPolicies.Resource, "!('sluice.dev/workload-uid' in object.metadata.labels)", "only the platform team writes these")
	w.eventually(func(t *assert.CollectT) {
		_, err := w.tryKubectl("", "label", "backendtlspolicy", "tls", "--dry-run=server", "sluice.dev/workload-uid=any")
		assert.ErrorContains(t, err, "only the platform team")
	})
	w.setImage("web:v2")
	w.awaitStalled("PolicyNotCopied", "BackendTLSPolicy tls cannot be copied for Service web-canary, because BackendTLSPolicy tls-web-canary has the name")
	w.kubectl("delete", "backendtlspolicy", "tls-web-canary")
	status := w.awaitStalled("WriteRefused", "to copy BackendTLSPolicy tls for Service web-canary")
	assert.False(t, status.Release.Routed)
	w.sluice("abort", "web")
	w.awaitAborted()
	w.kubectl("delete", "validatingadmissionpolicybinding", w.namespace)

	answer := func(name, condition string) {
		w.kubectl("patch", "backendtlspolicy", name, "--subresource=status", "--type=merge", "-p", `{"status":{"ancestors":[{"ancestorRef":{"name":"edge"},
			"controllerName":"example.com/gateway","conditions":[{"type":"Accepted","lastTransitionTime":"2030-01-01T00:00:00Z",`+condition+`}]}]}}`)
	}
	const accepted = `"status":"True","reason":"Accepted","message":""`
	answer("tls", accepted)
	w.setImage("web:v3")
	w.awaitPhase(v1alpha1.PhaseProgressing, "Waiting for the gateway to accept BackendTLSPolicy tls-web-canary")
	answer("tls-web-canary", `"status":"False","reason":"Invalid","message":"too many policies"`)
	status = w.awaitStalled("PolicyNotCopied", "accepts BackendTLSPolicy tls but refuses its copy for the canary, tls-web-canary: too many policies")
	assert.Zero(t, status.RequestedWeight)
	answer("tls-web-canary", accepted)
	w.awaitPause(2)
}

// minimalCRD returns a definition that takes any spec, and gives each a default.
func minimalCRD(group, resource, kind string, versions ...string) string {
	for i, version := range versions {
		versions[i] = fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {
  spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {defaulted: {type: boolean, default: true}}}}}}}`, version, i == 0)
	}
	return fmt.Sprintf(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.%[1]s, annotations: {api-approved.kubernetes.io: "unapproved, for a test"}}
spec: {group: %[1]s, scope: Namespaced, names: {plural: %[2]s, kind: %[3]s}, versions: [%[4]s]}
`, group, resource, kind, strings.Join(versions, ", "))
}

func (w *world) install(crds string) {
	w.Helper()
	w.apply(crds)
	_, err := w.tryKubectl(crds, "wait", "--for=condition=Established", "-f", "-")
	require.NoError(w, err)
}

// toService returns the part of a Cilium policy that lets all its pods reach a Service.
func toService(name, namespace string) string {
	return "endpointSelector: {}, egress: [{toServices: [{k8sService: {serviceName: " + name + ", namespace: " + namespace + "}}]}]"
}

func TestEveryKindOfPolicyIsCopiedOnce(t *testing.T) {
	t.Parallel()
	require.NoError(t, installIstio())
	const one, several = `targetRef: {group: "", kind: Service, name: web}`, `targetRefs: [{group: "", kind: Service, name: web}]`
	w := withoutGateway(t, "", "")
	host := "web." + w.namespace + ".svc.cluster.local"
	specs := map[string]string{
		"EnvoyFilter":         "configPatches: [{applyTo: CLUSTER, match: {cluster: {service: " + host + "}}, patch: {operation: MERGE, value: {connect_timeout: 1s}}}]",
		"CiliumNetworkPolicy": toService("web", w.namespace),
		"GCPBackendPolicy":    one, "HealthCheckPolicy": one, "GCPSessionAffinityPolicy": one,
		"TargetGroupConfiguration": "targetReference: {name: web}, defaultConfiguration: {targetGroupName: fixed}",
		"BackendTLSPolicy":         several + ", validation: {hostname: web.example, wellKnownCACertificates: System}",
		"DestinationRule":          "host: web, trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}",
		"WasmPlugin":               several + ", url: oci://plugins.example/auth",
		"TrafficExtension":         several + ", lua: {inlineCode: '-- nothing'}",
	}
	var crds, policies string
	var kinds []write.Kind
	for _, kind := range profile.PolicyKinds {
		if kind.ReadOnly() {
			continue
		}
		// The oldest version, so that a kind whose preferred one is missing is tried too.
		oldest := kind.At(kind.Versions[len(kind.Versions)-1])
		if kind.Name == tlsPolicies.Name {
			oldest = tlsPolicies
		} else if !strings.HasSuffix(kind.Group, ".istio.io") {
			crds += minimalCRD(kind.Group, kind.Resource, kind.Name, oldest.Version)
		}
		spec, special := specs[kind.Name]
		if !special {
			spec = several
		}
		kinds = append(kinds, oldest)
		policies += fmt.Sprintf("\n---\n{apiVersion: %s, kind: %s, metadata: {name: users}, spec: {%s}}", oldest.GroupVersion(), kind.Name, spec)
	}
	w.install(crds)
	w.apply(policies)
	// A client's namespace has a rule of its own for the Service.
	clients := newWorld(t, "none")
	clients.apply("{apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: users}, spec: {host: " + host + ", exportTo: [.]}}")

	w.start("web:v2")
	w.awaitPause(2)
	w.eventually(func(t *assert.CollectT) {
		for _, kind := range kinds {
			copies := w.copies(kind)
			require.Len(t, copies, 1, kind.Name)
			assert.Regexp(t, `(name|host|service|serviceName):web-canary\b`, fmt.Sprint(copies["users-web-canary"].Object["spec"]))
			assert.NotContains(t, fmt.Sprint(copies["users-web-canary"].Object["spec"]), "fixed")
		}
	})
	foreign := clients.copies(write.DestinationRule)["users-"+w.namespace+"-web-canary"]
	assert.Equal(t, map[string]any{"host": "web-canary." + w.namespace + ".svc.cluster.local", "exportTo": []any{"."}}, foreign.Object["spec"])
	assert.Empty(t, foreign.GetOwnerReferences())

	// The schemas' defaults are no reason to write again.
	var rewrites atomic.Int32
	w.beforeWrites(func(next request) {
		if strings.Contains(next.resource+next.body, "users-web-canary") || strings.Contains(next.resource, foreign.GetName()) {
			rewrites.Add(1)
		}
	})
	w.sluice("pause", "web")
	w.consistently(func() { assert.Zero(t, rewrites.Load()) })

	w.sluice("abort", "web")
	w.awaitAborted()
	w.eventually(func(t *assert.CollectT) {
		assert.Empty(t, clients.copies(write.DestinationRule))
		for _, kind := range kinds {
			assert.Empty(t, w.copies(kind), kind.Name)
		}
	})
}

func TestAServiceProfileThatHidesTheRouteStalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	kind := policyKind("ServiceProfile")
	w.install(minimalCRD(kind.Group, kind.Resource, kind.Name, kind.Versions[0]))
	name := "web." + w.namespace + ".svc.cluster.local"
	w.apply(app(1) + rollout("web", setup{}) + "\n---\n{apiVersion: linkerd.io/v1alpha2, kind: ServiceProfile, metadata: {name: " + name + "}, spec: {routes: [{name: all}]}}")
	w.patch(write.HTTPRoute, "web", `{"spec":{"parentRefs":[{"group":"core","kind":"Service","name":"web","port":80}]}}`)
	w.awaitStalled("RouteIgnored", "ServiceProfile "+name+" makes Linkerd ignore HTTPRoute web")

	// A gateway's route is not affected, and neither is any by a profile with no routes of its own.
	w.patch(write.HTTPRoute, "web", `{"spec":{"parentRefs":[{"name":"edge"}]}}`)
	w.awaitStable("web-v1")
	w.patch(write.HTTPRoute, "web", `{"spec":{"parentRefs":[{"group":"","kind":"Service","name":"web"}]}}`)
	w.awaitStalled("RouteIgnored", name)
	w.patch(kind.At(kind.Versions[0]), name, `{"spec":{"routes":null}}`)
	w.awaitStable("web-v1")
}

func TestAClusterWidePolicyThatLeavesTheCanaryOutStalls(t *testing.T) {
	t.Parallel()
	w := withoutGateway(t, "", "")
	kind := policyKind("CiliumClusterwideNetworkPolicy")
	w.install(strings.Replace(minimalCRD(kind.Group, kind.Resource, kind.Name, kind.Versions[0]), "Namespaced", "Cluster", 1))
	apply := func(spec string) {
		w.apply("{apiVersion: cilium.io/v2, kind: " + kind.Name + ", metadata: {name: " + w.namespace + "}, spec: {" + spec + "}}")
	}
	allowed := toService("web", w.namespace)
	apply(allowed)
	w.awaitStalled("PolicyNotCopied", kind.Name+" "+w.namespace+" lets its pods reach Service web")

	apply(strings.Replace(allowed, "toServices: [", "toServices: [{k8sService: {serviceName: web-canary, namespace: "+w.namespace+"}}, ", 1))
	w.awaitStable("web-v1")
	w.start("web:v2")
	w.awaitPause(2)
}

func TestATwinKeepsTheTrackingLabelByWhichAServiceMonitorSelects(t *testing.T) {
	t.Parallel()
	w := withoutGateway(t, "", "")
	w.install(minimalCRD(write.ServiceMonitor.Group, write.ServiceMonitor.Resource, write.ServiceMonitor.Name, write.ServiceMonitor.Version))
	w.kubectl("label", "service", "web", "app.kubernetes.io/managed-by=Helm", "helm.toolkit.fluxcd.io/name=shop")
	w.start("web:v2")
	w.awaitPause(2)
	assert.NotContains(t, get(w, api.Live.Services, "web-canary").Labels, "app.kubernetes.io/managed-by")

	newWorld(t, "none").apply(`{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: all}, spec: {
		namespaceSelector: {matchNames: [` + w.namespace + `]}, selector: {matchLabels: {app.kubernetes.io/managed-by: Helm}}}}`)
	w.eventually(func(t *assert.CollectT) {
		labels := get(w, api.Live.Services, "web-canary").Labels
		assert.Equal(t, "Helm", labels["app.kubernetes.io/managed-by"])
		assert.NotContains(t, labels, "helm.toolkit.fluxcd.io/name")
	})
}
