package config

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// blankMarker stands in for a blank line, because YAML's encoder keeps comments but drops blank lines.
const blankMarker = "#clearwatch:blank"

var (
	blankLine  = regexp.MustCompile(`(?m)^[ \t]*\n`)
	markerLine = regexp.MustCompile(`(?m)^[ \t]*` + blankMarker + `$`)
)

// document is a config file that can be changed and written out again, with its comments.
type document struct {
	tree yaml.Node
	// preamble is the text of a file that has only comments, which the tree does not keep.
	preamble []byte
}

func readDocument(content []byte) (*document, error) {
	d := new(document)
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	if err := yaml.Unmarshal(blankLine.ReplaceAll(content, []byte(blankMarker+"\n")), &d.tree); err != nil {
		return nil, reword(err)
	}
	if d.tree.IsZero() || isNull(d.root()) {
		d.tree = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
		d.preamble = slices.Concat(content, []byte("\n"))
	}
	return d, nil
}

func (d *document) root() *yaml.Node { return d.tree.Content[0] }

func (d *document) text() ([]byte, error) {
	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if err := encoder.Encode(&d.tree); err != nil {
		return nil, err
	}
	// The encoder's own blank lines go, so that repeated changes do not spread the file out.
	compact := blankLine.ReplaceAll(encoded.Bytes(), nil)
	return append(d.preamble, markerLine.ReplaceAll(compact, nil)...), nil
}

// valueOf returns the value of a key in a mapping, or nil.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// itemsOf returns the items of a key's list. One value stands for a list of one.
func itemsOf(mapping *yaml.Node, key string) []*yaml.Node {
	value := valueOf(mapping, key)
	switch {
	case value == nil || isNull(value):
		return nil
	case value.Kind == yaml.AliasNode:
		return value.Alias.Content
	case value.Kind == yaml.ScalarNode:
		return []*yaml.Node{value}
	default:
		return value.Content
	}
}

// listToChange returns a key's list, which it makes if there is none.
func listToChange(mapping *yaml.Node, key string) (*yaml.Node, error) {
	list, err := valueToChange(mapping, key)
	if err != nil || list.Kind == yaml.SequenceNode {
		return list, err
	}
	made := yaml.Node{Kind: yaml.SequenceNode}
	if !isEmpty(list) {
		made.Content = []*yaml.Node{new(*list)}
	}
	*list = made
	return list, nil
}

// valueToChange returns a key's value, which is empty if the key had to be added.
func valueToChange(mapping *yaml.Node, key string) (*yaml.Node, error) {
	if err := refuseShared(mapping); err != nil {
		return nil, err
	}
	value := valueOf(mapping, key)
	if value == nil {
		value = new(yaml.Node)
		mapping.Content = append(mapping.Content, plain(key), value)
	}
	return value, refuseShared(value)
}

// refuseShared keeps a change that is meant for one wallet from reaching another, or from hiding what a merge key brings in.
func refuseShared(node *yaml.Node) error {
	isMerged := node.Kind == yaml.MappingNode && valueOf(node, "<<") != nil
	if node.Anchor != "" || node.Kind == yaml.AliasNode || isMerged {
		return fmt.Errorf("line %d is shared through a YAML anchor, so change the file by hand, and then reload", node.Line)
	}
	return nil
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func quoted(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
}

// inline makes a mapping or a list that is written on one line.
func inline(kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Style: yaml.FlowStyle, Content: content}
}

// setText gives a node a new value, and keeps its comments.
func setText(node *yaml.Node, value string) {
	node.SetString(value)
	node.Style = yaml.DoubleQuotedStyle
}
