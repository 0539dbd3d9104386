package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// benchLint measures the peak memory of `sluice lint` on 7 MB of small objects. The baseline is one such object.
func benchLint(ctx context.Context, box *sandbox.Sandbox, results *table) error {
	const rollout = `{"apiVersion": "sluice.dev/v1alpha1", "kind": "Rollout", "metadata": {"name": "web"}, "spec": {"workloadRef": {"name": "web"}, "steps": [{"weight": 5}, {"pause": {}}]}}`
	fill := func(text string) string { return strings.Repeat(text, 7e6/len(text)) }
	peak := func(input string) (float64, error) {
		command := box.Command(ctx, "sluice", "lint", "-f", "-")
		command.Stdin = strings.NewReader(input)
		if err := command.Start(); err != nil {
			return 0, fmt.Errorf("start sluice lint: %w", err)
		}
		ended := make(chan error, 1)
		go func() { ended <- command.Wait() }()
		// The peak that Wait reports would include this program's own memory.
		var highest uint64
		for {
			select {
			case err := <-ended:
				return float64(highest), err
			case <-time.After(5 * time.Millisecond):
				if process, err := procfs.NewProc(command.Process.Pid); err == nil {
					status, _ := process.NewStatus()
					highest = max(highest, status.VmHWM)
				}
			}
		}
	}
	baseline, err := peak(rollout)
	if err != nil {
		return err
	}
	for _, shape := range [][2]string{
		{"Rollouts", fill("---\n" + rollout + "\n")},
		{"other kinds", fill(sandbox.Deployment("web", "web:v1", 1))},
		{"one List", "kind: List\nitems:\n" + fill("- "+rollout+"\n")},
		{"a JSON stream", fill(rollout + "\n")},
	} {
		used, err := peak(shape[1])
		if err != nil {
			return err
		}
		results.atMost("Peak memory of sluice lint on 7 MB: "+shape[0], megabytes, used, baseline, 150e6)
	}
	return nil
}
