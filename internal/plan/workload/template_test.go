package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

func template(t *testing.T, text string) Template {
	t.Helper()
	var object map[string]any
	require.NoError(t, json.Unmarshal([]byte(`{"spec":{"template":`+text+`}}`), &object))
	parsed, err := TemplateOf(object)
	require.NoError(t, err)
	return parsed
}

func TestTemplatesAreEqualButForTheHashLabel(t *testing.T) {
	base := template(t, `{"metadata":{"labels":{"app":"web"}},"spec":{"a":1,"b":[2]}}`)
	for text, equal := range map[string]bool{
		`{"spec":{"b":[2],"a":1},"metadata":{"labels":{"app":"web"}}}`:                          true,
		`{"metadata":{"labels":{"app":"web","pod-template-hash":"x"}},"spec":{"a":1,"b":[2]}}`:  true,
		`{"metadata":{"creationTimestamp":null,"labels":{"app":"web"}},"spec":{"a":1,"b":[2]}}`: true,
		`{"metadata":{"labels":{"app":"web","v":"2"}},"spec":{"a":1,"b":[2]}}`:                  false,
		`{"metadata":{"labels":{"app":"web"}},"spec":{"a":1,"b":[2],"fromTheFuture":true}}`:     false,
	} {
		assert.Equal(t, equal, base.Equal(template(t, text)), text)
	}
}

func TestACopyKeepsUnknownFieldsAndLargeNumbers(t *testing.T) {
	copied, err := json.Marshal(template(t, `{"spec":{"fromTheFuture":9007199254740993}}`).FieldsWith("abc"))
	require.NoError(t, err)
	assert.Equal(t, `{"metadata":{"labels":{"pod-template-hash":"abc"}},"spec":{"fromTheFuture":9007199254740993}}`, string(copied)) //nolint:testifylint // JSONEq rounds to float64
}
