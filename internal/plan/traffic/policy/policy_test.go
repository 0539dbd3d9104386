package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

var web = types.NamespacedName{Namespace: "shop", Name: "web"}

func parse(t *testing.T, format string, args ...any) (object fields) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object))
	return object
}

func decode(t *testing.T, kind string, object fields) *Policy {
	t.Helper()
	traits := profile.PolicyKinds[slices.IndexFunc(profile.PolicyKinds, func(k *profile.PolicyKind) bool { return k.Name == kind })]
	p, err := Decoder(traits, traits.Versions[0])(object)
	require.NoError(t, err)
	return p
}

// aged returns policies of which each is older than the next, though its name comes later. A spec may start with a namespace and a colon.
func aged(t *testing.T, kind string, specs ...string) (policies []*Policy) {
	t.Helper()
	for i, spec := range specs {
		namespace := "shop"
		if !strings.HasPrefix(spec, "{") {
			namespace, spec, _ = strings.Cut(spec, ":")
		}
		p := decode(t, kind, parse(t, "{metadata: {namespace: %s, name: p%d}, spec: %s}", namespace, 9-i, spec))
		p.CreationTimestamp = metav1.NewTime(time.Unix(int64(i), 0))
		policies = append(policies, p)
	}
	return policies
}

func TestACopySaysOfTheTwinWhatIsInForceForTheService(t *testing.T) {
	const (
		service, canary, cart = `{group: "", kind: Service, name: web}`, `{group: "", kind: Service, name: web-canary}`, `{group: "", kind: Service, name: cart}`
		mutual, hashed        = "trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}", "trafficPolicy: {loadBalancer: {simple: RANDOM}}"
	)
	patch := func(cluster, operation string) string {
		return "{applyTo: CLUSTER, match: {cluster: {" + cluster + "}}, patch: {operation: " + operation + ", value: {connect_timeout: 1s}}}"
	}
	const byService, forCanary = "service: web.shop.svc.cluster.local", "service: web-canary.shop.svc.cluster.local"
	for _, c := range []struct {
		name, kind    string
		specs, copies []string
	}{
		{"other targets are left out", "BackendTLSPolicy",
			[]string{"{targetRefs: [" + cart + ", " + service + ", {group: other.example, kind: Service, name: web}], validation: {hostname: web}}"},
			[]string{"{targetRefs: [" + canary + "], validation: {hostname: web}}"}},
		{"the policy names the twin itself", "AuthorizationPolicy", []string{"{targetRefs: [" + service + ", " + canary + "]}"}, nil},
		{"another policy names the twin", "BackendTLSPolicy", []string{"{targetRefs: [" + service + "]}", "{targetRefs: [" + canary + "]}"}, nil},
		{"another policy names one port of the twin", "BackendTLSPolicy",
			[]string{"{targetRefs: [{kind: Service, name: web, sectionName: a}, {kind: Service, name: web, sectionName: b}]}", "{targetRefs: [{kind: Service, name: web-canary, sectionName: a}]}"},
			[]string{"{targetRefs: [{kind: Service, name: web-canary, sectionName: b}]}"}},
		{"the older of two wins", "GCPBackendPolicy",
			[]string{"{targetRef: " + service + ", default: {iap: {enabled: true}}}", "{targetRef: " + service + "}"},
			[]string{"{targetRef: " + canary + ", default: {iap: {enabled: true}}}"}},
		{"policies that add up are all copied", "AuthorizationPolicy",
			[]string{"{targetRefs: [" + canary + "]}", "{targetRefs: [" + service + "], action: DENY}", "{targetRef: {kind: Service, name: web}, action: ALLOW}"},
			[]string{"{targetRefs: [" + canary + "], action: DENY}", "{targetRef: {kind: Service, name: web-canary}, action: ALLOW}"}},
		{"a Gateway of the same name", "RequestAuthentication", []string{"{targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: web}]}"}, nil},
		{"a Service of the same name elsewhere", "HealthCheckPolicy", []string{"other:{targetRef: " + service + "}"}, nil},
		{"target groups lose their names", "TargetGroupConfiguration",
			[]string{"{targetReference: {name: web}, defaultConfiguration: {targetGroupName: a, protocol: HTTPS}, routeConfigurations: [{targetGroupProps: {targetGroupName: b}}]}"},
			[]string{"{targetReference: {name: web-canary}, defaultConfiguration: {protocol: HTTPS}, routeConfigurations: [{targetGroupProps: {}}]}"}},
		{"selectors stay with the original", "BackendConfigPolicy",
			[]string{"{targetRefs: [" + service + "], targetSelectors: [{kind: Service, matchLabels: {a: b}}]}"}, []string{"{targetRefs: [" + canary + "]}"}},
		{"a rule keeps all but its host", "DestinationRule",
			[]string{"clients:{host: web.shop.svc.example.org, exportTo: [.], workloadSelector: {matchLabels: {a: b}}, subsets: [{name: v1}], " + mutual + "}"},
			[]string{"{host: web-canary.shop.svc.example.org, exportTo: [.], workloadSelector: {matchLabels: {a: b}}, subsets: [{name: v1}], " + mutual + "}"}},
		{"hosts that are not the Service's", "DestinationRule", []string{"clients:{host: web}", "{host: web.shop}", "{host: '*.shop.svc.cluster.local'}"}, nil},
		{"rules are merged oldest first", "DestinationRule",
			[]string{"{host: web, subsets: [{name: a}], " + mutual + "}", "{host: web, subsets: [{name: a, labels: {x: z}}, {name: b}], " + hashed + "}", "{host: web, " + hashed + "}"},
			[]string{"{host: web-canary, subsets: [{name: a}], " + mutual + "}", "{host: web-canary, subsets: [{name: b}]}"}},
		{"the user's rule for the twin lacks only subsets", "DestinationRule",
			[]string{"{host: web, subsets: [{name: a}], " + mutual + "}", "{host: web-canary, " + mutual + "}"}, []string{"{host: web-canary, subsets: [{name: a}]}"}},
		{"the user's rule for the twin is for other clients", "DestinationRule",
			[]string{"{host: web, " + mutual + "}", "clients:{host: web-canary.shop.svc.cluster.local, " + mutual + "}"}, []string{"{host: web-canary, " + mutual + "}"}},
		{"a filter keeps only its patches of the Service's clusters", "EnvoyFilter",
			[]string{"istio-system:{priority: 5, targetRefs: [{kind: Gateway, name: edge}], configPatches: [{applyTo: HTTP_FILTER}, " + patch("", "MERGE") + ", " +
				patch("service: cart.shop.svc.cluster.local", "MERGE") + ", " + patch(byService+", portNumber: 80", "MERGE") + "]}"},
			[]string{"{priority: 5, targetRefs: [{kind: Gateway, name: edge}], configPatches: [" + patch(forCanary+", portNumber: 80", "MERGE") + "]}"}},
		{"a filter names the cluster", "EnvoyFilter",
			[]string{"{configPatches: [" + patch("name: 'outbound|80|v1|web.shop.svc.cluster.local'", "REMOVE") + "]}"},
			[]string{"{configPatches: [" + patch("name: 'outbound|80|v1|web-canary.shop.svc.cluster.local'", "REMOVE") + "]}"}},
		{"a filter patches the twin itself", "EnvoyFilter", []string{"{configPatches: [" + patch(byService, "MERGE") + ", " + patch(forCanary, "MERGE") + "]}"}, nil},
		{"patches that Istio does not apply to the Service", "EnvoyFilter",
			[]string{"{configPatches: [" + patch(byService, "ADD") + ", " + patch("service: web", "MERGE") + ", " + patch("name: other, "+byService, "MERGE") + "]}"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			policies := aged(t, c.kind, c.specs...)
			var wanted, got []fields
			for _, spec := range c.copies {
				wanted = append(wanted, parse(t, "%s", spec))
			}
			for _, made := range Copies(policies, web, "web-canary") {
				got = append(got, made.spec)
			}
			assert.Equal(t, wanted, got)
			assert.Equal(t, aged(t, c.kind, c.specs...), policies, "the originals are shared with the cache")
		})
	}
}

