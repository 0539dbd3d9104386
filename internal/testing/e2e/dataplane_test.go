package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	meshOn    = "sluice.dev/xds-enable: enabled"
	podStatus = `{"phase":"Running","podIP":"127.0.0.%d","podIPs":[{"ip":"127.0.0.%[1]d"}],"conditions":[{"type":"Ready","status":"True"}]}`
)

// startPods starts pods that no kubelet runs, with the label app=web. Each is "NAME ANNOTATIONS".
func (w *world) startPods(pods ...string) {
	w.Helper()
	var manifests string
	for _, pod := range pods {
		name, annotations, _ := strings.Cut(pod, " ")
		manifests += fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web}, annotations: {%s}},
 spec: {nodeName: %s, terminationGracePeriodSeconds: 0, containers: [{name: app, image: app, ports: [{name: grpc, containerPort: 9000}]}]}}
`, name, annotations, sandbox.OtherNode)
	}
	w.create(manifests)
	for i, pod := range pods {
		w.setPodStatus(strings.Fields(pod)[0], fmt.Sprintf(podStatus, i+2))
	}
}

func (w *world) setPodStatus(name, status string) {
	w.Helper()
	_, err := box.Client.CoreV1().Pods(w.namespace).Patch(w.ctx, name, types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{}, "status")
	require.NoError(w, err)
}

// awaitDataplane waits for "MESH in: SERVICE=PORT/STATE… out: SERVICE…", with namespaces left out.
func (w *world) awaitDataplane(name, want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		d := get(w, api.Live.Dataplanes, name)
		require.NotNil(t, d)
		short := func(tags map[string]string) string { return strings.Split(tags[v1alpha1.TagService], "_")[0] }
		got := d.Mesh + " in:"
		for _, inbound := range d.Spec.Networking.Inbound {
			got += fmt.Sprintf(" %s=%d/%s", short(inbound.Tags), inbound.Port, inbound.State)
		}
		got += " out:"
		for _, outbound := range d.Spec.Networking.Outbound {
			got += " " + short(outbound.Tags)
		}
		assert.Equal(t, want, got)
	})
}

func TestDataplanesFollowTheirPodsServicesAndPeers(t *testing.T) {
	t.Parallel()
	w, peer := newWorld(t, "none"), newWorld(t, "none")
	w.kubectl("annotate", "namespace", w.namespace, peer.namespace, "dubbo.io/mesh=shop")
	w.startPods("a "+meshOn, "dubbo dubbo.io/xds-enable: 'true', dubbo.io/reachable-services: web", "apart "+meshOn+", sluice.dev/mesh: apart", "plain")
	w.awaitDataplane("a", "shop in: a=49151/Ready out:")
	assert.Equal(t, "Pod/a", w.kubectl("get", "dataplane", "a", "-o", "jsonpath={.metadata.ownerReferences[0].kind}/{.metadata.ownerReferences[0].name}"))

	w.apply(strings.Replace(sandbox.Service("web", "web"), "8080", "grpc", 1))
	w.awaitDataplane("a", "shop in: web=9000/Ready out: web")
	peer.apply(sandbox.Service("cart", "web"))
	peer.startPods("cart " + meshOn)
	w.awaitDataplane("a", "shop in: web=9000/Ready out: cart web")
	w.awaitDataplane("dubbo", "shop in: web=9000/Ready out: web")
	w.awaitDataplane("apart", "apart in: web=9000/Ready out: web")
	peer.kubectl("delete", "pod", "cart")
	w.setPodStatus("a", `{"conditions":[{"type":"Ready","status":"False"}]}`)
	w.awaitDataplane("a", "shop in: web=9000/NotReady out: web")

	w.patch(write.Service, "web", `{"spec":{"selector":{"track":"next"}}}`)
	w.awaitDataplane("a", "shop in: web=9000/Ignored out:")
	w.patch(write.Service, "web", `{"spec":{"selector":{"app":"other"}}}`)
	w.kubectl("annotate", "namespace", w.namespace, "sluice.dev/mesh=moved")
	w.awaitDataplane("a", "moved in: a=49151/NotReady out:")
	w.patch(write.Dataplane, "a", `{"mesh":"edited"}`)
	w.kubectl("delete", "dataplane", "dubbo", "--wait=false")
	w.awaitDataplane("a", "moved in: a=49151/NotReady out:")
	w.awaitDataplane("dubbo", "moved in: dubbo=49151/Ready out:")
	w.awaitDataplane("apart", "apart in: apart=49151/Ready out:")
	w.awaitEvents("CreatedDataplane: Created Dataplane a", "UpdatedDataplane: Updated Dataplane a")
	assert.Nil(t, get(w, api.Live.Dataplanes, "plain"))

	var writes atomic.Int32
	w.beforeWrites(func(request) { writes.Add(1) })
	w.kubectl("annotate", "pod", "a", "note=unrelated")
	w.kubectl("annotate", "service", "web", "note=unrelated")
	w.consistently(func() { assert.Zero(t, writes.Load()) })
}

func TestADataplaneGoesWithItsPodsLifeAndABadPodHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.kubectl("annotate", "namespace", w.namespace, "sluice.dev/mesh="+w.namespace)
	w.beforeWrites(func(next request) {
		if next.resource == "dataplanes" && strings.Contains(next.body, `"name":"refused"`) {
			next.status.Store(403)
		}
	})
	ends := map[string]string{
		"succeeded": `{"phase":"Succeeded"}`, "failed": `{"phase":"Failed"}`, "evicted": `{"reason":"Evicted"}`, "no-ip": `{"podIP":null,"podIPs":null}`,
	}
	pods := []string{"typo sluice.dev/xds-enable: enable", "refused " + meshOn, "misplaced sluice.dev/ingress: enabled", "dropped " + meshOn, "deleted " + meshOn, "stays " + meshOn}
	for name := range ends {
		pods = append(pods, name+" "+meshOn)
	}
	for i := range 40 {
		pods = append(pods, fmt.Sprintf("zz-%d %s", i, meshOn))
	}
	w.startPods(pods...)
	w.eventually(func(t *assert.CollectT) { assert.Len(t, list(w, api.Live.Dataplanes), 47) })
	w.awaitEvents(
		`FailedToGenerateDataplane: Cannot create or update the Dataplane of Pod typo: annotation sluice.dev/xds-enable is "enable"; write "enabled" or "disabled"`,
		"Cannot create or update the Dataplane of Pod refused: create Dataplane",
		"Cannot create or update the ZoneIngress of Pod misplaced: only a Pod in namespace sluice-system may be a ZoneIngress or a ZoneEgress")
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id, scheduled := cluster.DataplaneSyncID(activities.Key{Namespace: w.namespace}), 0
	history := w.history(temporal, id)
	for _, event := range history.GetEvents() {
		if event.GetActivityTaskScheduledEventAttributes() != nil {
			scheduled++
		}
	}
	assert.Less(t, scheduled, 25, "50 pods are synced in batches")
	w.record("dataplanesync", id, history)

	for name, status := range ends {
		w.setPodStatus(name, status)
	}
	w.kubectl("annotate", "pod", "dropped", "sluice.dev/xds-enable-")
	w.kubectl("delete", "pod", "deleted")
	w.eventually(func(t *assert.CollectT) {
		left := listed(list(w, api.Live.Dataplanes))
		require.Len(t, left, 41)
		assert.Equal(t, "stays", left[0])
	})
}

func TestZoneKindsAdvertiseTheirAddressAndKeepWhatOthersWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.namespace = "sluice-system"
	w.create("{apiVersion: v1, kind: Namespace, metadata: {name: sluice-system}}")
	w.startPods("in dubbo.io/ingress: enabled, dubbo.io/envoy-admin-port: '9901'", "out sluice.dev/egress: enabled")
	w.awaitEvents("the Pod needs exactly one Service with exactly one TCP port, but has 0")
	awaitSpec := func(kind write.Kind, name, want string) {
		w.Helper()
		w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, fmt.Sprint(w.object(kind, name)["spec"])) })
	}
	w.create("{apiVersion: v1, kind: Node, metadata: {name: first}, status: {addresses: [{type: InternalIP, address: 127.0.0.50}]}}")
	w.create("{apiVersion: v1, kind: Service, metadata: {name: zone}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 10001, nodePort: 30001}]}}")
	awaitSpec(write.ZoneEgress, "out", "map[networking:map[address:127.0.0.3 port:10001]]")
	awaitSpec(write.ZoneIngress, "in", "map[networking:map[address:127.0.0.2 admin:map[port:9901] advertisedAddress:127.0.0.50 advertisedPort:30001 port:10001]]")

	w.patch(write.ZoneIngress, "in", `{"spec":{"availableServices":[{"instances":2}]}}`)
	w.kubectl("annotate", "pod", "in", "dubbo.io/envoy-admin-port-")
	w.patch(write.Service, "zone", `{"spec":{"type":"LoadBalancer"}}`)
	awaitSpec(write.ZoneIngress, "in", "map[availableServices:[map[instances:2]] networking:map[address:127.0.0.2 port:10001]]")

	w.kubectl("annotate", "pod", "out", "sluice.dev/egress=disabled", "sluice.dev/xds-enable=enabled", "sluice.dev/mesh=zone", "--overwrite")
	w.awaitDataplane("out", "zone in: zone=10001/Ready out: zone")
	assert.Empty(t, list(w, api.Live.ZoneEgresses))
}
