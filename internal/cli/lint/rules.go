package lint

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/deploy"
)

// rules are one CRD's, compiled.
type rules struct {
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	cel        *cel.Validator
	hasStatus  bool
}

// kinds gives the rules of each kind. Compiling CEL is slow, so it waits until a kind is met.
var kinds = sync.OnceValue(func() map[string]func() *rules {
	all := map[string]func() *rules{}
	for _, name := range must(fs.Glob(deploy.Files, "crds/*.yaml")) {
		crd := must(readCRD(name))
		all[crd.Spec.Names.Kind] = sync.OnceValue(func() *rules { return must(compile(crd.Spec.Versions[0])) })
	}
	return all
})

// must is for the embedded CRDs, which no input affects and a test compiles.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("load the embedded CRDs: %w", err))
	}
	return value
}

func readCRD(name string) (crd apiextensionsv1.CustomResourceDefinition, _ error) {
	text, err := deploy.Files.ReadFile(name)
	if err == nil {
		err = yaml.Unmarshal(text, &crd)
	}
	return crd, err
}

func compile(version apiextensionsv1.CustomResourceDefinitionVersion) (*rules, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &rules{
		structural: structural, openAPI: openAPI, cel: cel.NewValidator(structural, true, celconfig.PerCallLimit),
		hasStatus: version.Subresources != nil && version.Subresources.Status != nil,
	}, nil
}

// create does to an object what the API server does on a strict create, in the same
// order. It leaves the object pruned and defaulted.
func (r *rules) create(o *unstructured.Unstructured) (unknown []string, errs field.ErrorList) {
	unknown, errs = checkMetadata(o)
	// The schemas say nothing of metadata, and a second complaint about it would not help.
	o.Object["metadata"] = map[string]any{"name": o.GetName()}
	unknown = append(unknown, pruning.PruneWithOptions(o.Object, r.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(o.Object, r.structural)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, o.Object, r.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		errs = append(errs, malformed)
	}
	defaulting.Default(o.Object, r.structural)
	if r.hasStatus {
		delete(o.Object, "status")
	}
	errs = slices.Concat(errs, validation.ValidateCustomResource(nil, o.Object, r.openAPI),
		objectmeta.Validate(nil, o.Object, r.structural, false), listtype.ValidateListSetsAndMaps(nil, r.structural, o.Object))
	return append(unknown, embedded...), append(errs, r.evaluate(o, len(errs) > 0)...)
}

// evaluate runs the CEL rules. The API server skips them for a malformed object; here
// they run, so that one pass finds all, and those that trip over the known mistake are dropped.
func (r *rules) evaluate(o *unstructured.Unstructured, malformed bool) field.ErrorList {
	errs, _ := r.cel.Validate(context.Background(), nil, r.structural, o.Object, nil, celconfig.RuntimeCELCostBudget)
	tripped := func(err *field.Error) bool {
		return strings.Contains(err.Detail, "evaluating rule") || strings.Contains(err.Detail, "for rule:")
	}
	if rest := slices.DeleteFunc(slices.Clone(errs), tripped); malformed || len(rest) > 0 {
		return rest
	}
	return errs
}

func checkMetadata(o *unstructured.Unstructured) (unknown []string, _ field.ErrorList) {
	path := field.NewPath("metadata")
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(o.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, malformedMetadata(o, err)
	}
	if meta == nil {
		meta = &metav1.ObjectMeta{}
	}
	// kubectl and the API server fill these in before validation.
	if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName + "x"
	}
	meta.Generation, meta.ManagedFields = 1, nil
	return unknown, metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, path)
}

// malformedMetadata finds the usual cause, which the decoder's error gives no path for.
func malformedMetadata(o *unstructured.Unstructured, cause error) (errs field.ErrorList) {
	path := field.NewPath("metadata")
	check := func(at *field.Path, value any) {
		if _, text := value.(string); !text && value != nil {
			errs = append(errs, field.TypeInvalid(at, value, "must be of type string"))
		}
	}
	meta, _ := o.Object["metadata"].(map[string]any)
	check(path.Child("name"), meta["name"])
	check(path.Child("namespace"), meta["namespace"])
	for _, name := range []string{"labels", "annotations"} {
		values, _ := meta[name].(map[string]any)
		for key, value := range values {
			check(path.Child(name).Key(key), value)
		}
	}
	if len(errs) == 0 {
		errs = append(errs, field.Invalid(path, field.OmitValueType{}, cause.Error()))
	}
	return errs
}
