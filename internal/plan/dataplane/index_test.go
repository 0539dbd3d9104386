package dataplane

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/proptest"
)

const on = "sluice.dev/xds-enable: enabled"

var config = Config{SystemNamespace: "shop", Zone: "east", IgnoredLabels: []string{"track"}}

func parse[T any](t require.TestingT, format string, args ...any) *T {
	var value T
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	return &value
}

func podOf(t require.TestingT, namespace, name, annotations string) *workload.Pod {
	pod, err := workload.DecodePod(*parse[map[string]any](t, `{
		metadata: {namespace: %s, name: %s, uid: %[2]s, annotations: {%s}, labels: {app: web, track: old, empty: '', dubbo.io/service: forged}},
		spec: {containers: [{ports: [{name: dns, containerPort: 53, protocol: UDP}, {name: grpc, containerPort: 9000}]}],
			initContainers: [{ports: [{name: init, containerPort: 1}]}, {restartPolicy: Always, ports: [{name: sidecar, containerPort: 2}]}]},
		status: {podIP: ip-%[2]s, conditions: [{type: Ready, status: "True"}]}}`, namespace, name, annotations))
	require.NoError(t, err)
	return pod
}

func serviceOf(t require.TestingT, namespace, name, spec string) *corev1.Service {
	return parse[corev1.Service](t, "{metadata: {namespace: %s, name: %s}, spec: {%s}}", namespace, name, spec)
}

// cluster makes an Index's writes, and shows it the results.
type cluster struct {
	*Index
	t        require.TestingT
	now      time.Time
	objects  map[string]metav1.Object
	warnings []string
}

func newCluster(t require.TestingT) *cluster {
	return &cluster{Index: NewIndex(config), t: t, objects: map[string]metav1.Object{}}
}

// sync works on some namespaces until they are at rest, and returns the number of writes.
func (c *cluster) sync(namespaces ...string) (writes int) {
	for _, namespace := range namespaces {
		for pass := 0; ; pass++ {
			require.Less(c.t, pass, 50)
			c.now = c.now.Add(time.Hour)
			due, _ := c.Due(namespace, c.now)
			tasks := c.Take(namespace, 2, c.now)
			if require.Equal(c.t, due, len(tasks) > 0); !due {
				break
			}
			for _, task := range tasks {
				if task.Warning != nil {
					c.warnings = append(c.warnings, task.Warning.Message)
				}
				if task.Write != nil {
					writes++
					c.write(*task.Write)
				}
			}
		}
	}
	return writes
}

func (c *cluster) write(w write.Request) {
	var object metav1.Object
	if w.Verb != write.VerbDelete {
		object = map[write.Kind]metav1.Object{write.Dataplane: &v1alpha1.Dataplane{}, write.ZoneIngress: &v1alpha1.ZoneIngress{}, write.ZoneEgress: &v1alpha1.ZoneEgress{}}[w.Kind]
		encoded, _ := json.Marshal(w.Body)
		require.NoError(c.t, json.Unmarshal(encoded, object))
		if last := c.objects[w.Target()]; last != nil {
			object.SetNamespace(w.Namespace)
			object.SetName(w.Name)
			object.SetOwnerReferences(last.GetOwnerReferences())
		}
	}
	if c.objects[w.Target()] = object; object == nil {
		delete(c.objects, w.Target())
	}
	c.SetObject(w.Kind, w.Namespace, w.Name, object)
}

func (c *cluster) networking(pod string) v1alpha1.Networking {
	return contentOf(c.objects["Dataplane shop/"+pod]).networking
}

