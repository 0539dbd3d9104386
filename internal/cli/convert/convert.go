// Package convert turns Argo Rollouts and Flagger Canaries into Sluice's objects. It does no I/O.
//
// It keeps two promises. Each field of a source is either converted to something equivalent, or has a note.
// And a check that cannot be converted becomes a pause that waits for a person.
package convert

import (
	"slices"

	"sluice.dev/sluice/internal/cli/manifest"
)

// Kinds of source, with their groups.
const (
	argoRollout     = "Rollout.argoproj.io"
	argoTemplate    = "AnalysisTemplate.argoproj.io"
	argoShared      = "ClusterAnalysisTemplate.argoproj.io"
	flaggerCanary   = "Canary.flagger.app"
	flaggerTemplate = "MetricTemplate.flagger.app"
)

// Options supply what an input may lack.
type Options struct {
	// Prometheus is the address for the metrics that have none. It must have passed CheckPrometheus.
	Prometheus string
}

// Result is what an input converts to.
type Result struct {
	Documents []manifest.Document
	// Mistakes are in the input. With any, the documents must not be used.
	Mistakes []manifest.Remark
	// Dropped are the fields that were not carried over, each with what to do instead.
	Dropped []manifest.Remark
	// Changed are those that were, but behave differently or rest on an assumption.
	Changed []manifest.Remark
	// Migrations holds one for each Rollout.
	Migrations []Migration
	// Skipped names the objects that need no conversion.
	Skipped []string
	// UsedPrometheus is true if a metric needed Options.Prometheus.
	UsedPrometheus bool
}

// Migration is how to hand a workload over to Sluice without downtime.
type Migration struct {
	// Object is the source, as KIND/NAME.
	Object string
	Steps  []string
}

// input is the objects that a conversion can refer to.
type input struct {
	sources []source
	others  []manifest.Object
	options Options
}

func kindOf(o manifest.Object) string { return o.GroupVersionKind().GroupKind().String() }

// Convert converts every Argo Rollout and Flagger Canary among some objects.
func Convert(objects []manifest.Object, options Options) Result {
	var result Result
	in := input{options: options}
	for _, o := range objects {
		if slices.Contains([]string{argoRollout, argoTemplate, argoShared, flaggerCanary, flaggerTemplate}, kindOf(o)) {
			in.sources = append(in.sources, source{newField("", o.Object), o})
			result.Mistakes = append(result.Mistakes, o.Duplicates()...)
		} else {
			in.others = append(in.others, o)
			result.Skipped = append(result.Skipped, o.Title())
		}
	}
	for _, s := range in.sources {
		switch kindOf(s.object) {
		case argoRollout:
			fromArgo(newDraft(in, s)).finish(&result)
		case flaggerCanary:
			fromFlagger(newDraft(in, s)).finish(&result)
		}
	}
	for _, s := range in.sources {
		if !s.touched() {
			s.drop("no converted check uses this template, so it was left out. A template is converted together with each Rollout or Canary in the input that names it")
		}
		s.report(&result)
	}
	result.Mistakes, result.Dropped, result.Changed = manifest.Sort(result.Mistakes), manifest.Sort(result.Dropped), manifest.Sort(result.Changed)
	return result
}

// find returns the source that a reference names. A manifest without a namespace may go into any.
func (in input) find(kind, namespace, name string) (source, bool) {
	for _, s := range in.sources {
		if kindOf(s.object) == kind && s.object.GetName() == name && sameNamespace(s.object.GetNamespace(), namespace) {
			s.identify()
			return s, true
		}
	}
	return source{}, false
}

func sameNamespace(a, b string) bool { return a == b || a == "" || b == "" }

// identify reads the fields that say which object a source is.
func (s source) identify() (namespace, name string) {
	s.get("apiVersion").text()
	s.get("kind").text()
	return s.get("metadata", "namespace").text(), s.require("metadata", "name")
}
