package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/write"
)

// cli is what all commands share.
type cli struct {
	out    io.Writer
	flags  *genericclioptions.ConfigFlags
	output string
	reason string
	// fleetVersion is the only version that a command on a Fleet is meant for, if it names one.
	fleetVersion string
	// started is set once the command line has been parsed.
	started bool

	config    *rest.Config
	client    *kube.Client
	namespace string
}

func newCLI(out io.Writer) *cli {
	return &cli{out: out, flags: &genericclioptions.ConfigFlags{Namespace: new(""), Context: new(""), KubeConfig: new("")}}
}

func (c *cli) connect() error {
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return fmt.Errorf("find the cluster; set KUBECONFIG or --kubeconfig: %w", err)
	}
	config.Dial = (&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	config.QPS, config.Burst = 50, 100
	if c.namespace, _, err = c.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return fmt.Errorf("find the namespace: %w", err)
	}
	c.config = kube.WithHeaderTimeout(config, 20*time.Second)
	c.client, err = kube.NewClient(c.config, control.FieldManager)
	return err
}

// onRollout completes a command that acts on one named Rollout.
func (c *cli) onRollout(command *cobra.Command, run func(context.Context, *v1alpha1.Rollout) error) *cobra.Command {
	command.ValidArgsFunction = c.complete(write.Rollout)
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return usageError("name one Rollout; `sluice list` shows them")
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if _, isFleet := fleetName(args[0]); isFleet {
			return usageError(fmt.Sprintf("`sluice %s` acts on one Rollout; a Fleet takes status, pause, promote, abort, retry and history", command.Name()))
		}
		if err := c.connect(); err != nil {
			return err
		}
		rollout, err := c.rollout(command.Context(), args[0])
		if err != nil {
			return err
		}
		return run(command.Context(), rollout)
	}
	return command
}

func (c *cli) rollout(ctx context.Context, name string) (*v1alpha1.Rollout, error) {
	return c.controller().Rollout(ctx, name)
}

// print writes a value in the format asked for, or else a text.
func (c *cli) print(value any, text string) error {
	var encoded []byte
	var err error
	switch c.output {
	case "json":
		encoded, err = json.MarshalIndent(value, "", "  ")
		text = string(encoded) + "\n"
	case "yaml":
		encoded, err = yaml.Marshal(value)
		text = "---\n" + string(encoded)
	default:
		text += "\n"
	}
	if err != nil {
		return fmt.Errorf("encode the output: %w", err)
	}
	_, err = io.WriteString(c.out, text)
	return err
}

func (c *cli) printRollout(rollout *v1alpha1.Rollout, text string) error {
	rollout.ManagedFields = nil
	return c.print(rollout, text)
}