func TestInbounds(t *testing.T) {
	const web = "selector: {app: web}, "
	for spec, want := range map[string]string{
		web + "ports: [{port: 80, targetPort: 8080}, {port: 81}]":                      "web_shop_svc_80 8080 tcp Ready, web_shop_svc_81 81 tcp Ready",
		web + "ports: [{port: 80, targetPort: grpc, appProtocol: GRPC}]":               "web_shop_svc_80 9000 grpc Ready",
		web + "ports: [{port: 80, targetPort: sidecar}, {port: 81, targetPort: init}]": "web_shop_svc_80 2 tcp Ready",
		web + "ports: [{port: 53, protocol: UDP}, {port: 1, appProtocol: odd}]":        "web_shop_svc_1 1 triple Ready",
		web + "ports: [{port: 2}, {port: 3}]":                                          "web_shop_svc_2 2 http Ready, web_shop_svc_3 3 kafka Ready",
		web + "ports: [{port: 53, protocol: UDP}, {port: 80, targetPort: dns}]":        "no TCP port of Service web leads to this Pod",
		web + "type: ExternalName, ports: [{port: 80}]":                                "a_shop_svc 49151 tcp Ready",
		"ports: [{port: 80}]": "a_shop_svc 49151 tcp Ready",
		"selector: {app: web, track: new}, ports: [{port: 80}]": "web_shop_svc_80 80 tcp Ignored",
		"selector: {track: new}, ports: [{port: 80}]":           "a_shop_svc 49151 tcp Ready",
		"selector: {track: old}, ports: [{port: 80}]":           "web_shop_svc_80 80 tcp Ready",
	} {
		c, service := newCluster(t), serviceOf(t, "shop", "web", spec)
		service.Annotations = map[string]string{"1.service.kuma.io/protocol": "Triple", "2.service.dubbo.io/protocol": "http", "3.service.sluice.dev/protocol": "kafka"}
		c.SetService("shop", "web", service)
		c.sync(c.SetPod("shop", "a", podOf(t, "shop", "a", on))...)
		got := c.warnings
		for _, in := range c.networking("a").Inbound {
			got = append(got, fmt.Sprint(in.Tags[v1alpha1.TagService], " ", in.Port, " ", in.Tags[v1alpha1.TagProtocol], " ", in.State))
		}
		if assert.Len(t, got, strings.Count(want, ",")+1, spec) {
			assert.Contains(t, strings.Join(got, ", "), want, spec)
		}
	}
}

func TestTagsAndOutboundsOfAHeadlessService(t *testing.T) {
	c := newCluster(t)
	c.SetService("shop", "db", serviceOf(t, "shop", "db", "clusterIP: None, selector: {app: web}, ports: [{port: 80, targetPort: grpc}]"))
	canary := serviceOf(t, "shop", "db-canary", "selector: {app: web}, ports: [{port: 80}]")
	canary.Labels = map[string]string{v1alpha1.LabelWorkloadUID: "d"}
	c.SetService("shop", "db-canary", canary)
	for _, name := range []string{"c", "a", "b"} {
		c.SetPod("shop", name, podOf(t, "shop", name, on))
	}
	assert.Equal(t, 3, c.sync("shop"), "each is written once")
	assert.Equal(t, *parse[map[string]string](t, `{app: web, track: old, sluice.dev/service: db_shop_svc_80, sluice.dev/protocol: tcp, sluice.dev/zone: east,
		sluice.dev/instance: b, k8s.sluice.dev/namespace: shop, k8s.sluice.dev/service-name: db, k8s.sluice.dev/service-port: "80"}`), c.networking("b").Inbound[0].Tags)
	assert.Equal(t, *parse[[]v1alpha1.Outbound](t, `[{address: ip-a, port: 9000, tags: {sluice.dev/service: db_shop_svc_80, sluice.dev/instance: a}},
		{address: ip-c, port: 9000, tags: {sluice.dev/service: db_shop_svc_80, sluice.dev/instance: c}}]`), c.networking("b").Outbound)
}

func TestReachableServices(t *testing.T) {
	for list, want := range map[string]int{"": 0, "web": 2, "web.shop:81, other": 1, "web_shop_svc_80": 1, "web.ads": 0, "web.shop.svc.cluster.local": 2} {
		c := newCluster(t)
		c.SetService("shop", "web", serviceOf(t, "shop", "web", "selector: {app: web}, ports: [{port: 80}, {port: 81}]"))
		c.sync(c.SetPod("shop", "a", podOf(t, "shop", "a", on+", sluice.dev/reachable-services: '"+list+"'"))...)
		assert.Empty(t, c.warnings)
		assert.Len(t, c.networking("a").Outbound, want, list)
	}
}

func TestAServicelessPodIsNamedForItsWorkload(t *testing.T) {
	for owner, want := range map[string]string{
		"kind: ReplicaSet, name: web-abc": "web", "kind: ReplicaSet, name: bare": "bare",
		"kind: Job, name: nightly-29000000": "nightly", "kind: Job, name: once-2": "once-2", "kind: StatefulSet, name: db": "db",
	} {
		pod := &workload.Pod{ObjectMeta: *parse[metav1.ObjectMeta](t, "{labels: {pod-template-hash: abc}, ownerReferences: [{controller: true, %s}]}", owner)}
		assert.Equal(t, want, workloadOf(pod))
	}
}

