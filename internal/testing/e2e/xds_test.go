package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	grpcxds "google.golang.org/grpc/xds"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// meshApp returns a Deployment whose pods have Dataplanes, and its Service, on the port that sandbox pods really serve.
func meshApp(name string, replicas int) string {
	return inMesh(sandbox.Deployment(name, name+":v1", replicas)) + strings.Replace(sandbox.Service(name, name), "8080", strconv.Itoa(box.PodPort()), 1)
}

func inMesh(deployment string) string {
	return strings.Replace(deployment, "    metadata: {labels", "    metadata: {annotations: {sluice.dev/xds-enable: enabled}, labels", 1)
}

type xdsWorker struct {
	*sandbox.Worker
	address string
}

// startXDSWorker starts a further worker, which shares the activities of every test that runs meanwhile.
func (w *world) startXDSWorker(name string, args ...string) xdsWorker {
	w.Helper()
	address := net.JoinHostPort(box.Address(), strconv.Itoa(box.PodPort()))
	started := w.startWorker(name+"-"+w.namespace, append(args, "--xds-address="+address)...)
	w.Cleanup(func() { started.Terminate() })
	w.eventually(func(t *assert.CollectT) { assert.Contains(t, w.logOf(started), "Serving xDS") })
	return xdsWorker{started, address}
}

// caller is a real grpc-go client, which reaches the xDS server through a relay that stands for its Service.
type caller struct {
	name string
	*grpc.ClientConn
	server atomic.Pointer[string]
	// deaf is locked while the client is to hear nothing from the server.
	deaf sync.RWMutex
	// connection is the client's latest to the relay.
	connection atomic.Pointer[net.Conn]
}

func (w *world) startCaller(pod, server, target string, options ...grpc.DialOption) *caller {
	w.Helper()
	c := &caller{name: w.namespace + "/" + pod}
	c.server.Store(&server)
	relay, err := new(net.ListenConfig).Listen(w.ctx, "tcp", "127.0.0.1:0")
	require.NoError(w, err)
	go func() {
		for client, err := relay.Accept(); err == nil; client, err = relay.Accept() {
			go c.relay(w.ctx, client)
		}
	}()
	resolver, err := grpcxds.NewXDSResolverWithConfigForTesting(fmt.Appendf(nil,
		`{"xds_servers": [{"server_uri": "passthrough:///%s", "channel_creds": [{"type": "insecure"}]}], "node": {"id": %q}}`, relay.Addr(), c.name))
	require.NoError(w, err)
	options = append(options, grpc.WithResolvers(resolver), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	c.ClientConn, err = grpc.NewClient(target, options...)
	require.NoError(w, err)
	w.Cleanup(func() { _, _ = c.Close(), relay.Close() })
	return c
}

// hangUp breaks the client's connection, as a load balancer might.
func (c *caller) hangUp() { _ = (*c.connection.Load()).Close() }

func (c *caller) relay(ctx context.Context, client net.Conn) {
	c.connection.Store(&client)
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", *c.server.Load())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		n, err = server.Read(buffer)
		c.deaf.RLock()
		_, _ = client.Write(buffer[:n])
		c.deaf.RUnlock()
	}
}

func (c *caller) call(ctx context.Context, header http.Header) sandbox.Response {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return sandbox.Call(ctx, c.ClientConn, header)
}

// assertCalls checks each client's share of calls to web:v2. gRPC chooses at random, so the bound is five standard deviations.
func (w *world) assertCalls(callers []*caller, header http.Header, percent float64) {
	w.Helper()
	const image, calls = "web:v2", 400
	for _, c := range callers {
		share := func() (hits float64) {
			for range calls {
				response := c.call(w.ctx, header)
				assert.NoError(w, response.Err)
				if response.Image == image {
					hits += 100.0 / calls
				}
			}
			return hits
		}
		assert.InDelta(w, percent, share(), min(percent, 100-percent, 12.5)+0.01, "share of %s for %s", image, c.name)
	}
}

// reconciled returns "Status: message" of a TrafficRouting's present generation, or nothing.
func (w *world) reconciled(name string) string {
	routing := get(w, api.Live.Routings, name)
	if found := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReconciled); found != nil && found.ObservedGeneration == routing.Generation {
		return string(found.Status) + ": " + found.Message
	}
	return ""
}

func (w *world) awaitReconciled(name, want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.reconciled(name)) })
}

const meshRoute = "{kind: Mesh, name: default}"

