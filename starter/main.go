// Command sluice starts, follows and steers releases.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/text"
)

func main() {
	// client-go's own retries are not the user's concern; what fails is returned.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	cli := newCLI(os.Stdout)
	root := cli.root()
	// kubectl runs a plugin, and its completion, by these names.
	switch filepath.Base(os.Args[0]) {
	case "kubectl-sluice":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sluice"}
	case "kubectl_complete-sluice":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	command, err := root.ExecuteContextC(ctx)
	stop()
	if err == nil {
		return
	}
	if cli.config != nil {
		err = kube.Advise(err, cli.config.Host)
	}
	fmt.Fprintln(os.Stderr, "error:", text.Line(err.Error(), 2000))
	code := exitCode(err)
	if code == exitUsage || !cli.started {
		fmt.Fprintf(os.Stderr, "See `%s --help`.\n", command.CommandPath())
		code = exitUsage
	}
	os.Exit(code)
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Release Deployments and StatefulSets step by step, confirmed by every proxy",
		Long: `Release Deployments and StatefulSets step by step, confirmed by every proxy.

The exit code is 0 on success, 1 on failure and 2 for a mistake in the command
line. With --watch it is 1 if the release is aborted, 3 if it is superseded by a
newer pod template, 4 if it stalls and 5 if the time of --timeout runs out.`,
		Example: `  sluice init web | kubectl apply -f -
  sluice start web --image web:v2 --watch
  source <(sluice completion bash)`,
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			c.started = true
			if c.output != "" && c.output != "json" && c.output != "yaml" {
				return usageError(fmt.Sprintf("--output %q: use json or yaml", c.output))
			}
			return c.checkReason()
		},
	}
	c.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVarP(&c.output, "output", "o", "", "print json or yaml instead of text")
	root.AddCommand(c.init(), c.lint(), c.start(), c.status(), c.list(), c.pause(), c.promote(), c.abort(), c.retry(), c.restart(),
		c.history(), c.diff(), c.undo(), c.ui(), c.version())
	root.AddCommand(c.install(), c.doctor(), c.analysis())
	c.completeFlags(root)
	return root
}
