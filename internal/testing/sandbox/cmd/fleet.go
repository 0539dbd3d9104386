package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sluice.dev/sluice/internal/testing/sandbox"
)

const shopSteps = "steps: [{weight: 50}, {pause: {duration: 3s}}]"

// fleetStage is three clusters, in each of which payments and web have version 1. The hub has their Fleet.
type fleetStage struct {
	*sandbox.Fleet
	hub *stage
}

// onFleet returns a function that plays a scene on three clusters of its own.
func onFleet(scene func(context.Context, *fleetStage) error) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		fmt.Println("Starting Temporal, and the clusters staging, eu and us. Each has its own API server, Traefik and worker…")
		clusters, err := sandbox.StartFleet(ctx, os.Stderr, sandbox.FleetOptions{Traefik: sandbox.TraefikOptions{Counters: true, Thrifty: true, Throttle: 200 * time.Millisecond}})
		defer func() {
			clusters.Stop()
			err = cleanUp(ctx, clusters.Hub().Sandbox, err)
		}()
		if err != nil {
			return err
		}
		s := &fleetStage{clusters, &stage{Sandbox: clusters.Hub().Sandbox}}
		if err := s.setUp(ctx); err != nil {
			return err
		}
		return scene(ctx, s)
	}
}

func (s *fleetStage) setUp(ctx context.Context) error {
	fleet, err := s.hub.Example("fleet.yaml", "bake: 10m", "bake: 5s")
	if err != nil {
		return err
	}
	if err := s.commit(ctx, "1", ""); err != nil {
		return err
	}
	if err := s.Each(func(c *sandbox.Cluster) error {
		if _, err := c.Kubectl(ctx, c.Shop("default", shopSteps), "apply", "-f", "-"); err != nil {
			return err
		}
		_, err := c.Kubectl(ctx, "", "wait", "--for=condition=Ready", "rollouts", "--all", "--timeout=2m")
		return err
	}); err != nil {
		return err
	}
	if _, err := s.hub.Kubectl(ctx, fleet, "apply", "-f", "-"); err != nil {
		return err
	}
	_, err = s.hub.Kubectl(ctx, "", "wait", "--for=jsonpath={.status.stableVersion}=1", "fleet/shop", "--timeout=2m")
	return err
}

// commit applies a version in every cluster at once, as GitOps would. In the cluster with a name, web answers 500.
func (s *fleetStage) commit(ctx context.Context, version, brokenIn string) error {
	return s.Each(func(c *sandbox.Cluster) error {
		web := "web:v" + version
		if c.Name == brokenIn {
			web += "-broken"
		}
		_, err := c.Kubectl(ctx, sandbox.VersionedDeployment("payments", version, "payments:v"+version)+sandbox.VersionedDeployment("web", version, web), "apply", "-f", "-")
		return err
	})
}

func demoFleet(ctx context.Context, s *fleetStage) error {
	fmt.Printf("\nTemporal's UI: %s\n", s.hub.TemporalUI)
	load, err := s.LoadShop(ctx, "default", 25*time.Millisecond)
	if err != nil {
		return err
	}
	defer load.Stop()

	fmt.Println("\n1. In each of three clusters, payments and web serve 40 requests a second each. Version 2 is applied to all of them at once, and goes out in order.")
	if err := s.commit(ctx, "2", ""); err != nil {
		return err
	}
	if err := s.follow(ctx, "2"); err != nil {
		return fmt.Errorf("release version 2: %w", err)
	}

	fmt.Println("\n2. Version 3 passes staging and eu, but in us its web answers 500. Every cluster goes back to version 2, with nobody watching.")
	if err := s.commit(ctx, "3", "us"); err != nil {
		return err
	}
	if s.follow(ctx, "3") == nil {
		return errors.New("version 3 was not reverted")
	}
	if _, err := s.hub.Kubectl(ctx, "", "wait", "--for=jsonpath={.status.release.outcome}=Reverted", "fleet/shop", "--timeout=0"); err != nil {
		return fmt.Errorf("version 3 was not reverted: %w", err)
	}
	reverted := time.Now()
	if err := s.hub.sluice(ctx, "status", "fleet/shop").Run(); err != nil {
		return fmt.Errorf("show the Fleet: %w", err)
	}
	time.Sleep(time.Second)
	responses := load.Stop()
	for _, response := range responses {
		if response.Sent.After(reverted) && response.Image != "payments:v2" && response.Image != "web:v2" {
			return fmt.Errorf("a request after the revert was not answered by version 2: %+v", response)
		}
	}
	return report(responses, "`make sandbox-fleet` leaves clusters like these up to play with.")
}

// follow watches a version as a pipeline would: up to the approval, which it gives, and then to the end.
func (s *fleetStage) follow(ctx context.Context, version string) error {
	if err := s.hub.sluice(ctx, "status", "fleet/shop", "--version", version, "--until", "Paused", "--timeout=5m").Run(); err != nil {
		return err
	}
	watch := s.hub.sluice(ctx, "promote", "fleet/shop", "--version", version, "--wave", "2", "--watch", "--timeout=5m")
	watch.Stderr = nil
	return watch.Run()
}

func upFleet(ctx context.Context, s *fleetStage) error {
	if err := s.MergeKubeconfigs(); err != nil {
		return fmt.Errorf("write a kubeconfig: %w", err)
	}
	fmt.Print("\nThe clusters are up, with the Fleet shop at version 1. The contexts are staging, which is the hub, eu and us. In another shell:\n\n")
	printExports(s.hub.Sandbox)
	fmt.Print(`
  for cluster in staging eu us; do
    kubectl --context $cluster set image deployment/web app=web:v2
    kubectl --context $cluster label deployment payments web sluice.dev/version=2 --overwrite
  done
  sluice status fleet/shop --watch --version 2

An image whose name contains "broken" answers 500, and one with "crashing" does not start. Each answer names its image in the header X-Image.
`)
	for _, c := range s.Clusters {
		fmt.Printf("%-8s curl -i -H 'Host: %s' %s   (its worker is process %d)\n", c.Name+":", sandbox.ServiceHost("default", "web"), c.Traefik.URL, c.Worker.Pid())
	}
	fmt.Printf("Temporal's UI: %s\nLogs:          %s\n\nCtrl-C, or kill %d, stops the sandbox and deletes it.\n", s.hub.TemporalUI, s.hub.Dir, os.Getpid())
	<-ctx.Done()
	return nil
}
