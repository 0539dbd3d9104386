// Package manifest reads Kubernetes objects from files as kubectl does, remembers
// on which line each field stands, and writes objects for people to read.
package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/plan/text"
)

// Object is one object of a file.
type Object struct {
	unstructured.Unstructured
	File string
	// node gives positions alone. Its parser reads YAML 1.2, in which `yes` is no boolean.
	node *yaml.Node
	keys keyIndex
	// offset is the number of lines before the object's document.
	offset int
}

// Remark is something to say about a place in a file.
type Remark struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Object is KIND/NAME.
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// String returns one line that is safe to show.
func (r Remark) String() string {
	place := r.File
	if r.Line > 0 {
		place += ":" + strconv.Itoa(r.Line)
	}
	var parts []string
	for _, part := range []string{place, r.Object, r.Field, r.Message} {
		if part != "" {
			parts = append(parts, text.Line(part, 800))
		}
	}
	return strings.Join(parts, ": ")
}

// Sort orders remarks by file and line, and drops repeats.
func Sort(remarks []Remark) []Remark {
	slices.SortFunc(remarks, func(a, b Remark) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(remarks)
}

// Title returns KIND/NAME, or as much of it as the object has.
func (o Object) Title() string { return strings.Trim(o.GetKind()+"/"+o.GetName(), "/") }

// Remarkf returns a remark about a field, whose path is written as the API server writes it.
func (o Object) Remarkf(path, format string, args ...any) Remark {
	return Remark{File: o.File, Line: o.line(path), Object: o.Title(), Field: path, Message: fmt.Sprintf(format, args...)}
}

// line returns the line of a field or, if it is absent, of the nearest one around it.
func (o Object) line(path string) int {
	if o.node == nil {
		return 0
	}
	node, line := o.node, o.node.Line
	for path != "" {
		at, value, rest := o.keys.descend(node, strings.TrimPrefix(path, "."))
		if at == nil {
			break
		}
		node, line, path = value, at.Line, rest
	}
	return o.offset + line
}

// maxKey is the length of the longest key whose line is looked for.
const maxKey = 320

// keyIndex keeps a mapping with many findings from being searched for each.
type keyIndex map[*yaml.Node]map[string]int

// descend follows the first part of a path, and returns where that is written and its value.
func (x keyIndex) descend(node *yaml.Node, path string) (at, value *yaml.Node, rest string) {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind == yaml.SequenceNode {
		index, after, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i], after
		}
		return nil, nil, ""
	}
	// A key may hold dots, so the longest that fits wins.
	keys := x.of(node)
	for end := min(len(path), maxKey); end > 0; end-- {
		if end < len(path) && path[end] != '.' && path[end] != '[' {
			continue
		}
		if i, found := keys[strings.TrimSuffix(strings.TrimPrefix(path[:end], "["), "]")]; found {
			return node.Content[i], node.Content[i+1], path[end:]
		}
	}
	return nil, nil, ""
}

// of returns where a mapping's keys are. Of two equal ones the last counts.
func (x keyIndex) of(node *yaml.Node) map[string]int {
	if x[node] == nil {
		x[node] = map[string]int{}
		for i := 0; i+1 < len(node.Content); i += 2 {
			x[node][node.Content[i].Value] = i
		}
	}
	return x[node]
}

// Duplicates reports the keys that a mapping has twice. kubectl keeps the last, and says nothing.
func (o Object) Duplicates() []Remark {
	if o.node == nil {
		return nil
	}
	return o.duplicates(o.node, "")
}

func (o Object) duplicates(node *yaml.Node, path string) (found []Remark) {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			found = append(found, o.duplicates(item, fmt.Sprintf("%s[%d]", path, i))...)
		}
		return found
	}
	seen := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		field, line := strings.TrimPrefix(path+"."+text.Line(key.Value, maxKey), "."), o.offset+key.Line
		if first, twice := seen[key.Value]; twice && key.Tag != "!!merge" {
			found = append(found, Remark{o.File, line, o.Title(), field, fmt.Sprintf("duplicate key, which replaces the one on line %d; keep one", first)})
		}
		seen[key.Value] = line
		found = append(found, o.duplicates(node.Content[i+1], field)...)
	}
	return found
}
