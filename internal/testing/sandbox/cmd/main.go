// Command cmd runs the sandbox: `up` to play with, or `demo` to watch. `up-fleet` and `demo-fleet` do the same with three clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"sluice.dev/sluice/internal/testing/sandbox"
)

func main() {
	scenes := map[string]func(context.Context) error{"up": onStage(up), "demo": onStage(demo), "up-fleet": onFleet(upFleet), "demo-fleet": onFleet(demoFleet)}
	if len(os.Args) != 2 || scenes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: sandbox up|demo|up-fleet|demo-fleet")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := scenes[os.Args[1]](ctx)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// stage is a sandbox with a worker, two gateways and a Deployment.
type stage struct {
	*sandbox.Sandbox
	urls []string
}

// onStage returns a function that plays a scene in a sandbox of its own.
func onStage(scene func(context.Context, *stage) error) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		fmt.Println("Starting etcd, the API server, the controller manager, Temporal, two Traefik instances and the worker…")
		box, err := sandbox.Start(ctx, os.Stderr)
		defer func() {
			box.Stop()
			err = cleanUp(ctx, box, err)
		}()
		if err != nil {
			return err
		}
		urls, err := box.Serve(ctx, sandbox.TraefikOptions{Counters: true})
		if err != nil {
			return err
		}
		return scene(ctx, &stage{box, urls})
	}
}

// cleanUp deletes a stopped sandbox, unless its logs may explain a failure.
func cleanUp(ctx context.Context, box *sandbox.Sandbox, err error) error {
	if err != nil && ctx.Err() == nil && box.Dir != "" {
		return fmt.Errorf("%w\nThe logs are in %s", err, box.Dir)
	}
	return errors.Join(err, box.Remove())
}

func (s *stage) adopt(ctx context.Context, manifests string) error {
	if _, err := s.Kubectl(ctx, manifests, "apply", "-f", "-"); err != nil {
		return err
	}
	_, err := s.Kubectl(ctx, "", "wait", "--for=condition=Ready", "rollout/web", "--timeout=1m")
	return err
}

func up(ctx context.Context, s *stage) error {
	manifests, err := s.Example("canary.yaml")
	if err != nil {
		return err
	}
	if err := s.adopt(ctx, manifests); err != nil {
		return err
	}
	fmt.Print("\nThe sandbox is up, with Deployment web adopted. In another shell:\n\n")
	printExports(s.Sandbox)
	fmt.Printf(`
  sluice start web --image web:v2 --watch
  curl %s

An image whose name contains "broken" answers 500, and "flaky" does so for 5%% of requests. "sluggish" takes 200 ms.
"unready", "crashing" and "unpullable" do as they say.
Each answer names its image in the header X-Image. There is no cluster DNS, so give HTTP checks a gateway's URL and not a Service's name.
Gateways:      %s
Temporal's UI: %s
Logs:          %s

Ctrl-C, or kill %d, stops the sandbox and deletes it.
`, s.urls[0], strings.Join(s.urls, " "), s.TemporalUI, s.Dir, os.Getpid())
	<-ctx.Done()
	return nil
}

// printExports prints the commands that point a shell at a sandbox.
func printExports(box *sandbox.Sandbox) {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	for _, variable := range box.Env() {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Printf("  export %s=%s\n", name, quote(value))
	}
	var path []string
	for _, program := range []string{"sluice", "kubectl", "helm"} {
		path = append(path, filepath.Dir(box.Program(program)))
	}
	fmt.Printf("  export PATH=%s:\"$PATH\"\n", quote(strings.Join(path, ":")))
}
