package fleet

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// The clusters staging, eu and us serve all tests, and staging is the hub. Tests that stop a worker or Temporal do not run in parallel.
var (
	clusters *sandbox.Fleet
	apis     = map[string]*kube.Client{}
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	flag.Parse()
	if testing.Short() {
		return
	}
	code := 1
	if err := setUp(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "Cannot start the clusters:", err)
	} else {
		code = m.Run()
	}
	clusters.Stop()
	if code != 0 {
		fmt.Fprintln(os.Stderr, "The sandbox's logs are in", clusters.Hub().Dir)
	} else if err := clusters.Hub().Remove(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	clusters, err = sandbox.StartFleet(ctx, os.Stderr, sandbox.FleetOptions{Traefik: sandbox.TraefikOptions{Counters: true, Thrifty: true, Throttle: 100 * time.Millisecond}})
	for _, c := range clusters.Clusters {
		if err == nil {
			apis[c.Name], err = kube.NewClient(c.Config, "e2e")
		}
	}
	return err
}