func TestAdvertisedAddresses(t *testing.T) {
	const address, port = ", sluice.dev/ingress-public-address: zone.example", ", dubbo.io/ingress-public-port: '443'"
	for _, c := range []struct{ annotations, kind, balancer, node, want string }{
		{address + port, "NodePort", "", "", "zone.example:443"},
		{address, "ClusterIP", "", "", "set both or neither"},
		{address + ", dubbo.io/ingress-public-port: '70000'", "ClusterIP", "", "", "a port from 1 to 65535"},
		{"", "LoadBalancer", "{ip: lb, hostname: lb.example}, {ip: other}", "", "lb:80"},
		{"", "LoadBalancer", "{hostname: lb.example}", "", "lb.example:80"},
		{"", "LoadBalancer", "", "", ":0"},
		{"", "NodePort", "", "{type: InternalIP, address: inner}, {type: ExternalIP, address: outer}", "outer:30080"},
		{"", "NodePort", "", "", "no Node has an address"},
	} {
		x, service := newCluster(t), serviceOf(t, "shop", "zone", "type: "+c.kind+", selector: {app: web}, ports: [{port: 53, protocol: UDP}, {port: 80, nodePort: 30080}]")
		service.Status = *parse[corev1.ServiceStatus](t, "loadBalancer: {ingress: [%s]}", c.balancer)
		x.SetService("shop", "zone", service)
		x.SetPod("shop", "a", podOf(t, "shop", "a", on+", sluice.dev/ingress: 'true'"+c.annotations))
		node, err := DecodeNode(*parse[map[string]any](t, "status: {addresses: [%s]}", c.node))
		require.NoError(t, err)
		if x.SetNode("a", node); c.node != "" {
			x.SetNode("b", &Node{Address: "later"})
		}
		x.sync("shop")
		n := contentOf(x.objects["ZoneIngress shop/a"]).zone.Networking
		assert.Contains(t, append(x.warnings, fmt.Sprint(n.AdvertisedAddress, ":", n.AdvertisedPort))[0], c.want)
	}
}

func TestWhenASelectorMovesOnlyThePodThatLeavesWithdraws(t *testing.T) {
	c, next := newCluster(t), podOf(t, "shop", "next", on)
	next.Labels["track"] = "new"
	c.SetPod("shop", "old", podOf(t, "shop", "old", on))
	c.SetPod("shop", "next", next)
	c.sync(c.SetService("shop", "web", serviceOf(t, "shop", "web", "selector: {app: web, track: old}, ports: [{port: 80}]"))...)
	c.SetService("shop", "web", serviceOf(t, "shop", "web", "selector: {app: web, track: new}, ports: [{port: 80}]"))
	tasks := c.Take("shop", 5, c.now)
	require.Len(t, tasks, 2)
	for _, task := range tasks {
		assert.Equal(t, task.Pod.Name == "old", task.Withdraws)
	}
}

func TestWhoseObjectItIs(t *testing.T) {
	c, pod := newCluster(t), podOf(t, "shop", "a", on)
	c.sync(c.SetObject(write.Dataplane, "shop", "a", &v1alpha1.Dataplane{ObjectMeta: metav1.ObjectMeta{Name: "a"}})...)
	assert.Zero(t, c.sync(c.SetPod("shop", "a", pod)...), "another's object is left alone")
	assert.Contains(t, c.warnings[0], "does not belong to the Pod")
	assert.Equal(t, 1, c.sync(c.SetObject(write.Dataplane, "shop", "a", nil)...))

	namesake := *pod
	namesake.UID = "later"
	assert.Equal(t, 2, c.sync(c.SetPod("shop", "a", &namesake)...), "an earlier Pod's is deleted first")

	broken := podOf(t, "shop", "a", on+", sluice.dev/ingress: 'False'")
	broken.UID, broken.Ready = "later", false
	c.sync(c.SetPod("shop", "a", broken)...)
	assert.Equal(t, v1alpha1.InboundNotReady, c.networking("a").Inbound[0].State, "a bad Pod's object still follows its readiness")
	assert.Len(t, c.warnings, 2)

	c.SetNamespace("shop", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}})
	assert.Zero(t, c.sync(c.SetPod("shop", "b", podOf(t, "shop", "b", on))...), "nothing is created in a namespace that is going")
}

