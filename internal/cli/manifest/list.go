package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// A List is one document, but a parsed document takes about a hundred times the memory of its text.
// So a List is cut into its items before it is parsed.

// list is the text of a document, cut up.
type list struct {
	// rest is the document with null for its items, and line is where that key stands in it.
	rest  []byte
	line  int
	items []item
	// before and after make an item a List of its own, and extra is what they cost of the file's budget.
	before, after string
	extra         int
}

type item struct {
	text []byte
	// offset is the number of lines before it in the document.
	offset int
}

// inPieces reads a List an item at a time, and reports whether it could. Where an item cannot
// stand alone, as with an alias of another's anchor or any mistake, the document must be read whole.
func (p *parser) inPieces(l list, offset int, read func(p *parser, text []byte, offset int)) bool {
	if len(l.items) < 2 {
		return false
	}
	readItems := func(p *parser) {
		for _, item := range l.items {
			p.budget += l.extra
			read(p, slices.Concat([]byte(l.before), item.text, []byte(l.after)), offset+item.offset-strings.Count(l.before, "\n"))
		}
	}
	isList := false
	trial := &parser{reader: &reader{visit: func(Object) {}}, budget: p.budget}
	trial.onEmptyList = func(o Object) { isList = o.line("items") == l.line }
	read(trial, l.rest, 0)
	trial.onEmptyList = nil
	if !isList {
		return false
	}
	budget := trial.budget
	readItems(trial)
	if len(trial.problems) > 0 {
		return false
	}
	p.budget = budget
	readItems(p)
	return true
}

var (
	itemsKey = regexp.MustCompile(`(?m)^items: *\r?\n`)
	dash     = regexp.MustCompile(`^ *-(\s|$)`)
	// The YAML parser counts these as the end of a line too.
	oddBreak = regexp.MustCompile("\r[^\n]|[\u0085\u2028\u2029]")
)

// cutYAML cuts a list in block style, as kubectl prints one.
func cutYAML(text []byte) list {
	key := itemsKey.FindIndex(text)
	if key == nil || oddBreak.Match(text) {
		return list{}
	}
	l := list{line: countLines(text[:key[1]]), before: "kind: List\nitems:\n", extra: len("kindListitems") + 2}
	start, end, offset, indent := key[1], key[1], l.line, -1
	for line := range bytes.Lines(text[key[1]:]) {
		content := bytes.TrimLeft(line, " \t\r\n")
		depth := len(line) - len(content)
		// A blank line or a comment belongs to the item before it.
		blank := len(content) == 0 || content[0] == '#'
		if (indent < 0 || depth == indent) && dash.Match(line) {
			start, indent, l.items = end, depth, append(l.items, item{offset: offset})
		} else if !blank && (depth == 0 || indent < 0) {
			break
		}
		end += len(line)
		offset++
		if indent >= 0 {
			l.items[len(l.items)-1].text = text[start:end]
		}
	}
	if len(l.items) > 0 {
		first := end
		for _, item := range l.items {
			first -= len(item.text)
		}
		l.rest = slices.Concat(text[:first], text[end:])
	}
	return l
}

// cutJSON cuts an object, which is known to be valid JSON.
func cutJSON(text []byte) list {
	l := list{before: `{"kind":"List","items":[`, after: "]}"}
	var start, end, line int
	eachValue(text, func(key json.Token, keyEnd, from, to int) {
		if key == "items" {
			start, end, line = from, to, 1+countLines(text[:keyEnd])
		}
	})
	if text[start] != '[' || start == end {
		return l
	}
	l.rest, l.line = slices.Concat(text[:start], []byte("null"), text[end:]), line
	counted, offset := 0, 0
	eachValue(text[start:end], func(_ json.Token, _, from, to int) {
		offset, counted = offset+countLines(text[counted:start+from]), start+from
		l.items = append(l.items, item{text[start+from : start+to], offset})
	})
	return l
}

// eachValue gives the place of each value in a JSON object or array and, in an object, its key and where that ends.
func eachValue(text []byte, visit func(key json.Token, keyEnd, from, to int)) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, err := decoder.Token()
	for _, nested := opening.(json.Delim); nested && err == nil && decoder.More(); {
		var key json.Token
		if opening == json.Delim('{') {
			key, _ = decoder.Token()
		}
		var value length
		keyEnd := int(decoder.InputOffset())
		err = decoder.Decode(&value)
		if err == nil {
			visit(key, keyEnd, int(decoder.InputOffset())-int(value), int(decoder.InputOffset()))
		}
	}
}

// length decodes a JSON value to the length of its text.
type length int

func (l *length) UnmarshalJSON(text []byte) error {
	*l = length(len(text))
	return nil
}
