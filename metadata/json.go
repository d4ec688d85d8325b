package metadata

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxNesting leaves room for groups as deep as the types that they describe.
const maxNesting = 80

func asUTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func parseJSON(data []byte) (*node, error) {
	text, err := asUTF8(data)
	if err != nil {
		return nil, err
	}
	in := jsontext.NewDecoder(bytes.NewBuffer(text))
	root, err := parseOnlyValue(in)
	if err == nil {
		return root, nil
	}
	offset := in.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
		err = syntax.Err
	}
	line := 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
	return nil, fmt.Errorf("invalid JSON on line %d: %s", line, verdict.Clean(err.Error(), 100))
}

// parseOnlyValue reads a value that must end the input.
func parseOnlyValue(in *jsontext.Decoder) (*node, error) {
	root, err := parseNode(in)
	if err != nil {
		return nil, err
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the first value")
	}
	return root, nil
}

func parseNode(in *jsontext.Decoder) (*node, error) {
	token, err := in.ReadToken()
	switch {
	case err != nil:
		return nil, err
	case in.StackDepth() > maxNesting:
		return nil, fmt.Errorf("it nests more than %d deep", maxNesting)
	case token.Kind() == 'n':
		return nil, nil
	case token.Kind() != '{' && token.Kind() != '[':
		return &node{kind: token.Kind(), scalar: token.String()}, nil
	}
	parent := newArray()
	if token.Kind() == '{' {
		parent = newObject()
	}
	for in.PeekKind() != '}' && in.PeekKind() != ']' {
		itemOrKey, err := parseNode(in)
		if err != nil {
			return nil, err
		}
		if parent.isArray() {
			parent.items = append(parent.items, itemOrKey)
			continue
		}
		value, err := parseNode(in)
		if err != nil {
			return nil, err
		}
		parent.set(itemOrKey.text(), value)
	}
	_, err = in.ReadToken()
	return parent, err
}

func (n *node) appendJSON(out []byte) []byte {
	switch {
	case n == nil:
		return append(out, "null"...)
	case n.isText():
		// The text was valid when it was parsed, so quoting it cannot fail.
		out, _ = jsontext.AppendQuote(out, n.scalar)
		return out
	case n.isArray():
		out = append(out, '[')
		for _, item := range n.items {
			out = item.appendJSON(out)
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case n.isObject():
		out = append(out, '{')
		for key, value := range n.all() {
			out = newText(key).appendJSON(out)
			out = append(out, ':')
			out = value.appendJSON(out)
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	}
	return append(out, n.scalar...)
}
