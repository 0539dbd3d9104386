package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	yaml "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// json reads a stream of JSON objects, and reports whether the file is one. Like kubectl, it leaves anything
// else to the YAML parser, which would refuse such a stream and some of JSON's escapes.
func (p *parser) json(data []byte) bool {
	if !utilyaml.IsJSONBuffer(data) {
		return false
	}
	var values []item
	stream := json.NewDecoder(bytes.NewReader(data))
	counted, offset := 0, 0
	for {
		var size length
		err := stream.Decode(&size)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && len(values) < 2 {
			// YAML's flow style starts with a brace too, and its first document may be valid JSON.
			return false
		}
		if err != nil {
			rest := bytes.TrimLeft(data[stream.InputOffset():], " \t\r\n")
			p.fail(1+countLines(data[:len(data)-len(rest)]), fmt.Errorf("the object that starts here is not valid JSON: %w", err))
			break
		}
		end := int(stream.InputOffset())
		start := end - int(size)
		offset += countLines(data[counted:start])
		counted = start
		values = append(values, item{data[start:end], offset})
	}
	for _, value := range values {
		if !p.inPieces(cutJSON(value.text), value.offset, (*parser).wholeJSON) {
			p.wholeJSON(value.text, value.offset)
		}
	}
	return true
}

// wholeJSON reads one value. One that is too deep ends the file, by using up its budget.
func (p *parser) wholeJSON(text []byte, offset int) {
	if p.budget < 0 {
		return
	}
	tokens := &locator{Decoder: json.NewDecoder(bytes.NewReader(text)), data: text, line: 1}
	tokens.UseNumber()
	node, err := tokens.next(0)
	if err != nil {
		p.fail(offset+tokens.line, err)
		p.budget = -1
		return
	}
	p.decode(normalizeNumbers(text), node, offset)
}

// normalizeNumbers rewrites 20.0 as 20, as kubectl does before it sends an object.
func normalizeNumbers(text []byte) []byte {
	var value any
	if utiljson.Unmarshal(text, &value) != nil {
		return text
	}
	// It was decoded from JSON.
	again, _ := json.Marshal(value)
	return again
}

// locator gives JSON values the positions that YAML's have.
type locator struct {
	*json.Decoder
	data []byte
	// line is that of the byte at counted.
	line    int
	counted int64
}

func (l *locator) next(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := l.Token()
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	l.line += countLines(l.data[l.counted:l.InputOffset()])
	l.counted = l.InputOffset()
	node := &yaml.Node{Kind: yaml.MappingNode, Line: l.line}
	switch token {
	case json.Delim('{'):
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	default:
		node.Kind, node.Value = yaml.ScalarNode, fmt.Sprint(token)
		return node, nil
	}
	for l.More() {
		child, err := l.next(depth + 1)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = l.Token()
	return node, err
}
