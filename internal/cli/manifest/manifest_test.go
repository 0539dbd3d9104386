package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/testing/proptest"
)

const clean = "kind: A\nspec:\n  ready: yes\n  items:\n  - x: 1\n  - x: 2\n"

func TestFilesAsPeopleSaveThemGiveTheSameObjectAndTheirOwnLines(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	wideCRLF, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll("# a\n---\n---\n"+clean, "\n", "\r\n"))
	require.NoError(t, err)
	want := map[string]any{"kind": "A", "spec": map[string]any{"ready": true, "items": []any{map[string]any{"x": int64(1)}, map[string]any{"x": int64(2)}}}}
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"clean":           {clean, 6},
		"CRLF":            {strings.ReplaceAll("---\n"+clean, "\n", "\r\n"), 7},
		"BOM":             {"\ufeff---\n" + clean, 7},
		"UTF-16":          {wide, 6},
		"UTF-16 and CRLF": {wideCRLF, 9},
		"JSON with a BOM": {"\ufeff{\"kind\": \"A\", \"spec\": {\"ready\": true,\r\n\"items\": [{\"x\": 1}, {\"x\": 2}]}}\r\n", 2},
		"long last line":  {strings.TrimSuffix(clean, "  - x: 2\n") + fmt.Sprintf("%-4096s", "  - x: 2"), 6},
		"empty documents": {"---\n# nothing\n--- # more\nnull\n---\n" + clean + "...\n---", 11},
		"JSON":            {"{\n\t\"kind\": \"A\", \"spec\": {\"ready\": true,\n\t\"items\": [{\"x\": 1},\n{\"x\": 2.0}]}}", 4},
		"flow style":      {"{kind: A, spec: {ready: on, items: [{x: 1},\n {x: 2}]}}", 2},
		"List":            {"kind: List\nitems:\n- " + strings.ReplaceAll(clean, "\n", "\n  "), 8},
	} {
		t.Run(name, func(t *testing.T) {
			in := Parse("f", []byte(c.text))
			require.Empty(t, in.Problems)
			require.Len(t, in.Objects, 1)
			assert.Equal(t, want, in.Objects[0].Object)
			assert.Equal(t, c.line, in.Objects[0].Remarkf("spec.items[1].x", "").Line)
			assert.Equal(t, c.line, in.Objects[0].Remarkf("spec.items[1].absent.too", "").Line)
		})
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, saying string }{
		"syntax":         {"kind: A\n---\na: 1\n\tb: 2\n", "indent with spaces"},
		"tab":            {"kind: A\n---\na:\n\tb: 2\n", `f:4: not valid YAML: found character that cannot start any token (the line begins with "\tb: ")`},
		"pasted space":   {"kind: A\nm:\n  a: 1\n  b:\u00a0hunter2\n  c: 3\n", `f:4: not valid YAML: could not find expected ':' (the line begins with "  b:\u00a0")`},
		"Markdown":       {"```yaml\nkind: A\n```\n", "f:1: not valid YAML: found character that cannot start any token (the line begins with \"```\")"},
		"Latin-1":        {"kind: A\n---\na: caf\xe9 noir\n", "f:3: not valid UTF-8"},
		"UTF-16, no BOM": {"a\x00:\x00 \x001\x00", "write UTF-8"},
		"CR alone":       {"kind: A\r---\rkind: B\r", "f:2: kubectl would not read this document"},
		"JSON":           {"{\"kind\": \"A\",\n\"a\": [1}", "did not find expected ',' or ']'"},
		"JSON stream":    {"{}\n{}\n\n{\"a\" 1}", "f:4: the object that starts here is not valid JSON: invalid character '1'"},
		"no object":      {"kind: A\n---\n- a\n", "f:3: this is not a Kubernetes object"},
		"Helm":           {"a: {{ .Values.a }}\nb: {{- x }}", "helm template"},
		"lost document":  {"kind: A\n--- {kind: B}\n", "f:2: kubectl would not read this document"},
		"size":           {strings.Repeat("#", MaxBytes+1), "larger than 8 MiB"},
		"nested aliases": {laughs, "aliases expand"},
		"long aliases":   {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 20) + "]", "aliases expand"},
		"cycle":          {"a: &a [*a]", "refers to itself"},
		"deep JSON":      {`{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}", "200 levels"},
	} {
		t.Run(name, func(t *testing.T) {
			in := Parse("f", []byte(c.text))
			require.Len(t, in.Problems, 1)
			assert.Contains(t, in.Problems[0].String(), c.saying)
		})
	}
}

func TestDuplicateKeysAndKeysWithDotsHaveLines(t *testing.T) {
	for _, text := range []string{"kind: A\nm:\n  a.b/c: 1\n  a.b/c: 2\n", "{\"kind\": \"A\",\n\"m\": {\n\"a.b/c\": 1,\n\"a.b\\/c\": 2}}\n{}"} {
		object := Parse("f", []byte(text)).Objects[0]
		require.Len(t, object.Duplicates(), 1)
		assert.Equal(t, "f:4: A: m.a.b/c: duplicate key, which replaces the one on line 3; keep one", object.Duplicates()[0].String())
		assert.Equal(t, 4, object.Remarkf("m[a.b/c]", "").Line)
	}
}

func TestADirectoryStandsForItsManifests(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"a.yaml", "sub/b.YML", "README.md", ".git/c.yaml"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(clean), 0o600))
	}
	var in Input
	in.Problems = Scan([]string{root, filepath.Join(root, "a.yaml"), "-", filepath.Join(root, "absent")}, strings.NewReader(clean), in.Add)
	assert.Len(t, in.Objects, 3)
	require.Len(t, in.Problems, 1)
	assert.Contains(t, in.Problems[0].String(), "absent: cannot be read")
}

func TestAnyTextSurvivesWritingAndStaysInItsComment(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"yes", "010", "1e3", "~", "a\n---\nkind: B", "\u2028b: 1", "\x1b[2J", "12:30"}))
	proptest.Check(t, func(t *rapid.T) {
		object := map[string]any{"kind": "A", "value": text.Draw(t, "value")}
		written, err := Write(Document{Comments: []string{text.Draw(t, "comment")}, Object: object})
		require.NoError(t, err)
		assert.NotContains(t, string(written), "\x1b")
		in := Parse("f", written)
		require.Empty(t, in.Problems)
		require.Len(t, in.Objects, 1)
		assert.Equal(t, object, in.Objects[0].Object)
	})
}

func TestALastLineWithNoLineBreakIsReadAtAnyLength(t *testing.T) {
	for _, length := range []int{4095, 4096, 4097, 8192} {
		value := strings.Repeat("x", length-len("data: "))
		input := Parse("f", []byte("kind: A\n---\nkind: B\ndata: "+value))
		require.Len(t, input.Objects, 2)
		assert.Equal(t, value, input.Objects[1].Object["data"], length)
		assert.Equal(t, 4, input.Objects[1].line("data"), length)
	}
}
