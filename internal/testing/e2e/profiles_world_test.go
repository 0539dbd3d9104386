package e2e

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/internal/testing/sandbox/gateways"
)

// startGateway runs a stand-in for the routes of this world until the test ends. Its Gateway is called edge,
// and is in the returned Namespace, which is the world's own for all but Istio.
func (w *world) startGateway(product gateways.Product) *gateways.Gateway {
	w.Helper()
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace + "-system"}}
	_, err := box.Client.CoreV1().Namespaces().Create(w.ctx, system, metav1.CreateOptions{})
	require.NoError(w, err)
	gateway, err := gateways.Start(w.ctx, box, product, w.namespace, system.Name)
	w.Cleanup(func() {
		w.stopLoad()
		if w.Failed() {
			routings, _ := w.tryKubectl("", "get", "trafficroutings", "-o", "jsonpath={.items[*].status.confirmation}")
			w.Log("Before the gateway stopped:", routings)
		}
		gateway.Stop()
	})
	require.NoError(w, err)
	return gateway
}

// The hosts of web's two routes. A mesh goes by the Service's name and port.
const (
	httpHost, meshHTTPHost = "web.example", "web:80"
	grpcHost, meshGRPCHost = "grpc.example", "web:9090"
)

// serviceAnnotations are those without which a gateway treats a Service otherwise.
var serviceAnnotations = map[string]string{
	gateways.Istio.Name:        "networking.istio.io/exportTo: '*'",
	gateways.KongIngress.Name:  "konghq.com/read-timeout: '30000'",
	gateways.KongOperator.Name: "konghq.com/read-timeout: '30000'",
	gateways.Contour.Name:      "projectcontour.io/upstream-protocol.h2c: http",
}

// standInWorld is a world in which web has two replicas behind a stand-in.
type standInWorld struct {
	*world
	gateway *gateways.Gateway
	// routes is the contents of the Rollout's list.
	routes string
	// senders each make one request, and are named for the way that it takes.
	senders map[string]func(context.Context) sandbox.Response
}

// behindStandIn returns a world with HTTPRoute web, which has some further rules. It has no Rollout and no requests yet.
func behindStandIn(t *testing.T, product gateways.Product, moreRules string) *standInWorld {
	t.Helper()
	w := &standInWorld{world: newWorld(t, "on-change"), routes: "{kind: HTTPRoute, name: web}", senders: map[string]func(context.Context) sandbox.Response{}}
	w.gateway = w.startGateway(product)
	serviceType := corev1.ServiceTypeClusterIP
	if product.Name == gateways.AWS.Name {
		serviceType = corev1.ServiceTypeNodePort
	}
	w.apply(sandbox.Deployment("web", "web:v1", 2) + fmt.Sprintf(`
---
apiVersion: v1
kind: Service
metadata: {name: web, annotations: {%s}}
spec:
  type: %s
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}, {name: grpc, port: 9090, targetPort: 9090, appProtocol: kubernetes.io/h2c}]
`, serviceAnnotations[product.Name], serviceType) + w.route("HTTPRoute", "web", httpHost, 80, "") + moreRules)
	if product.Mesh {
		w.sendRequests(meshHTTPHost)
	} else {
		w.sendRequests(httpHost)
	}
	return w
}

// route returns a route with one rule, which leads to a port of web.
func (w *standInWorld) route(kind, name, host string, port int, matches string) string {
	attachment := fmt.Sprintf("parentRefs: [{name: edge, namespace: %s}]\n  hostnames: [%s]", w.gateway.Namespace, host)
	if w.gateway.Mesh {
		attachment = fmt.Sprintf("parentRefs: [{group: '', kind: Service, name: web, port: %d}]", port)
	}
	return fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: %s}
spec:
  %s
  rules:
  - backendRefs: [{name: web, port: %d}]
    %s
`, kind, name, attachment, port, matches)
}

// addGRPC adds GRPCRoute web, and calls through it.
func (w *standInWorld) addGRPC() {
	w.Helper()
	w.apply(w.route("GRPCRoute", "web", grpcHost, 9090, "matches: [{method: {service: grpc.health.v1.Health, method: Check}}]"))
	w.routes += ", {kind: GRPCRoute, name: web}"
	if w.gateway.Mesh {
		w.sendCalls(meshGRPCHost)
	} else {
		w.sendCalls(grpcHost)
	}
}

func (w *standInWorld) sendRequests(host string) {
	client := sandbox.NewClient(host)
	w.senders["requests to "+host] = func(ctx context.Context) sandbox.Response {
		response := client.Get(ctx, "http://"+w.gateway.Address)
		response.URL = host
		return response
	}
}

func (w *standInWorld) sendCalls(host string) {
	w.Helper()
	security := insecure.NewCredentials()
	if w.gateway.GRPCNeedsTLS {
		security = credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})
	}
	connection, err := grpc.NewClient("passthrough:///"+cmp.Or(w.gateway.TLSAddress, w.gateway.Address),
		grpc.WithTransportCredentials(security), grpc.WithAuthority(host), grpc.WithNoProxy())
	require.NoError(w, err)
	w.Cleanup(func() {
		w.stopLoad()
		assert.NoError(w, connection.Close())
	})
	w.senders["calls to "+host] = func(ctx context.Context) sandbox.Response {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return sandbox.Call(ctx, connection, nil)
	}
}

// adoptUnderLoad starts the steady requests once every instance answers them, and then adds the Rollout.
func (w *standInWorld) adoptUnderLoad(steps string) {
	w.Helper()
	w.awaitSettled()
	w.eventually(func(t *assert.CollectT) {
		for name, send := range w.senders {
			for range w.gateway.Instances {
				response := send(w.ctx)
				assert.False(t, response.Lost(), "%s: %+v", name, response)
			}
		}
	})
	w.resumeLoad()
	confirm := "drain: 300ms, settle: 1s"
	if w.gateway.HealthDelay > 0 {
		confirm += ", register: 3s"
	}
	w.adopt(setup{routes: w.routes, steps: steps, confirm: confirm})
}

func (w *standInWorld) resumeLoad() {
	w.load = sandbox.StartLoad(w.ctx, 50*time.Millisecond, slices.Collect(maps.Values(w.senders))...)
}

// assertSharesOfV2 checks what each way in sends to web:v2. The steady load rests meanwhile, so that the round robin makes the count exact.
func (w *standInWorld) assertSharesOfV2(percent int) {
	w.Helper()
	w.stopLoad()
	defer w.resumeLoad()
	const image, requests = "web:v2", 40
	for name, send := range w.senders {
		hits := 0
		for range requests {
			response := send(w.ctx)
			require.False(w, response.Lost(), "%s: %+v", name, response)
			if response.Image == image {
				hits++
			}
		}
		assert.Equal(w, requests*percent/100, hits, "%s that %s answered, of %d", name, image, requests)
	}
}
