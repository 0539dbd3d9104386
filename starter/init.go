package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/scrape"
	"sluice.dev/sluice/internal/cli/convert"
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/cli/lint"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/cli/scaffold"
	"sluice.dev/sluice/internal/engine/judges"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) init() *cobra.Command {
	var from []string
	var service string
	var options convert.Options
	command := &cobra.Command{
		Use:   "init (WORKLOAD | --from FILE|DIR|-)",
		Short: "Print a Rollout for a Deployment or a StatefulSet, or convert one from Argo Rollouts or Flagger",
		Long: `Print a Rollout on standard output, and notes about it on standard error.
Nothing is applied to the cluster.

Name a Deployment or a StatefulSet, as statefulset/NAME if both have that name.
The command looks for the Services that select its pods, and
for the HTTPRoutes, GRPCRoutes, VirtualServices and Ingresses that lead to them.
It searches every namespace that you may read, and lists up to 16 routes. It
proposes a judge step if the gateway has request counters that Sluice can read.
It lists the ConfigMaps that the pods use in spec.config, and no Secret.

With --from, it converts Argo Rollouts and Flagger Canaries, and needs no cluster.
Put the templates that they name and their routes into the input too, and a
Canary's Deployment. The notes list each field that was left out or now behaves
differently, and the steps to take before you apply the output. A check that
cannot be converted becomes a pause that waits for "sluice promote". If you give
-n, objects without a namespace get that one.

Flagger's built-in metrics usually have no Prometheus address in the Canary. Give
it with --prometheus. An address that is in the input is never replaced.

` + fileLimits,
		Example: `  sluice init web | kubectl apply -f -
  sluice init statefulset/db > rollout.yaml
  sluice init web --service web-public > rollout.yaml
  sluice init --from argo-rollout.yaml --from analysis-templates.yaml > sluice.yaml
  kubectl get canary web -o yaml | sluice init --from - --prometheus http://prometheus.monitoring:9090`,
		ValidArgsFunction: c.complete(workload.Kinds...),
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case len(from) > 0 && (len(args) > 0 || service != ""):
				return usageError("with --from, the Deployment and the Service come from the input, so leave out the name and --service; to convert more files, repeat --from")
			case slices.Contains(from, ""), len(from) == 0 && (len(args) != 1 || args[0] == ""):
				return usageError("name one Deployment or StatefulSet, or a file to convert with --from")
			case !command.Flags().Changed("prometheus"):
				return nil
			case len(from) == 0:
				return usageError("--prometheus is for the metrics that --from converts; leave it out for a workload")
			}
			if err := convert.CheckPrometheus(options.Prometheus); err != nil {
				return usageError("--prometheus: " + err.Error())
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if len(from) > 0 {
				return c.initFrom(command, from, options)
			}
			return c.initWorkload(command, args[0], service)
		},
	}
	command.Flags().StringArrayVar(&from, "from", nil, "convert a file, a directory, or - for standard input; may be repeated")
	command.Flags().StringVar(&service, "service", "", "the Service to split, if routes lead to several")
	command.Flags().StringVar(&options.Prometheus, "prometheus", "", "with --from, the `URL` of Prometheus, for metrics that have no address in the input")
	return command
}

// workloadSpellings are those that kubectl takes for the kinds of workload.
var workloadSpellings = map[string]write.Kind{
	"deploy": write.Deployment, "deployment": write.Deployment, "deployments": write.Deployment,
	"sts": write.StatefulSet, "statefulset": write.StatefulSet, "statefulsets": write.StatefulSet,
}