func TestFollowingChangesEndsWhereStartingAfreshDoes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		followed, last := newCluster(t), map[string]func(*Index) []string{}
		for range rapid.IntRange(1, 25).Draw(t, "changes") {
			namespace, name := rapid.SampledFrom([]string{"shop", "ads"}).Draw(t, "namespace"), rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
			kind := rapid.SampledFrom([]string{"pod", "pod", "service", "namespace"}).Draw(t, "kind")
			var apply func(*Index) []string
			switch gone := rapid.IntRange(0, 4).Draw(t, "gone") == 0; {
			case kind == "pod" && gone:
				apply = func(x *Index) []string { return x.SetPod(namespace, name, nil) }
			case kind == "pod":
				pod := podOf(t, namespace, name, rapid.SampledFrom([]string{on, on, on + ", dubbo.io/mesh: other", "sluice.dev/egress: 'true'", ""}).Draw(t, "annotations"))
				pod.Ready, pod.Ended = rapid.Bool().Draw(t, "ready"), rapid.IntRange(0, 5).Draw(t, "ended") == 0
				apply = func(x *Index) []string { return x.SetPod(namespace, name, pod) }
			case kind == "service" && gone:
				apply = func(x *Index) []string { return x.SetService(namespace, name, nil) }
			case kind == "service":
				service := serviceOf(t, namespace, name, fmt.Sprintf("clusterIP: %s, selector: {%s}, ports: [{port: 80}]",
					rapid.SampledFrom([]string{"None", "one", "two"}).Draw(t, "ip"), rapid.SampledFrom([]string{"app: web", "app: web, track: new", "app: db"}).Draw(t, "selector")))
				apply = func(x *Index) []string { return x.SetService(namespace, name, service) }
			default:
				object := parse[corev1.Namespace](t, "metadata: {annotations: {sluice.dev/mesh: '%s'}}", rapid.SampledFrom([]string{"", "other"}).Draw(t, "mesh"))
				name, apply = "", func(x *Index) []string { return x.SetNamespace(namespace, object) }
			}
			last[kind+namespace+name] = apply
			// Only the namespaces that the Index names are looked at.
			followed.sync(apply(followed.Index)...)
		}
		fresh := newCluster(t)
		for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(last))).Draw(t, "order") {
			last[key](fresh.Index)
		}
		fresh.sync("shop", "ads")
		for key, object := range followed.objects {
			if fresh.objects[key] == nil {
				// A Pod with a mistake gets no object, but keeps the one that it has.
				m := followed.namespaces[object.GetNamespace()].members[object.GetName()]
				require.Error(t, m.desired.problem, key)
				require.Equal(t, key, m.desired.kind.Name+" "+m.pod.Namespace+"/"+m.pod.Name)
				require.NotEmpty(t, m.warned, key)
			}
		}
		for key, object := range fresh.objects {
			require.Equal(t, contentOf(object), contentOf(followed.objects[key]), key)
		}
	})
}

func TestAPodThatRunsIntoABugKeepsItsObjectAndHoldsUpNoOther(t *testing.T) {
	c := newCluster(t)
	c.SetService("shop", "web", serviceOf(t, "shop", "web", "selector: {app: web}, ports: [{port: 80, targetPort: grpc}]"))
	c.SetPod("shop", "a", podOf(t, "shop", "a", on))
	c.sync("shop")
	before := maps.Clone(c.objects)

	c.namespaces["shop"].members["a"].desired.reachable = func(offer) bool { panic("hunter2") }
	c.SetPod("shop", "b", podOf(t, "shop", "b", on))
	c.namespaces["shop"].touch("a")
	c.sync("shop")
	assert.Len(t, c.objects, 2)
	assert.Subset(t, c.objects, before)
	require.Len(t, c.warnings, 1)
	assert.Contains(t, c.warnings[0], "of Pod a: a bug in Sluice")

	c.SetPod("shop", "a", nil)
	c.sync("shop")
	assert.Len(t, c.objects, 1)
}
