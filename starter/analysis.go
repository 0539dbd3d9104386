package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/cli/analysisrun"
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) analysis() *cobra.Command {
	command := &cobra.Command{
		Use:     "analysis COMMAND",
		Short:   "Work with AnalysisTemplates",
		Example: "  sluice analysis run web",
		// Otherwise cobra answers a misspelt subcommand with the help text and exit code 0.
		Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			return usageError(fmt.Sprintf("unknown command %q; use `sluice analysis run ROLLOUT`", args[0]))
		},
	}
	command.AddCommand(c.analysisRun())
	return command
}

// analysisOptions are the flags of `sluice analysis run`.
type analysisOptions struct {
	runner      analysisrun.Runner
	selection   analysisrun.Selection
	paths, args []string
}

func (c *cli) analysisRun() *cobra.Command {
	var o analysisOptions
	command := &cobra.Command{
		Use:   "run ROLLOUT",
		Short: "Measure a Rollout's AnalysisTemplates once, without a release",
		Long: `Measure a Rollout's AnalysisTemplates once, against the pods that serve now.

It prints each query or request as it was sent, the answer, and the verdict. The
Rollout is not changed. By default it measures every template that the Rollout
names, with the Rollout's arguments. Between releases, the canary's variables
stand for the stable pods. During a release, they stand for the real canary.

A Service in the cluster is reached by a port-forward, with your own rights. Any
other address is called from this machine, and must be public unless you allow it.
The worker's outbound rules apply too, and only Secrets that the worker may read
are used. A Job is validated with a dry run, and is run only with --run-jobs.

Exits 0 if every check passed, and 1 if a check failed, was inconclusive, was
invalid or was skipped.`,
		Example: `  sluice analysis run web
  sluice analysis run web -f analysis.yaml
  sluice analysis run web --template error-rate --check errors --arg prometheus=thanos.monitoring:9090
  sluice analysis run web --prometheus http://localhost:9090 -o json`,
		PreRunE: func(*cobra.Command, []string) error { return o.validate() },
	}
	flags := command.Flags()
	flags.StringArrayVar(&o.selection.Templates, "template", nil, "measure only this template, which the Rollout need not name; may be repeated")
	flags.StringArrayVar(&o.selection.Checks, "check", nil, "measure only this check; may be repeated")
	flags.StringArrayVar(&o.args, "arg", nil, "set a template's argument, as NAME=VALUE, in place of the Rollout's; may be repeated")
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "measure the templates in a file, a directory, or - for standard input, without applying them; may be repeated")
	flags.StringVar(&o.runner.Prometheus, "prometheus", "", "send every Prometheus query, with its check's credentials, to this URL instead of the template's address")
	flags.StringSliceVar(&o.runner.AllowHosts, "allow-host", nil, "let checks call a host that is private or that the worker's rules refuse, as HOST, HOST:PORT, *.SUFFIX or a CIDR")
	flags.StringSliceVar(&o.runner.AllowSecrets, "allow-secret", nil, "let checks use this Secret even if the worker is not known to have access to it")
	flags.BoolVar(&o.runner.RunJobs, "run-jobs", false, "run the checks that are Jobs, with your rights, and delete the Jobs afterwards")
	flags.StringVar(&o.runner.WorkerNamespace, "worker-namespace", install.Namespace, "the namespace that the worker runs in")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("template", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return c.complete(write.AnalysisTemplate)(command, nil, typed)
	})
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if err := o.readFiles(command, rollout); err != nil {
			return err
		}
		o.runner.Config, o.runner.Client = c.config, c.client
		report, err := o.runner.Run(ctx, rollout, o.selection)
		if misuse, misused := errors.AsType[analysisrun.UsageError](err); misused {
			return usageError(misuse)
		}
		if err == nil {
			err = c.print(report, newScreen(c.out).analysisReport(report))
		}
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return errors.New("interrupted before every check was measured")
		case !report.Passed:
			return errors.New("not every check has passed")
		default:
			return nil
		}
	})
}

// validate checks the flags, and parses --arg.
func (o *analysisOptions) validate() error {
	o.selection.Args = map[string]string{}
	for _, arg := range o.args {
		name, value, found := strings.Cut(arg, "=")
		if !found || name == "" {
			return usageError(fmt.Sprintf("--arg %q: write NAME=VALUE", arg))
		}
		o.selection.Args[name] = value
	}
	for _, name := range o.selection.Templates {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return usageError(fmt.Sprintf("--template %q: give the name of an AnalysisTemplate, or use -f for a file", name))
		}
	}
	for _, host := range o.runner.AllowHosts {
		if !egress.ValidExtraHost(host) {
			return usageError(fmt.Sprintf("--allow-host %q: write HOST, HOST:PORT, *.SUFFIX or a CIDR, in lower case and with no scheme", host))
		}
	}
	if o.runner.Prometheus != "" {
		// The URL is printed, so it must not hold a password, and neither may this error.
		address, err := url.Parse(o.runner.Prometheus)
		if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" || address.User != nil {
			return usageError("--prometheus: give an http or https URL with no user name or password, such as http://localhost:9090")
		}
	}
	if slices.Contains(o.paths, "") {
		return usageError("name a file or a directory with -f, or standard input with -f -")
	}
	return nil
}

func (o *analysisOptions) readFiles(command *cobra.Command, rollout *v1alpha1.Rollout) error {
	if len(o.paths) == 0 {
		return nil
	}
	var objects []manifest.Object
	problems, err := scanManifests(command, o.paths, func(object manifest.Object) { objects = append(objects, object) })
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		return errors.New(problems[0].String())
	}
	o.selection.Files, err = analysisrun.ReadFiles(objects, rollout)
	return err
}
