package analysisrun

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"sluice.dev/sluice/internal/adapter/egress"
)

// forward connects to a port of a pod as `kubectl port-forward` does, but opens no port on this machine.
// Unlike the API server's proxy, it passes on the very bytes that the worker would send, with their Authorization header and TLS.
func (r *Runner) forward(to podPort) (net.Conn, error) {
	address := r.core.RESTClient().Post().Namespace(to.namespace).Resource("pods").Name(to.name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(r.Config)
	if err != nil {
		return nil, err
	}
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, r.Config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	tunnel, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	conn, err := openStreams(tunnel, to)
	if err != nil {
		_ = tunnel.Close()
		return nil, fmt.Errorf("forward to pod %s: %w", to.name, err)
	}
	return conn, nil
}

// openStreams opens the pair of streams that one connection takes: first one for the kubelet's error, and then one for the data.
func openStreams(tunnel httpstream.Connection, to podPort) (net.Conn, error) {
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, fmt.Sprint(to.port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(headers)
	}
	problems, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	// This closes only the direction that is not used.
	_ = problems.Close()
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}
	return join(tunnel, data, problems, to), nil
}

// kubeletErrorWait is how long the kubelet's error may lag behind the end of a connection.
const kubeletErrorWait = time.Second

// forwarded is a connection to a pod. If the kubelet could not connect to the pod, it fails with the kubelet's error.
type forwarded struct {
	net.Conn
	tunnel  io.Closer
	failure atomic.Pointer[error]
}

// join makes a connection of the streams. It puts a pipe in front of them, since a stream has no deadlines.
func join(tunnel io.Closer, data io.ReadWriter, problems io.Reader, to podPort) net.Conn {
	near, far := net.Pipe()
	conn, reported := &forwarded{Conn: near, tunnel: tunnel}, make(chan []byte, 1)
	// An error of any of these three shows as the end of the connection.
	go func() {
		message, _ := io.ReadAll(io.LimitReader(problems, 1024))
		reported <- message
	}()
	go func() { _, _ = io.Copy(data, far) }()
	go func() {
		// Once the pod has answered, the answer counts, even if the kubelet complains of how the connection ended.
		if received, _ := io.Copy(far, data); received == 0 {
			select {
			case message := <-reported:
				if len(message) > 0 {
					conn.failure.Store(new(egress.Failuref("the port-forward to port %d of pod %s failed: %s", to.port, to.name, message)))
				}
			case <-time.After(kubeletErrorWait):
			}
		}
		_ = far.Close()
	}()
	return conn
}

func (f *forwarded) Read(p []byte) (int, error) { return f.explain(f.Conn.Read(p)) }

func (f *forwarded) Write(p []byte) (int, error) { return f.explain(f.Conn.Write(p)) }

func (f *forwarded) Close() error { return errors.Join(f.Conn.Close(), f.tunnel.Close()) }

func (f *forwarded) explain(n int, err error) (int, error) {
	if failure := f.failure.Load(); err != nil && failure != nil {
		return n, *failure
	}
	return n, err
}