func (c *cli) initWorkload(command *cobra.Command, name, service string) error {
	kinds := workload.Kinds
	if typed, rest, isTyped := strings.Cut(name, "/"); isTyped {
		kind, known := workloadSpellings[strings.TrimSuffix(strings.ToLower(typed), ".apps")]
		if !known || rest == "" {
			return usageError(fmt.Sprintf("%q: name a Deployment or a StatefulSet, with -n for its namespace, or a file with --from", name))
		}
		kinds, name = []write.Kind{kind}, rest
	}
	if err := c.connect(); err != nil {
		return err
	}
	snapshot, gaps, err := c.survey(command.Context(), kinds, name)
	if err != nil {
		return err
	}
	proposal, err := scaffold.Propose(snapshot, service)
	if err != nil {
		return err
	}
	if t := proposal.Rollout.Spec.Traffic; t != nil {
		proposal.AddJudge(c.doubtCounters(command.Context(), t))
	}
	if template := snapshot.Workload.Template; len(template.ConfigUses) > 0 {
		proposal.AddConfig(template, install.SupportsConfig(command.Context(), c.client))
	}
	if err := c.printDocuments(command.ErrOrStderr(), manifest.Document{Object: proposal.Rollout}); err != nil {
		return err
	}
	next := fmt.Sprintf("Once this is applied, a change to the pod template starts a release, which waits at 50%% for `sluice promote %s`.", proposal.Rollout.Name)
	for _, note := range slices.Concat(proposal.Notes, gaps, []string{next}) {
		fmt.Fprintln(command.ErrOrStderr(), plain(note))
	}
	return nil
}

// doubtCounters says why the judge would have no counters of some routes' proxies, if it would not.
func (c *cli) doubtCounters(ctx context.Context, t *v1alpha1.Traffic) string {
	plan, err := judges.FindCounters(ctx, kube.Uncached(c.client, kube.Scope{}), c.namespace, t)
	if err != nil {
		return "the routes' proxies could not be looked up: " + err.Error()
	}
	return plan.Doubt(scrape.Once(ctx, plan.Endpoints))
}

// survey reads what surrounds the first workload of some kinds that has a name, and says what it could not see.
func (c *cli) survey(ctx context.Context, kinds []write.Kind, name string) (s scaffold.Snapshot, gaps []string, err error) {
	live := c.client.Live
	var tried []string
	for _, kind := range kinds {
		if s.Workload, err = live.Workloads(kind).Get(ctx, c.namespace, name); err != nil {
			return s, nil, err
		}
		if s.Workload != nil {
			break
		}
		tried = append(tried, kind.Name)
	}
	if s.Workload == nil {
		return s, nil, fmt.Errorf("there is no %s %s in namespace %s; `kubectl get deployments,statefulsets -A` shows them all, and --from converts a file", strings.Join(tried, " or "), name, c.namespace)
	}
	if s.Services, err = live.Services.List(ctx, c.namespace, nil); err != nil {
		return s, nil, err
	}
	if s.Pods, err = live.Pods.List(ctx, c.namespace, nil); apierrors.IsForbidden(err) {
		gaps = append(gaps, "You may not list pods here. If a Service also selects another workload's pods, the Rollout's status will say so.")
	} else if err != nil {
		return s, nil, err
	}
	if s.History, err = live.History(ctx, c.namespace, s.Workload.Identity(), s.Workload); err != nil && !apierrors.IsForbidden(err) {
		return s, nil, err
	}
	switch s.Rollouts, err = live.Rollouts.List(ctx, c.namespace, nil); {
	case apierrors.IsNotFound(err):
		gaps = append(gaps, "The cluster has no Rollout CRD. Install Sluice before you apply this.")
	case apierrors.IsForbidden(err):
		gaps = append(gaps, "You may not list Rollouts here. Check that the workload does not have one already.")
	case err != nil:
		return s, nil, err
	}
	for _, kind := range slices.Sorted(maps.Keys(live.Routes)) {
		routes, err := live.Routes[kind].List(ctx, metav1.NamespaceAll, nil)
		if apierrors.IsForbidden(err) {
			routes, err = live.Routes[kind].List(ctx, c.namespace, nil)
		}
		if apierrors.IsForbidden(err) {
			gaps = append(gaps, fmt.Sprintf("You may not list the kind %s here. If one leads to the Service, add it to spec.traffic.routes.", kind))
		} else if err != nil && !apierrors.IsNotFound(err) {
			return s, nil, err
		}
		if kind == v1alpha1.KindIngress {
			c.classify(ctx, routes)
		}
		for _, r := range routes {
			s.Routes = append(s.Routes, r.SeenFrom(c.namespace))
		}
	}
	return s, gaps, nil
}