func TestGRPCClientsOfTwoWorkersFollowAReleaseAndNoneThatIsCutOffIsForgotten(t *testing.T) {
	w := newWorld(t, "on-change")
	first, second := w.startXDSWorker("xds-first"), w.startXDSWorker("xds-second")
	w.apply(meshApp("web", 4) + inMesh(sandbox.Deployment("shop", "shop:v1", 3)))
	w.awaitSettled()
	w.adopt(setup{routes: meshRoute, steps: `{match: [{headers: [{name: X-Canary, value: 'yes'}], path: {value: /grpc.health.v1.Health}}]}, {pause: {}},
    {weight: 25}, {pause: {}}, {weight: 50}, {pause: {}}, {weight: 75}, {pause: {}}`})
	w.awaitReconciled("web", "Unknown: No running xDS server reports a proxy that uses this resource.")
	pods := w.pods("shop:v1")
	callers := []*caller{
		w.startCaller(pods[0], first.address, "xds:///web"),
		w.startCaller(pods[1], first.address, "xds:///web."+w.namespace+":80"),
		w.startCaller(pods[2], second.address, "xds:///web."+w.namespace+".svc.cluster.local:80"),
	}
	w.eventually(func(t *assert.CollectT) { assert.Len(t, list(w, api.Live.Dataplanes), 7) })
	var senders []func(context.Context) sandbox.Response
	for _, c := range callers {
		w.eventually(func(t *assert.CollectT) { assert.NoError(t, c.call(w.ctx, nil).Err) })
		senders = append(senders, func(ctx context.Context) sandbox.Response { return c.call(ctx, nil) })
	}
	w.load = sandbox.StartLoad(w.ctx, 5*time.Millisecond, senders...)
	defer w.stopLoad()
	w.awaitReconciled("web", "True: 3/3 proxies up to date.")

	w.start("web:v2")
	confirmation := w.awaitPause(2).Confirmation
	assert.Equal(t, "3/3 proxies confirmed", confirmation.Message)
	assert.Equal(t, v1alpha1.EvidenceXDS, confirmation.Evidence)
	w.assertCalls(callers, nil, 0)
	w.assertCalls(callers, http.Header{"X-Canary": {"yes"}}, 100)
	w.sluice("promote", "web")
	w.awaitPause(4)
	w.assertCalls(callers, nil, 25)

	// One client stops acknowledging.
	callers[0].deaf.Lock()
	hear := sync.OnceFunc(callers[0].deaf.Unlock)
	defer hear()
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageShifting, callers[0].name)
	w.awaitReconciled("web", "False: 2/3 proxies up to date.")
	w.consistently(func() { assert.Equal(t, v1alpha1.StageShifting, w.status().Release.Stage) })
	hear()
	w.awaitPause(6)
	w.assertCalls(callers, nil, 50)

	// A worker dies, and its client finds no other. It stays expected after the report has gone stale.
	second.Kill()
	w.sluice("promote", "web")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Less(w, status.Release.Step, int32(8), "the step was passed without the client")
		require.Len(t, status.Confirmation.Lagging, 1)
		assert.Equal(t, callers[2].name, status.Confirmation.Lagging[0].Name)
		assert.Contains(t, status.Confirmation.Lagging[0].Detail, "is not connected")
	})
	w.awaitReconciled("web", "False: 2/3 proxies up to date.")
	w.assertCalls(callers[2:], nil, 50)
	callers[2].server.Store(&first.address)
	w.awaitPause(8)
	w.assertCalls(callers, nil, 75)

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.assertCalls(callers, nil, 100)
	w.awaitReconciled("web", "True: 3/3 proxies up to date.")

	// A client leaves the count when it closes its channel or, if it is cut off, with its Dataplane.
	w.stopLoad()
	require.NoError(t, callers[0].Close())
	w.awaitReconciled("web", "True: 2/2 proxies up to date.")
	callers[1].server.Store(&second.address)
	callers[1].hangUp()
	w.awaitReconciled("web", "False: 1/2 proxies up to date.")
	w.consistently(func() { assert.True(t, w.subscribed(pods[1])) })
	w.kubectl("delete", "pod", pods[1])
	w.awaitReconciled("web", "True: 1/1 proxies up to date.")
}

// refuseCanaries is an xDS client that acknowledges a route only while no canary is in it.
func (w *world) refuseCanaries(server, name string) {
	connection, err := grpc.NewClient("passthrough:///"+server, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(w, err)
	w.Cleanup(func() { _ = connection.Close() })
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(connection).StreamAggregatedResources(w.ctx)
	require.NoError(w, err)
	names := []string{"web." + w.namespace + ":80"}
	for _, typeURL := range []string{resourcev3.RouteType, resourcev3.ClusterType, resourcev3.EndpointType} {
		require.NoError(w, stream.Send(&discoveryv3.DiscoveryRequest{Node: &corev3.Node{Id: name}, TypeUrl: typeURL, ResourceNames: names}))
	}
	go func() {
		for response, err := stream.Recv(); err == nil; response, err = stream.Recv() {
			answer := &discoveryv3.DiscoveryRequest{TypeUrl: response.GetTypeUrl(), ResourceNames: names, ResponseNonce: response.GetNonce(), VersionInfo: response.GetVersionInfo()}
			if strings.Contains(response.String(), "web-canary") {
				answer.VersionInfo, answer.ErrorDetail = "", status.New(codes.InvalidArgument, "no canaries\x1b[2J here").Proto()
			}
			_ = stream.Send(answer)
		}
	}()
}

func TestANACKRejectsAReleaseAndTheMeshIsServedWithoutTemporal(t *testing.T) {
	w := newWorld(t, "on-change")
	server := w.startXDSWorker("xds")
	w.apply(meshApp("web", 2))
	w.adopt(setup{routes: meshRoute, steps: halfway})
	w.refuseCanaries(server.address, "picky")
	w.awaitReconciled("web", "True: 1/1 proxies up to date.")
	w.start("web:v2")
	assert.Contains(t, w.awaitAborted().Message, "picky rejected the change: no canaries [2J here")

	box.Temporal.Kill()
	defer func() { require.NoError(t, box.StartTemporal(w.ctx)) }()
	w.apply(meshApp("cart", 1))
	client := w.startCaller("nobody", server.address, "xds:///cart")
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, "cart:v1", client.call(w.ctx, nil).Image) })
}

func TestTheXDSServerNeedsMutualTLSOffLoopback(t *testing.T) {
	t.Parallel()
	printed, err := box.Command(t.Context(), "sluice-worker", "--xds-address=:18000").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(printed), "is not on loopback, so it needs mutual TLS")
}