func TestClientsThatCiliumLetsReachTheServiceMayReachItsTwin(t *testing.T) {
	to := func(services ...string) string {
		return "{toPorts: [{ports: [{port: '80'}]}], toServices: [{k8sService: {" + strings.Join(services, "}}, {k8sService: {") + "}}]}"
	}
	const service, canary, cart = "serviceName: web, namespace: shop", "serviceName: web-canary, namespace: shop", "serviceName: cart, namespace: shop"
	const clients, others = "endpointSelector: {matchLabels: {app: client}}, ", "ingress: [{}], ingressDeny: [{}], egressDeny: [{toEntities: [world]}], "
	extended := "{" + clients + "egress: [" + to(service, canary) + "]}"
	for name, c := range map[string]struct{ original, copy string }{
		"one rule":                  {"spec: {" + clients + others + "egress: [{toFQDNs: [{matchName: a.example}]}, " + to(cart, service) + "]}", "spec: " + extended},
		"several rules":             {"spec: {egress: [" + to(cart) + "]}, specs: [{ingress: [{}]}, {" + clients + "egress: [" + to(service) + "]}]", "specs: [" + extended + "]"},
		"any namespace":             {"spec: {" + clients + "egress: [" + to("serviceName: web") + "]}", "spec: " + extended},
		"another namespace":         {"spec: {egress: [" + to("serviceName: web, namespace: blog") + "]}", ""},
		"it names the twin":         {"spec: {egress: [" + to(service, canary) + "]}", ""},
		"it selects by their label": {"spec: {egress: [{toServices: [{k8sServiceSelector: {selector: {matchLabels: {app: web}}}}]}]}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			original := func() *Policy {
				return decode(t, "CiliumNetworkPolicy", parse(t, "{metadata: {namespace: clients, name: out}, %s}", c.original))
			}
			shared := original()
			copies := Copies([]*Policy{shared}, web, "web-canary")
			assert.Equal(t, original(), shared, "the original is shared with the cache")
			if c.copy == "" {
				assert.Empty(t, copies)
				return
			}
			require.Len(t, copies, 1)
			created := copies[0].Write(nil, metav1.ObjectMeta{})[0].Body
			delete(created, "metadata")
			assert.Equal(t, parse(t, "{apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy, %s}", c.copy), created)
		})
	}
}

