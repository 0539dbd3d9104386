package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
)

// WorkerOptions configure a worker. The zero value has every right, and the default flags.
type WorkerOptions struct {
	// Program is the name of another build to run, as Sandbox.Program takes it.
	Program string
	// Kubeconfig is how to reach the cluster.
	Kubeconfig string
	// Args are further flags, and Env further variables.
	Args, Env []string
}

// Worker is a running sluice-worker.
type Worker struct {
	*Process
	// Host is where it serves health and metrics, and URL the same with its scheme.
	Host, URL string
}

// StartWorker starts a worker, and waits until it is ready.
func (s *Sandbox) StartWorker(ctx context.Context, name string, o WorkerOptions) (*Worker, error) {
	host := net.JoinHostPort(s.Address(), strconv.Itoa(s.network.http))
	args := slices.Concat(o.Args, []string{"--kubeconfig=" + cmp.Or(o.Kubeconfig, s.Kubeconfig()), "--http-address=" + host, "--log-format=console"})
	process, err := s.run(ctx, name, o.Env, cmp.Or(o.Program, "sluice-worker"), args...)
	if err != nil {
		return nil, err
	}
	worker := &Worker{process, host, "http://" + host}
	return worker, process.await(ctx, worker.ready)
}

func (w *Worker) ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", response.Status)
	}
	return nil
}
