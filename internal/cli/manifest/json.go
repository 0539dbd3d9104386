package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	yaml "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// json reads a stream of JSON objects, and reports whether the file is one.
// A YAML parser would refuse such a stream, and some of JSON's escapes.
func (p *parser) json(data []byte) bool {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return false
	}
	var spans [][2]int
	for stream := json.NewDecoder(bytes.NewReader(data)); ; {
		var value length
		if err := stream.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			// YAML's flow style starts with a brace too.
			return false
		}
		spans = append(spans, [2]int{int(stream.InputOffset()) - int(value), int(stream.InputOffset())})
	}
	counted, offset := 0, 0
	for _, span := range spans {
		offset, counted = offset+bytes.Count(data[counted:span[0]], []byte("\n")), span[0]
		if text := data[span[0]:span[1]]; !p.inPieces(cutJSON(text), offset, (*parser).wholeJSON) {
			p.wholeJSON(text, offset)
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
	p.decode(resent(text), node, offset)
}

// resent returns JSON as kubectl sends it on, with 20.0 as the whole number that it is.
func resent(text []byte) []byte {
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
	l.line += bytes.Count(l.data[l.counted:l.InputOffset()], []byte("\n"))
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