func TestACopyLosesTheRulesThatItsOriginalHasMoved(t *testing.T) {
	const (
		rule   = "{egress: [{toServices: [{k8sService: {serviceName: web}}]}]}"
		copied = "{egress: [{toServices: [{k8sService: {serviceName: web, namespace: shop}}, {k8sService: {serviceName: web-canary, namespace: shop}}]}]}"
	)
	original := decode(t, "CiliumNetworkPolicy", parse(t, "{metadata: {namespace: shop}, specs: [%s]}", rule))
	stored := decode(t, "CiliumNetworkPolicy", parse(t, "{metadata: {namespace: shop}, spec: %s}", copied))
	patch := Copies([]*Policy{original}, web, "web-canary")[0].Write(stored, metav1.ObjectMeta{})[0].Body
	delete(patch, "metadata")
	assert.Equal(t, parse(t, "{spec: null, specs: [%s]}", copied), patch)
}

func TestOnePolicyHasACopyForEachOfTwoServicesOfOneName(t *testing.T) {
	const rule = "{egress: [{toServices: [{k8sService: {serviceName: web}}]}]}"
	policies := []*Policy{decode(t, "CiliumNetworkPolicy", parse(t, "{metadata: {namespace: shop, name: out}, spec: "+rule+"}"))}
	assert.Equal(t, "out-web-canary", Copies(policies, web, "web-canary")[0].Name)
	assert.Equal(t, "out-blog-web-canary", Copies(policies, types.NamespacedName{Namespace: "blog", Name: "web"}, "web-canary")[0].Name)
}

