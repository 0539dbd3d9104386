package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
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
	errTooDeep  = fmt.Errorf("the document is nested more than %d levels deep; flatten it, or remove an alias that holds itself", MaxDepth)

	separator  = regexp.MustCompile(`^---\s*(#.*\s*)?$`)
	syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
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
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		p.fail(0, fmt.Errorf("%w; save the file as UTF-8", err))
		return
	}
	if p.json(data) {
		return
	}
	// kubectl cuts a file at these lines before it parses anything.
	start, end, offset, lines := 0, 0, 0, 0
	for line := range bytes.Lines(data) {
		if lines++; bytes.HasPrefix(line, []byte("---")) && separator.Match(line) {
			p.yaml(data[start:end], offset)
			start, offset = end+len(line), lines
		}
		end += len(line)
	}
	p.yaml(data[start:], offset)
}

func (p *parser) fail(line int, err error) {
	p.problems = append(p.problems, Remark{File: p.file, Line: line, Message: err.Error()})
}

func (p *parser) yaml(text []byte, offset int) {
	if !p.inPieces(cutYAML(text), offset, (*parser).wholeYAML) {
		p.wholeYAML(text, offset)
	}
}

func (p *parser) wholeYAML(text []byte, offset int) {
	if p.budget < 0 || len(bytes.TrimSpace(text)) == 0 {
		return
	}
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); err != nil {
		if !errors.Is(err, io.EOF) {
			p.failSyntax(text, offset, err)
		}
		return
	}
	node := document.Content[0]
	if err := decoder.Decode(&next); err == nil {
		p.fail(offset+next.Line, errors.New("kubectl would not read this document; start it with a line of --- alone, and end lines with LF or CRLF"))
	} else if !errors.Is(err, io.EOF) {
		p.failSyntax(text, offset, err)
		return
	}
	if err := p.weigh(node, 0); err != nil {
		p.fail(offset+node.Line, err)
		return
	}
	encoded, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		p.failSyntax(text, offset, err)
		return
	}
	p.decode(encoded, node, offset)
}

func (p *parser) failSyntax(text []byte, offset int, err error) {
	line, message, advice := 1, err.Error(), "correct the indentation or the quotes near here"
	if found := syntaxLine.FindStringSubmatch(message); found != nil {
		line, _ = strconv.Atoi(found[1])
		message = message[len(found[0]):]
	}
	switch {
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		advice = "save the file as UTF-8 text"
	case strings.Contains(message, "alias") || strings.Contains(message, "anchor"):
		advice = "write the value out"
	case bytes.Contains(text, []byte("{{ .")) || bytes.Contains(text, []byte("{{-")):
		advice = "if it is a Helm template, pipe in what `helm template` prints"
	case bytes.Contains(text, []byte("\u00a0")):
		advice = "replace the non-breaking spaces with plain ones"
	case bytes.Contains(text, []byte("\n\t")):
		advice = "indent with spaces, not tabs"
	case bytes.Contains(text, []byte("```")):
		advice = "remove the Markdown fence"
	}
	p.fail(offset+max(line, 1), fmt.Errorf("not valid YAML: %s; %s", message, advice))
}

// weigh charges a node to the budget as if its aliases were written out. The YAML
// library's own guard counts nodes, and would let one long string be repeated.
func (p *parser) weigh(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if p.budget -= max(len(node.Value), 1); p.budget < 0 {
		return errAliases
	}
	if depth > MaxDepth {
		return errTooDeep
	}
	for _, child := range node.Content {
		if err := p.weigh(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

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
