package manifest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/testing/proptest"
)

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestObjectsAreHandedOverOneAtATimeAndNotKept(t *testing.T) {
	const count, object = 4000, `{"kind": "A", "metadata": {"name": "a"}, "spec": {"a": [{"b": 1}, {"b": 2}, {"b": 3}, {"b": 4}]}}`
	for shape, text := range map[string]string{
		"documents":   strings.Repeat("---\n"+object+"\n", count),
		"JSON stream": strings.Repeat(object+"\n", count),
		"List":        "items:\n" + strings.Repeat("- "+object+"\n", count) + "kind: List\n",
		"JSON List":   `{"items": [` + strings.Repeat(object+",\n", count-1) + object + `], "kind": "List"}`,
	} {
		before, seen := liveBytes(), 0
		problems := Scan([]string{"-"}, strings.NewReader(text), func(Object) {
			// Parsed all at once, they take over fifty times their text.
			if seen++; seen == 1 || seen == count {
				assert.Less(t, liveBytes()-before, 10*len(text), shape)
			}
		})
		assert.Empty(t, problems, shape)
		assert.Equal(t, count, seen, shape)
	}
}

func TestAListReadsTheSameInPiecesAsWhole(t *testing.T) {
	describe := func(read func(*parser)) (all []string) {
		p := &parser{budget: MaxBytes, reader: &reader{visit: func(o Object) {
			all = append(all, fmt.Sprint(o.Object, o.line(""), o.line("b"), o.Duplicates()))
		}}}
		read(p)
		return append(all, fmt.Sprint(p.problems, p.budget))
	}
	proptest.Check(t, func(t *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "part") }
		inYAML, inJSON, indent := pick("", "a: \"x\n", "items: [1]\n", "z: &x 1\n")+"items:\n"+pick("", "# a\n\n"), `{"items"`+pick(":", "\n:\n")+"[{}", pick("", "  ")
		for range rapid.IntRange(1, 4).Draw(t, "items") {
			next := pick("- a: 1\n  b: 2", "-\n  b: 1\n  b: 2\n# c", "- b: |+\n    - x\n", "- b: &x 2", "- b: *x", "- b: \"x\n- y\"", "- 1", "- {a: 1,\nb: 2}", "- b: [", "- kind: List\n  items:\n  - b: 1")
			inYAML += indent + strings.ReplaceAll(next, "\n", "\n"+indent) + "\n"
			inJSON += pick(",", " ,\n ") + pick("{\"a\": 1.0,\n\"b\": 2}", "{\"b\": 1,\n\"b\": 2}", "null", `{"b": 1e999}`, strings.Repeat("[", 200)+strings.Repeat("]", 200))
		}
		inYAML += pick("kind: List", "kind: List\n", "kind: A", "y\"\nkind: List", "kind: List\nitems:", "kind: List\n...\n--- {a: 1}")
		inJSON += "]" + pick(`,"kind":"List"}`, `,"kind":"A"}`, `,"kind":"List","items":[]}`)
		assert.Equal(t, describe(func(p *parser) { p.wholeYAML([]byte(inYAML), 3) }), describe(func(p *parser) { p.yaml([]byte(inYAML), 3) }), inYAML)
		assert.Equal(t, describe(func(p *parser) { p.wholeJSON([]byte(inJSON), 0) }), describe(func(p *parser) { p.json([]byte(inJSON)) }), inJSON)
	})
}
