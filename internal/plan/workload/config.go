package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
)

// Versions holds one version of the content of each of some ConfigMaps and Secrets.
//
// A pod template that has any carries a stamp: the label LabelConfig, and the versions in the annotation AnnotationConfigCopies.
// An admission policy reads the stamp, and points each new pod at the copies of those versions.
type Versions map[v1alpha1.ConfigRef]string

var configKinds = map[string]v1alpha1.ConfigKind{"configmap": v1alpha1.KindConfigMap, "secret": v1alpha1.KindSecret}

// ParseVersions reads what String has written. Like the admission policy, it ignores an entry of any other form.
func ParseVersions(annotation string) Versions {
	var versions Versions
	for entry := range strings.SplitSeq(annotation, ",") {
		object, version, _ := strings.Cut(entry, "=")
		kind, name, _ := strings.Cut(object, "/")
		if configKinds[kind] == "" || name == "" || version == "" {
			continue
		}
		if versions == nil {
			versions = Versions{}
		}
		versions[v1alpha1.ConfigRef{Kind: configKinds[kind], Name: name}] = version
	}
	return versions
}

// String returns the versions as "configmap/web=VERSION,secret/db=VERSION".
func (v Versions) String() string {
	var entries []string
	for _, entry := range v.Sorted() {
		entries = append(entries, strings.ToLower(string(entry.Kind))+"/"+entry.Name+"="+entry.Version)
	}
	return strings.Join(entries, ",")
}

// Sorted returns the versions by kind and name.
func (v Versions) Sorted() (sorted []v1alpha1.ConfigVersion) {
	for _, ref := range slices.SortedFunc(maps.Keys(v), CompareRefs) {
		sorted = append(sorted, v1alpha1.ConfigVersion{ConfigRef: ref, Version: v[ref]})
	}
	return sorted
}

// CompareRefs orders objects by kind and name.
func CompareRefs(a, b v1alpha1.ConfigRef) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// ConfigLabel is the value of LabelConfig on a workload's copies, and on the pods that use them.
// It holds the workload's name and not its UID, so that it is still right after a restore.
func ConfigLabel(workload Ref) string {
	return names.Join(workload.UniqueName(), "", validation.LabelValueMaxLength)
}

// SeenConfig returns the content that each listed object had when Sluice last stamped the workload.
// It differs from the template's stamp after an undo.
func (w *Workload) SeenConfig() Versions {
	return ParseVersions(w.Annotations[v1alpha1.AnnotationConfigSeen])
}

// Stamped reports whether the template's pods get copies.
func (t Template) Stamped() bool { return len(t.Copies) > 0 }

// Unstamped returns the template as its user has written it.
func (t Template) Unstamped() Template {
	if !t.Stamped() {
		return t
	}
	fields := t.Fields()
	unstructured.RemoveNestedField(fields, "metadata", "labels", v1alpha1.LabelConfig)
	unstructured.RemoveNestedField(fields, "metadata", "annotations", v1alpha1.AnnotationConfigCopies)
	if left, _, _ := unstructured.NestedStringMap(fields, "metadata", "annotations"); len(left) == 0 {
		unstructured.RemoveNestedField(fields, "metadata", "annotations")
	}
	// These fields have been read as a template before.
	bare, _ := TemplateOf(map[string]any{"spec": map[string]any{"template": fields}})
	return bare
}

// A ConfigUse says how a pod template uses a ConfigMap or a Secret.
type ConfigUse int

// The values of ConfigUse.
const (
	Unused ConfigUse = iota
	// Optional: every reference to the object is optional.
	Optional
	Required
)

// configUses finds the references that the admission policy rewrites. Image pull secrets are not among them.
func configUses(template map[string]any) (uses map[v1alpha1.ConfigRef]ConfigUse) {
	add := func(kind v1alpha1.ConfigKind, reference any, nameField string) {
		name, _ := child(reference, nameField).(string)
		if name == "" {
			return
		}
		if uses == nil {
			uses = map[v1alpha1.ConfigRef]ConfigUse{}
		}
		ref, use := v1alpha1.ConfigRef{Kind: kind, Name: name}, Required
		if child(reference, "optional") == true {
			use = Optional
		}
		uses[ref] = max(uses[ref], use)
	}
	for _, volume := range items(template["spec"], "volumes") {
		add(v1alpha1.KindConfigMap, child(volume, "configMap"), "name")
		add(v1alpha1.KindSecret, child(volume, "secret"), "secretName")
		for _, source := range items(child(volume, "projected"), "sources") {
			add(v1alpha1.KindConfigMap, child(source, "configMap"), "name")
			add(v1alpha1.KindSecret, child(source, "secret"), "name")
		}
	}
	for _, container := range containers(template) {
		for _, variable := range items(container, "env") {
			add(v1alpha1.KindConfigMap, child(child(variable, "valueFrom"), "configMapKeyRef"), "name")
			add(v1alpha1.KindSecret, child(child(variable, "valueFrom"), "secretKeyRef"), "name")
		}
		for _, source := range items(container, "envFrom") {
			add(v1alpha1.KindConfigMap, child(source, "configMapRef"), "name")
			add(v1alpha1.KindSecret, child(source, "secretRef"), "name")
		}
	}
	return uses
}
