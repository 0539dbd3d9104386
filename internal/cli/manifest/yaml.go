package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	yaml "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kubeyaml "sigs.k8s.io/yaml"
)

var errSeparator = errors.New("kubectl would not read this document; start it with a line that has only ---, and end lines with LF or CRLF")

// yamlDocuments reads each document of a file.
func (p *parser) yamlDocuments(text []byte) {
	// The reader drops a last line that has no line break and ends where its buffer does.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	unread := bytes.NewReader(text)
	buffer := bufio.NewReader(unread)
	documents := utilyaml.NewYAMLReader(buffer)
	start, offset := 0, 0
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		end := len(text) - unread.Len() - buffer.Buffered()
		if err != nil {
			// The reader fails only on a separator that has more text on its line, and has just read that line.
			p.fail(offset+countLines(text[start:end-1])+1, errSeparator)
		} else {
			p.yaml(document, offset)
		}
		offset += countLines(text[start:end])
		start = end
	}
}

// yaml reads one document. The offset is the number of lines before it.
func (p *parser) yaml(text []byte, offset int) {
	if !p.inPieces(cutYAML(text), offset, (*parser).wholeYAML) {
		p.wholeYAML(text, offset)
	}
}

// wholeYAML parses a document twice: with yaml.v3 for the positions, and with kubectl's parser for the values.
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
		p.fail(offset+next.Line, errSeparator)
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

var (
	// syntaxError splits an error of the YAML libraries, which give the line only as part of the text.
	syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// lineStart matches a line's indentation and key. A message quotes no more, because the value may be a secret.
	lineStart = regexp.MustCompile(`^[^\pL\pN\n]{0,40}(?:[\w./-]{1,80}:[^\pL\pN\n]?)?`)
)

// failSyntax reports a syntax error. It quotes how the line begins, which shows a tab or another character that an editor hides.
func (p *parser) failSyntax(text []byte, offset int, err error) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line = max(line, 1)
	for range line - 1 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	cause := parts[2]
	if start := lineStart.Find(text); len(start) > 0 {
		cause += fmt.Sprintf(" (the line begins with %+q)", start)
	}
	p.fail(offset+line, fmt.Errorf("not valid YAML: %s; write UTF-8, indent with spaces, and render a chart with `helm template` first", cause))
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
