package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	yaml "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"sluice.dev/sluice/internal/plan/text"
)

// Document is an object to write, and the comments above it.
type Document struct {
	Comments []string
	// Object is anything that encodes as a JSON object.
	Object any
}

// leading are the keys that a reader looks for first. The others follow by the alphabet.
var leading = []string{"apiVersion", "kind", "name", "namespace", "metadata", "workloadRef", "service", "traffic", "steps", "address", "url"}

// Write returns documents as YAML. It is YAML 1.1, so a string such as "yes" is quoted for kubectl.
func Write(documents ...Document) ([]byte, error) {
	var out bytes.Buffer
	for _, document := range documents {
		fields, err := Fields(document.Object)
		if err != nil {
			return nil, err
		}
		encoded, err := yaml.Marshal(ordered(fields))
		if err != nil {
			return nil, fmt.Errorf("encode an object as YAML: %w", err)
		}
		out.WriteString("---\n")
		for _, comment := range document.Comments {
			fmt.Fprintln(&out, "#", text.Line(comment, 400))
		}
		out.Write(encoded)
	}
	return out.Bytes(), nil
}

// Fields returns an object unstructured.
func Fields(object any) (fields map[string]any, _ error) {
	encoded, err := json.Marshal(object)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &fields)
	}
	if err != nil {
		return nil, fmt.Errorf("encode an object: %w", err)
	}
	return fields, nil
}

func ordered(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := yaml.MapSlice{}
		for _, key := range slices.SortedFunc(maps.Keys(value), byRank) {
			fields = append(fields, yaml.MapItem{Key: key, Value: ordered(value[key])})
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = ordered(item)
		}
		return items
	default:
		return value
	}
}

func byRank(a, b string) int {
	rank := func(key string) int {
		if at := slices.Index(leading, key); at >= 0 {
			return at
		}
		return len(leading)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}
