package convert

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/lint"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/names"
)

// maxChecks is how many checks a template holds.
const maxChecks = 16

// draft is one source on its way to a Rollout.
type draft struct {
	input
	source
	meta       metav1.ObjectMeta
	spec       v1alpha1.RolloutSpec
	deployment map[string]any
	templates  []v1alpha1.AnalysisTemplate
	// comments stand above the Rollout, where they outlive the terminal's notes.
	comments  []string
	migration []string
	// usedPrometheus is true once a check has taken the address of the options.
	usedPrometheus bool
}

// toolKeys are labels and annotations that mean something to another program alone.
var toolKeys = regexp.MustCompile(`^([^/]*\.)?(argoproj\.io|flagger\.app|kubectl\.kubernetes\.io)/`)

func newDraft(in input, s source) *draft {
	d := &draft{input: in, source: s}
	d.meta.Namespace, d.meta.Name = s.identify()
	d.meta.Labels, d.meta.Annotations = ownKeys(s.get("metadata", "labels")), ownKeys(s.get("metadata", "annotations"))
	return d
}

func ownKeys(f *field) map[string]string {
	kept := map[string]string{}
	f.read = f.keys != nil
	for _, key := range f.names() {
		if !toolKeys.MatchString(key) {
			kept[key] = f.get(key).text()
		}
	}
	return kept
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

func (d *draft) finish(result *Result) {
	d.checkRoutes(d.get("spec"))
	result.UsedPrometheus = result.UsedPrometheus || d.usedPrometheus
	if d.deployment != nil {
		result.Documents = append(result.Documents, manifest.Document{Object: d.deployment})
	}
	for _, template := range d.templates {
		result.Documents = append(result.Documents, manifest.Document{Object: template})
	}
	rollout := v1alpha1.Rollout{TypeMeta: typeMeta("Rollout"), ObjectMeta: d.meta, Spec: d.spec}
	result.Documents = append(result.Documents, manifest.Document{Comments: d.comments, Object: rollout})
	last := fmt.Sprintf("Apply this output, and wait until `sluice status %s` says Healthy. Until then, a change to the Deployment is an ordinary rolling update.", d.meta.Name)
	result.Migrations = append(result.Migrations, Migration{d.object.Title(), append(d.migration, last)})
}

func (d *draft) add(steps ...v1alpha1.Step) { d.spec.Steps = append(d.spec.Steps, steps...) }

// stop adds a manual gate in place of one that could not be converted.
func (d *draft) stop(original *field) {
	if n := len(d.spec.Steps); n == 0 || d.spec.Steps[n-1].Pause == nil || d.spec.Steps[n-1].Pause.Duration != "" {
		d.add(pause(""))
	}
	d.comments = append(d.comments, fmt.Sprintf("Step %d waits for `sluice promote`, because %s could not be converted fully.", len(d.spec.Steps), original.path))
}

// stopped ends the advice on a gate that stop stands in for.
const stopped = ". Until then, the release stops at a `pause: {}`"

// fixable is a reason why a check was not converted that already says what to do.
type fixable struct{ error }

// dropCheck lists a metric or a webhook that could not be converted.
func (f *field) dropCheck(err error) {
	if errors.As(err, new(fixable)) {
		f.drop("%v"+stopped, err)
	} else {
		f.drop("%v. Write a prometheus, http or job check in its place"+stopped, err)
	}
}

func pause(duration v1alpha1.Duration) v1alpha1.Step {
	return v1alpha1.Step{Pause: &v1alpha1.Pause{Duration: duration}}
}

func replicas(n intstr.IntOrString) v1alpha1.Step { return v1alpha1.Step{Replicas: &n} }

var allReplicas = intstr.FromString("100%")

// template keeps checks in templates of this Rollout's own, because its values are written into them.
func (d *draft) template(purpose string, checks []v1alpha1.Check) (refs []v1alpha1.AnalysisRef) {
	for chunk := range slices.Chunk(checks, maxChecks) {
		chunk = slices.Clone(chunk)
		for i := range chunk {
			chunk[i].Name = unique(chunk[i].Name, func(name string) bool {
				return slices.ContainsFunc(chunk[:i], func(c v1alpha1.Check) bool { return c.Name == name })
			})
		}
		at := slices.IndexFunc(d.templates, func(t v1alpha1.AnalysisTemplate) bool { return reflect.DeepEqual(t.Spec.Checks, chunk) })
		if at < 0 {
			name := unique(names.Join(d.meta.Name+"-"+purpose, "", validation.DNS1123SubdomainMaxLength-8), func(name string) bool {
				return slices.ContainsFunc(d.templates, func(t v1alpha1.AnalysisTemplate) bool { return t.Name == name })
			})
			at, d.templates = len(d.templates), append(d.templates, newTemplate(d.meta.Namespace, name, chunk...))
		}
		refs = append(refs, v1alpha1.AnalysisRef{Template: v1alpha1.ObjectName(d.templates[at].Name)})
	}
	return refs
}

func (d *draft) analyse(refs []v1alpha1.AnalysisRef) {
	for _, ref := range refs {
		d.add(v1alpha1.Step{Analysis: &ref})
	}
}

func newTemplate(namespace, name string, checks ...v1alpha1.Check) v1alpha1.AnalysisTemplate {
	return v1alpha1.AnalysisTemplate{
		TypeMeta: typeMeta("AnalysisTemplate"), ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1alpha1.AnalysisTemplateSpec{Checks: checks},
	}
}

func unique(base string, taken func(string) bool) string {
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

var (
	accents   = regexp.MustCompile(`\pM`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// checkName fits a name to a check's, with room for unique's suffix.
func checkName(name string) string {
	name = accents.ReplaceAllString(norm.NFKD.String(name), "")
	if name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-"); name == "" {
		return "check"
	}
	return names.Join(name, "", 36)
}

// vet says why a check cannot stand for its source: a part of that was not
// understood, which might change what passes, or Sluice would refuse it.
func vet(check v1alpha1.Check, from ...*field) error {
	for _, f := range from {
		if unread := f.unread(); len(unread) > 0 {
			return fmt.Errorf("a check has no equivalent of %s", unread[0].path)
		}
	}
	if check.Job == nil && check.Timeout.Value() > analysis.MaxRequestTimeout {
		return fixable{fmt.Errorf("its timeout is %s, and a query or a request may take 1m at most. Lower the timeout and convert again, or write a job check in its place", check.Timeout)}
	}
	return refusal(newTemplate("", "trial", check), "spec.checks[0]")
}

func refusal(object any, within string) (err error) {
	var o manifest.Object
	if o.Object, err = manifest.Fields(object); err != nil {
		return err
	}
	if found := lint.Check(manifest.Input{Objects: []manifest.Object{o}}).Findings; len(found) > 0 {
		name := strings.TrimLeft(strings.TrimPrefix(found[0].Field, within), ".")
		return fmt.Errorf("it would be refused by Sluice (%s)", strings.TrimPrefix(name+": "+found[0].Message, ": "))
	}
	return nil
}
