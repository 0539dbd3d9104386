package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// kubeletAPI stands in for the part of a kubelet to which the API server passes port-forwards and requests for logs.
type kubeletAPI struct {
	// servers holds, by a pod's name, the HOST:PORT of a server that stands in for the pod's own.
	servers sync.Map
}

// startKubeletAPI registers the sandbox's node, so only one test may call it.
func (w *world) startKubeletAPI() *kubeletAPI {
	w.Helper()
	k, routes := &kubeletAPI{}, http.NewServeMux()
	routes.HandleFunc("/portForward/{namespace}/{pod}", k.forward)
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(rw http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(rw, "\x1b[2Jthe log of %s\n", r.PathValue("container"))
	})
	server := httptest.NewTLSServer(routes)
	w.Cleanup(server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	_, err := box.Client.CoreV1().Nodes().Create(w.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "sandbox"}, Status: corev1.NodeStatus{
		// As a host name, the address is not one that the worker would advertise in the mesh of another test.
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}}, metav1.CreateOptions{})
	require.NoError(w, err)
	w.Cleanup(func() {
		assert.NoError(w, box.Client.CoreV1().Nodes().Delete(w.ctx, "sandbox", metav1.DeleteOptions{}))
	})
	return k
}

func (k *kubeletAPI) forward(rw http.ResponseWriter, r *http.Request) {
	pod, err := box.Client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(rw, err.Error(), http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(r, rw, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	streams := make(chan httpstream.Stream, 2)
	tunnel := spdy.NewResponseUpgrader().UpgradeResponse(rw, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() { <-replied; streams <- stream }()
		return nil
	})
	if tunnel == nil {
		return
	}
	defer func() { _ = tunnel.Close() }()
	byType := map[string]httpstream.Stream{}
	for len(byType) < 2 {
		select {
		case stream := <-streams:
			byType[stream.Headers().Get(corev1.StreamType)] = stream
		case <-tunnel.CloseChan():
			return
		}
	}
	data, problems := byType[corev1.StreamTypeData], byType[corev1.StreamTypeError]
	stored, _ := k.servers.Load(pod.Name)
	standIn, _ := stored.(string)
	conn, err := new(net.Dialer).DialContext(r.Context(), "tcp", cmp.Or(standIn, net.JoinHostPort(pod.Status.PodIP, data.Headers().Get(corev1.PortHeader))))
	if err != nil {
		fmt.Fprintf(problems, "%v", err)
	} else {
		go func() { _, _ = io.Copy(conn, data); _ = conn.Close() }()
		_, _ = io.Copy(data, conn)
	}
	_, _ = data.Close(), problems.Close()
	<-tunnel.CloseChan()
}