func TestACopyFollowsEditsAndLeavesDefaultsAlone(t *testing.T) {
	const kind = "GCPBackendPolicy"
	stored := fields{}
	// write stores what is due as an API server would, whose webhook overrides one field. It reports whether anything was due.
	write := func(spec string) bool {
		var current *Policy
		if len(stored) > 0 {
			current = decode(t, kind, stored)
		}
		writes := Copies(aged(t, kind, spec), web, "web-canary")[0].Write(current, metav1.ObjectMeta{})
		if len(writes) == 0 {
			return false
		}
		before, err := json.Marshal(stored)
		require.NoError(t, err)
		body, err := json.Marshal(writes[0].Body)
		require.NoError(t, err)
		after, err := jsonpatch.MergePatch(before, body)
		require.NoError(t, err)
		generation, _ := route.Map(stored, "metadata")["generation"].(int64)
		stored = parse(t, "%s", after)
		route.Ensure(stored, "spec", "default")["timeoutSec"], route.Map(stored, "metadata")["generation"] = int64(30), generation+1
		return true
	}
	const first, second = "{targetRef: {name: web}, default: {timeoutSec: 5, iap: {enabled: true}}}", "{targetRef: {name: web}, default: {timeoutSec: 5}}"
	wanted := parse(t, "{targetRef: {name: web-canary}, default: {timeoutSec: 30}}")
	assert.True(t, write(first))
	assert.False(t, write(first))
	assert.True(t, write(second))
	assert.Equal(t, wanted, stored["spec"])
	assert.False(t, write(second))

	route.Map(stored, "spec", "default")["securityPolicy"], route.Map(stored, "metadata")["generation"] = "none", int64(3)
	assert.True(t, write(second), "somebody has edited the copy")
	assert.Equal(t, wanted, stored["spec"])
	assert.False(t, write(second))
}

func TestOnlyARefusalOfTheCopyAloneCounts(t *testing.T) {
	with := func(controller, condition string) *Policy {
		return decode(t, "BackendTLSPolicy", parse(t, `{metadata: {generation: 2}, spec: {targetRefs: [{name: web}]},
			status: {ancestors: [{controllerName: %s, conditions: [{type: Accepted, %s}]}]}}`, controller, condition))
	}
	const accepted, refused = `status: "True"`, `status: "False", reason: Invalid, message: too many`
	for _, c := range []struct {
		original, copy *Policy
		refusal        string
		unanswered     bool
	}{
		{with("a", accepted), with("a", accepted), "", false},
		{with("a", accepted), with("a", refused), "too many", false},
		{with("a", accepted), with("a", refused+", observedGeneration: 2"), "too many", false},
		{with("a", accepted), with("a", refused+", observedGeneration: 1"), "", true},
		{with("a", accepted), with("a", `status: "False", reason: TargetNotFound`), "", true},
		{with("a", accepted), with("b", refused), "", false},
		{with("a", refused), with("a", refused), "", false},
		{with("a", "status: Unknown"), with("a", "status: Unknown"), "", false},
	} {
		assert.Equal(t, c.refusal, c.copy.Refusal(c.original), "%+v", c.copy.conditions)
		assert.Equal(t, c.unanswered, c.copy.Unanswered(c.original), "%+v", c.copy.conditions)
	}
}

func TestOnlyMonitorsThatSelectAServiceNeedItsLabels(t *testing.T) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: labels.Set{"a": "1", "b": "2", "c": "3"}}}
	for monitor, wanted := range map[string]labels.Set{
		"{metadata: {namespace: shop}, spec: {selector: {matchLabels: {a: '1'}}, jobLabel: b}}":                   {"a": "1", "b": "2"},
		"{metadata: {namespace: shop}, spec: {selector: {matchLabels: {a: '1', b: '1'}}}}":                        {},
		"{metadata: {namespace: other}, spec: {selector: {matchLabels: {a: '1'}}}}":                               {},
		"{spec: {namespaceSelector: {any: true}, selector: {matchExpressions: [{key: c, operator: Exists}]}}}":    {"c": "3"},
		"{spec: {namespaceSelector: {matchNames: [shop]}, selector: {}, targetLabels: [b, not-on-this-service]}}": {"b": "2"},
	} {
		m := &Monitor{}
		require.NoError(t, yaml.Unmarshal([]byte(monitor), m))
		assert.Equal(t, wanted, MonitoredLabels([]*Monitor{m}, service), monitor)
	}
}
