package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// StartTemporal starts Temporal and its UI. Start does this; call it again after killing Temporal.
func (s *Sandbox) StartTemporal(ctx context.Context) (err error) {
	s.Temporal, err = s.run(ctx, "temporal", []string{LazyGC}, "temporal", "server", "start-dev", "--db-filename=temporal.db", "--log-level=error",
		"--ip=127.0.0.1", "--port="+strconv.Itoa(s.network.temporal), "--ui-port="+strconv.Itoa(s.network.ui),
		"--sqlite-pragma=journal_mode=WAL", "--sqlite-pragma=synchronous=NORMAL",
		// The default of 20 adds 100 ms to every round trip.
		"--dynamic-config-value=history.transferProcessorMaxPollRPS=1000")
	if err != nil {
		return err
	}
	return s.Temporal.await(ctx, func(ctx context.Context) error {
		temporal, err := s.DialTemporal(ctx)
		if err != nil {
			return err
		}
		defer temporal.Close()
		_, err = temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: client.DefaultNamespace})
		return err
	})
}

// WipeTemporal deletes the database of a Temporal that has been killed.
func (s *Sandbox) WipeTemporal() error {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.RemoveAll(filepath.Join(s.Dir, "temporal.db"+suffix)); err != nil {
			return fmt.Errorf("wipe Temporal's database: %w", err)
		}
	}
	return nil
}

// DialTemporal connects to the sandbox's Temporal.
func (s *Sandbox) DialTemporal(ctx context.Context) (client.Client, error) {
	return client.DialContext(ctx, client.Options{HostPort: s.TemporalAddress, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
}
