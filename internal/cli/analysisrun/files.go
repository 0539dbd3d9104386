package analysisrun

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/deploy"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/cli/lint"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/write"
)

// Files holds what was given with -f, which takes the place of the cluster's objects of the same names.
type Files struct {
	templates []template
	// spec is that of the Rollout, if the files have it.
	spec *v1alpha1.RolloutSpec
}

// template is an AnalysisTemplate that can be measured, or the mistakes that keep it from that.
type template struct {
	*analysis.Template
	name, file string
	mistakes   []string
}

// ReadFiles picks the AnalysisTemplates of a Rollout's namespace, and the Rollout itself, out of some objects.
// It validates them as `sluice lint` does.
func ReadFiles(objects []manifest.Object, rollout *v1alpha1.Rollout) (files Files, _ error) {
	for _, object := range objects {
		if namespace := object.GetNamespace(); namespace != "" && namespace != rollout.Namespace {
			continue
		}
		report := lint.Check(manifest.Input{Objects: []manifest.Object{object}})
		switch {
		case report.Checked == 0:
			// It belongs to another tool, some of which have kinds of the same names.
		case object.GetKind() == write.AnalysisTemplate.Name:
			if files.template(object.GetName()) != nil {
				return files, fmt.Errorf("the files have AnalysisTemplate %s twice; give only one of them", object.GetName())
			}
			read, err := readTemplate(object, report.Findings, rollout.Namespace)
			if err != nil {
				return files, fmt.Errorf("read %s in %s: %w", object.Title(), object.File, err)
			}
			files.templates = append(files.templates, read)
		case object.GetKind() == write.Rollout.Name && object.GetName() != rollout.Name:
		case len(report.Findings) > 0:
			return files, errors.New(report.Findings[0].String())
		case object.GetKind() == write.Rollout.Name:
			given, err := kube.Decode[v1alpha1.Rollout](object.Object)
			if err != nil {
				return files, fmt.Errorf("read %s in %s: %w", object.Title(), object.File, err)
			}
			files.spec = &given.Spec
		}
	}
	if len(files.templates) == 0 && files.spec == nil {
		return files, fmt.Errorf("the files have neither an AnalysisTemplate of Sluice's nor Rollout %s for namespace %s; check -f and --namespace", rollout.Name, rollout.Namespace)
	}
	return files, nil
}

func (f Files) template(name string) *template {
	if at := slices.IndexFunc(f.templates, func(t template) bool { return t.name == name }); at >= 0 {
		return &f.templates[at]
	}
	return nil
}

func readTemplate(object manifest.Object, findings []manifest.Remark, namespace string) (template, error) {
	read := template{name: object.GetName(), file: object.File}
	for _, finding := range findings {
		read.mistakes = append(read.mistakes, finding.String())
	}
	if len(findings) > 0 {
		return read, nil
	}
	stored := object.DeepCopy()
	stored.SetNamespace(namespace)
	err := applyDefaults(stored.Object)
	if err == nil {
		read.Template, err = analysis.Decode(stored.Object)
	}
	return read, err
}

// applyDefaults fills in the CRD's defaults, as the API server does when an AnalysisTemplate is applied.
func applyDefaults(object map[string]any) error {
	var crd apiextensionsv1.CustomResourceDefinition
	var props apiextensions.JSONSchemaProps
	encoded, err := deploy.Files.ReadFile("crds/sluice.dev_analysistemplates.yaml")
	if err == nil {
		err = yaml.Unmarshal(encoded, &crd)
	}
	if err == nil {
		err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil)
	}
	if err != nil {
		return fmt.Errorf("load the embedded CRD: %w", err)
	}
	structural, err := schema.NewStructural(&props)
	if err != nil {
		return fmt.Errorf("load the embedded CRD: %w", err)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, structural)
	defaulting.Default(object, structural)
	return nil
}
