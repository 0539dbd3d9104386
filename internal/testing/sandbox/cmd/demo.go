package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	goodImage = "web:v2"
	badImage  = "web:v3-broken"
)

func demo(ctx context.Context, s *stage) error {
	fmt.Printf("\nTemporal's UI: %s\n", s.TemporalUI)
	// The default tolerances would take minutes of these requests.
	manifests, err := s.Example("judge.yaml", "  steps:", "  judge: {warmUp: 3s, errors: {points: 2}}\n  steps:")
	if err != nil {
		return err
	}
	load := sandbox.NewClient("").StartLoad(ctx, 20*time.Millisecond, s.urls...)
	defer load.Stop()

	fmt.Println("\n1. Deployment web serves 100 requests a second through two gateways. Sluice adopts it.")
	if err := s.adopt(ctx, manifests); err != nil {
		return err
	}
	if err := s.sluice(ctx, "list").Run(); err != nil {
		return fmt.Errorf("list the Rollouts: %w", err)
	}

	fmt.Println("\n2. A good version is released, as the judge finds it no worse than the stable one. It reads the gateways' own counters, with no query and no Prometheus.")
	if err := s.sluice(ctx, "start", "web", "--image", goodImage, "--watch", "--timeout=3m").Run(); err != nil {
		return fmt.Errorf("release %s: %w", goodImage, err)
	}

	if _, err := s.Kubectl(ctx, "", "wait", "--for=condition=Verified", "rollout/web", "--timeout=0"); err != nil {
		return fmt.Errorf("the gateways have not confirmed the release: %w", err)
	}

	fmt.Println("\n3. A bad version answers 500. The tripwire rolls it back, with nobody watching.")
	if err := s.releaseBadVersion(ctx); err != nil {
		return err
	}
	return report(load.Stop(), "`make sandbox` leaves a cluster like this one up to play with.")
}

func (s *stage) sluice(ctx context.Context, args ...string) *exec.Cmd {
	fmt.Printf("\n$ sluice %s\n", strings.Join(args, " "))
	command := s.Command(ctx, "sluice", args...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command
}

func (s *stage) releaseBadVersion(ctx context.Context) error {
	watch := s.sluice(ctx, "start", "web", "--image", badImage, "--watch", "--timeout=3m")
	watch.Stderr = nil
	if watch.Run() == nil {
		return fmt.Errorf("%s was not rolled back", badImage)
	}
	_, err := s.Kubectl(ctx, "", "wait", "--for=jsonpath={.status.release.unwind.reason}=Tripwire", "rollout/web", "--timeout=0")
	return err
}

func report(responses []sandbox.Response, farewell string) error {
	answered, failing := map[string]int{}, map[string]int{}
	var lost []sandbox.Response
	for _, response := range responses {
		if response.Lost() {
			lost = append(lost, response)
			continue
		}
		answered[response.Image]++
		if response.Status != http.StatusOK {
			failing[response.Image]++
		}
	}
	fmt.Printf("\n%d requests:\n", len(responses))
	for _, image := range slices.Sorted(maps.Keys(answered)) {
		fmt.Printf("%6d answered by %s", answered[image], image)
		if failing[image] > 0 {
			fmt.Printf(", %d of them with its own error", failing[image])
		}
		fmt.Println()
	}
	fmt.Printf("%6d failed because of Sluice\n\n%s\n", len(lost), farewell)
	if len(lost) > 0 {
		return fmt.Errorf("%d requests failed; the first: %+v", len(lost), lost[0])
	}
	return nil
}
