package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"

	"sluice.dev/sluice/internal/plan/names"
)

// Histories returns those of a workflow's last run and of the runs that have continued as it, oldest first.
func Histories(ctx context.Context, temporal client.Client, id string) (runs []*historypb.History, _ error) {
	for run, more := "", true; more; more = run != "" {
		history := &historypb.History{}
		for events := temporal.GetWorkflowHistory(ctx, id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err != nil {
				return nil, fmt.Errorf("read the history of %s: %w", id, err)
			}
			history.Events = append(history.Events, event)
		}
		runs, run = append([]*historypb.History{history}, runs...), history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	return runs, nil
}

// RecordHistory writes a history for the replay test, if `make histories` has asked for that.
func RecordHistory(name, id string, history *historypb.History) error {
	dir := os.Getenv("SLUICE_RECORD_HISTORIES")
	if dir == "" {
		return nil
	}
	encoded, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	if err != nil {
		return fmt.Errorf("encode a history: %w", err)
	}
	host, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("read the host name: %w", err)
	}
	encoded = regexp.MustCompile(`(@|")`+regexp.QuoteMeta(host)+`\b`).ReplaceAll(encoded, []byte("${1}worker"))
	return os.WriteFile(filepath.Join(dir, name+"-"+names.Digest(6, id, string(encoded))+".json"), append(encoded, '\n'), 0o600)
}
