package deploy

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/testing/doctest"
)

type schema = apiextensionsv1.JSONSchemaProps

func TestTheAPIReferenceIsCurrent(t *testing.T) {
	files, err := fs.Glob(Files, "crds/*")
	require.NoError(t, err)
	var kinds []string
	var page strings.Builder
	for _, file := range files {
		text, err := Files.ReadFile(file)
		require.NoError(t, err)
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(text, &crd))
		kind, root := crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		kinds = append(kinds, fmt.Sprintf("[%s](#%s)", kind, strings.ToLower(kind)))
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", kind, root.Description)
		for _, common := range []string{"apiVersion", "kind", "metadata"} {
			delete(root.Properties, common)
		}
		writeFields(t, &page, "", *root)
	}
	doctest.Current(t, "../docs/api.md", "# The API\n\nAll kinds are in `sluice.dev/v1alpha1`, and all but ReleasePolicy are namespaced: "+strings.Join(kinds, ", ")+".\n"+page.String())
}

func writeFields(t *testing.T, page *strings.Builder, prefix string, parent schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field, path := parent.Properties[name], prefix+name
		assert.NotEmpty(t, field.Description, "%s needs a comment in api/", path)
		kind, preset := typeOf(field), ""
		if slices.Contains(parent.Required, name) {
			kind += ", required"
		}
		if field.Default != nil && field.Type != "object" {
			preset = strings.Trim(string(field.Default.Raw), `"`)
		}
		page.WriteString(doctest.Row(doctest.Code(path), kind, doctest.Code(preset), field.Description))
		switch {
		case name == "conditions":
			// Kubernetes' own.
		case name == "observedControl":
			// A copy of fields that the page has already.
		case field.Items != nil:
			writeFields(t, page, path+"[].", *field.Items.Schema)
		default:
			writeFields(t, page, path+".", field)
		}
	}
}

func typeOf(field schema) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, doctest.Code(strings.Trim(string(value.Raw), `"`)))
		}
		return strings.Join(values, " or ")
	case field.XIntOrString:
		return "integer or string"
	case field.Items != nil && field.MaxItems != nil:
		return fmt.Sprintf("up to %d of %s", *field.MaxItems, typeOf(*field.Items.Schema))
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.Minimum != nil && field.Maximum != nil:
		return fmt.Sprintf("%s, %.0f to %.0f", field.Type, *field.Minimum, *field.Maximum)
	default:
		return cmp.Or(field.Type, "any")
	}
}