// classify gives Ingresses their classes, since only some can be split. If the classes cannot be read, the proposal says so.
func (c *cli) classify(ctx context.Context, ingresses []*route.Route) {
	classes, err := c.client.Live.IngressClasses.List(ctx, "", nil)
	if err != nil {
		return
	}
	for _, r := range ingresses {
		for _, parent := range r.Parents(r) {
			r.Classes = []route.Class{ingress.Class(parent, nil)}
			for _, class := range classes {
				if class.Name == parent.Name {
					r.Classes = []route.Class{ingress.Class(parent, class)}
				}
			}
		}
	}
}

func (c *cli) initFrom(command *cobra.Command, paths []string, options convert.Options) error {
	// Objects refer to each other, so a conversion needs them all.
	var input manifest.Input
	problems, err := scanManifests(command, paths, input.Add)
	if err != nil {
		return err
	}
	var titles []string
	for _, object := range input.Objects {
		titles = append(titles, cmp.Or(object.Title(), "an object with no kind"))
		if namespace := *c.flags.Namespace; namespace != "" && object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
	}
	notes := command.ErrOrStderr()
	result := convert.Convert(input.Objects, options)
	if mistakes := slices.Concat(problems, result.Mistakes); len(mistakes) > 0 {
		printRemarks(notes, "Cannot convert", mistakes)
		return errors.New("nothing was converted; correct the input and run this again")
	}
	if len(result.Documents) == 0 {
		return fmt.Errorf("there is no Rollout of argoproj.io or Canary of flagger.app among %s; check their apiVersion and kind, or for a plain Deployment run `sluice init NAME`",
			text.List(titles))
	}
	if err := c.printDocuments(notes, result.Documents...); err != nil {
		return err
	}
	if len(result.Skipped) > 0 {
		fmt.Fprintf(notes, "\nThese need no conversion, and are not in the output: %s\n", plain(text.List(result.Skipped)))
	}
	if options.Prometheus != "" && !result.UsedPrometheus {
		fmt.Fprintln(notes, "\n--prometheus was not used, because no metric in the input lacks an address.")
	}
	printRemarks(notes, "Not converted", result.Dropped)
	printRemarks(notes, "Converted, with something to check", result.Changed)
	for _, migration := range result.Migrations {
		fmt.Fprintf(notes, "\nTo migrate %s without downtime, pause GitOps syncing and follow these steps:\n", plain(migration.Object))
		for i, step := range migration.Steps {
			fmt.Fprintf(notes, "  %d. %s\n", i+1, plain(step))
		}
	}
	return nil
}

func printRemarks(to io.Writer, heading string, remarks []manifest.Remark) {
	if len(remarks) > 0 {
		fmt.Fprintf(to, "\n%s:\n", heading)
	}
	for _, remark := range remarks {
		fmt.Fprintf(to, "  %s\n", remark)
	}
}

// printDocuments prints nothing unless all of it passes lint, because a pipe to kubectl would apply the rest.
func (c *cli) printDocuments(notes io.Writer, documents ...manifest.Document) error {
	text, err := manifest.Write(documents...)
	if err != nil {
		return err
	}
	written := manifest.Parse("", text)
	if findings := lint.Check(written).Findings; len(findings) > 0 {
		for i := range findings {
			findings[i].Line = 0
		}
		printRemarks(notes, "The result would be refused", findings)
		return errors.New("nothing was printed; correct the values that these fields come from, and run this again")
	}
	if c.output != "json" {
		_, err = c.out.Write(text)
		return err
	}
	var items []map[string]any
	for _, object := range written.Objects {
		items = append(items, object.Object)
	}
	if len(items) == 1 {
		return c.print(items[0], "")
	}
	return c.print(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, "")
}
