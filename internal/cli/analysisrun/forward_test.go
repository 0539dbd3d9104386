package analysisrun

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/adapter/egress"
)

// get makes a request on a connection whose pod sends some bytes, and whose kubelet reports a problem.
func get(t *testing.T, fromPod, problem string) (string, error) {
	t.Helper()
	sender := egress.Sender{Dial: func(context.Context, egress.Guard, string) (net.Conn, error) {
		answers, pod := io.Pipe()
		requests, client := io.Pipe()
		go func() {
			if fromPod != "" {
				_, _ = requests.Read(make([]byte, 4096))
				_, _ = io.WriteString(pod, fromPod)
			}
			_, _ = pod.Close(), requests.Close()
		}()
		data := struct {
			io.Reader
			io.Writer
		}{answers, client}
		return join(io.NopCloser(new(bytes.Buffer)), data, strings.NewReader(problem), podPort{name: "web", port: 80}), nil
	}}
	_, body, err := egress.Send(t.Context(), sender.Client(egress.UserRequest, egress.Credentials{}), "http://web.test", "")
	return string(body), err
}

func TestTheKubeletsErrorIsShownUnlessThePodHasAnswered(t *testing.T) {
	// The error races with the request.
	for range 200 {
		_, err := get(t, "", "connection refused")
		require.EqualError(t, err, "the port-forward to port 80 of pod web failed: connection refused")

		body, err := get(t, "HTTP/1.0 200 OK\r\n\r\nfine", "connection reset by peer")
		require.NoError(t, err)
		assert.Equal(t, "fine", body)
	}
}
