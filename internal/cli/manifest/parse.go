package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

const (
	// MaxBytes is the size of the largest file, before and after its aliases are expanded.
	MaxBytes = 8 << 20
	// MaxDepth is how deep a document may be nested.
	MaxDepth = 200
)

var (
	errTooLarge = fmt.Errorf("the file is larger than %d MiB; split it", MaxBytes>>20)
	errAliases  = fmt.Errorf("aliases expand the file to more than %d MiB; use fewer", MaxBytes>>20)
	errTooDeep  = fmt.Errorf("the document is nested more than %d levels deep; flatten it, or remove an alias that refers to itself", MaxDepth)
)

// Input is what some files hold.
type Input struct {
	Objects []Object
	// Problems are the files and documents that could not be read.
	Problems []Remark
}

// Add adds an object.
func (in *Input) Add(o Object) { in.Objects = append(in.Objects, o) }

// reader hands objects over as it finds them.
type reader struct {
	visit    func(Object)
	problems []Remark
}

// parser reads one file.
type parser struct {
	*reader
	file string
	// budget is how many more bytes the file may expand to.
	budget int
	// onEmptyList, if it is set, gets each List whose items are null.
	onEmptyList func(Object)
}

// Parse reads YAML or JSON. A broken document does not hide those after it.
//
// It uses the parts of kubectl's YAMLOrJSONDecoder one by one. The whole decoder tells no line
// numbers, and expands a document's aliases before their size can be checked.
func Parse(file string, data []byte) (input Input) {
	in := &reader{visit: input.Add}
	in.parse(file, data)
	input.Problems = in.problems
	return input
}

func (in *reader) parse(file string, data []byte) {
	p := &parser{reader: in, file: file, budget: MaxBytes}
	if len(data) > MaxBytes {
		p.fail(0, errTooLarge)
		return
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		p.fail(1+countLines(text), errors.New("not valid UTF-8; save the file as UTF-8"))
		return
	}
	if !p.json(text) {
		p.yamlDocuments(text)
	}
}

func (p *parser) fail(line int, err error) {
	p.problems = append(p.problems, Remark{File: p.file, Line: line, Message: err.Error()})
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func (p *parser) decode(encoded []byte, node *yaml.Node, offset int) {
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		p.fail(offset+node.Line, fmt.Errorf("%w; correct the value", err))
	} else if value != nil {
		p.add(value, node, offset)
	}
}

// add adds an object, or the items of a list.
func (p *parser) add(value any, node *yaml.Node, offset int) {
	fields, ok := value.(map[string]any)
	if !ok {
		p.fail(offset+node.Line, errors.New("this is not a Kubernetes object; write a mapping with apiVersion and kind, and put --- between several"))
		return
	}
	object := Object{File: p.file, node: node, keys: keyIndex{}, offset: offset}
	object.Object = fields
	items, listed := fields["items"]
	list, ok := items.([]any)
	if !listed || !strings.HasSuffix(object.GetKind(), "List") || (!ok && items != nil) {
		p.visit(object)
		return
	}
	if items == nil && p.onEmptyList != nil {
		p.onEmptyList(object)
	}
	_, nodes, _ := object.keys.descend(node, "items")
	for i, item := range list {
		if nodes != nil && len(nodes.Content) == len(list) {
			node = nodes.Content[i]
		}
		p.add(item, node, offset)
	}
}
