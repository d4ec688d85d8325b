package metadata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	maxDeclaredFields = 10_000
	maxListed         = 256 // entries in a list that a field holds
)

var errTooManyFields = fmt.Errorf("the descriptor has more than %d fields", maxDeclaredFields)

// field is one entry of a format's "fields": a value to show, or a group.
type field struct {
	source
	label     string
	format    string
	show      formatter // nil for a group
	separator string
	hidden    bool
	rule      *rule
	program   *program // of a router's commands

	fields  []*field // of a group
	bundled bool
}

// rule makes a field depend on its value.
type rule struct {
	ifNotIn, mustMatch []string
}

// compiler turns a document into a Descriptor. It keeps its first error and
// carries on with empty values, so that its methods need not return one.
type compiler struct {
	root       *node
	descriptor *Descriptor
	lint       *linter // nil unless an author is asking
	tables     map[tableKey]table
	registries map[*node]map[byte]command
	declared   int
	err        error

	place    string     // the format being compiled, for errors
	excluded []dataPath // what version 1 says not to show in it
}

func (c *compiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s%w", c.place, fmt.Errorf(format, args...))
	}
}

func (c *compiler) formats(formats *node) {
	if formats != nil && !formats.isObject() {
		c.fail("display.formats must be an object")
	}
	typed := c.root.get("context", "eip712") != nil
	taken := map[[4]byte]bool{}
	for key, spec := range formats.all() {
		c.place = "format " + verdict.Quote(key) + ": "
		f := &Format{Descriptor: c.descriptor}
		if typed {
			f.EncodedType = key
		} else {
			var err error
			if f.Function, err = abi.ParseFunction(key); err != nil {
				c.place = ""
				c.fail("%w", err)
				return
			}
			if taken[f.Function.Selector] {
				c.fail("another format has the same selector")
			}
			taken[f.Function.Selector] = true
		}
		c.format(f, spec)
		c.descriptor.Formats = append(c.descriptor.Formats, f)
	}
}

func (c *compiler) format(f *Format, spec *node) {
	if !spec.isObject() {
		c.fail("it must be an object")
	}
	c.lint.begin(f, spec)
	c.excluded = nil
	for _, text := range c.texts(spec.get("excluded")) {
		excluded := c.path(text, nil)
		c.excluded = append(c.excluded, excluded)
		c.lint.use(excluded, nothing)
	}
	f.fields = c.fields(spec.get("fields"), nil)
	f.intent = staticIntent(spec.get("intent"))
	f.sentence = c.sentence(spec.get("interpolatedIntent").text(), f.fields)
	c.lint.end()
}

func (c *compiler) fields(list *node, scope dataPath) []*field {
	if list != nil && !list.isArray() {
		c.fail("fields must be an array")
	}
	fields := make([]*field, 0, len(list.list()))
	for _, spec := range list.list() {
		if c.declared++; c.declared > maxDeclaredFields {
			c.fail("%w", errTooManyFields)
		}
		switch {
		case c.err != nil:
			return nil
		case spec.get("fields") != nil:
			fields = append(fields, c.group(spec, scope))
		default:
			fields = append(fields, c.field(spec, scope))
		}
	}
	return fields
}

func (c *compiler) group(spec *node, scope dataPath) *field {
	c.lint.keys("a group", spec, groupKeys)
	group := &field{label: c.text(spec.get("label"))}
	group.path = c.path(spec.get("path").text(), scope)
	group.fields = c.fields(spec.get("fields"), group.path)
	switch iteration := spec.get("iteration").text(); iteration {
	case "", "sequential":
	case "bundled":
		group.bundled = true
	default:
		c.fail("iteration %s is neither sequential nor bundled", verdict.Quote(iteration))
	}
	return group
}

// overlay is a field's own keys, over those of the definition that it refers to.
type overlay struct{ own, definition *node }

func (o overlay) get(key string) *node {
	if value := o.own.get(key); value != nil {
		return value
	}
	return o.definition.get(key)
}

// either returns one of two keys that exclude each other, such as token and
// tokenPath. The field's own choice overrides the definition's.
func (o overlay) either(a, b string) (*node, *node) {
	if o.own.get(a) != nil || o.own.get(b) != nil {
		return o.own.get(a), o.own.get(b)
	}
	return o.definition.get(a), o.definition.get(b)
}

func (c *compiler) field(own *node, scope dataPath) *field {
	spec := overlay{own: own}
	if ref := own.get("$ref"); ref != nil {
		if spec.definition = c.resolve(ref); !spec.definition.isObject() {
			c.fail("$ref %s is not a definition", verdict.Quote(ref.text()))
		}
	}
	f := &field{label: c.text(spec.get("label")), format: spec.get("format").text(), separator: spec.get("separator").text()}
	kind, known := fieldFormats[f.format]
	if !known {
		kind = fieldFormats["raw"]
	}
	p := params{c, overlay{own.get("params"), spec.definition.get("params")}, scope}
	f.show = kind.compile(p)
	if f.format == commandsFormat {
		f.program = &program{c.registry(p.get("registry")), p.text("inputsPath")}
		c.lint.use(c.path(f.program.inputs, nil), someBytes)
	}
	if encryption := spec.get("encryption"); encryption != nil {
		f.show, kind.takes = encrypted(encryption), anything
	}
	if spec.get("visible").text() == "never" && f.format != "calldata" {
		kind.takes = nothing
	}
	value, path := spec.either("value", "path")
	if f.source = c.source(value, path, scope, kind.takes); value == nil && path == nil {
		c.fail("the field %s has neither a path nor a value", verdict.Quote(f.label))
	}
	c.visibility(f, spec.get("visible"))
	c.lint.field(f, spec, p)
	return f
}

func (c *compiler) visibility(f *field, visible *node) {
	switch {
	case visible.get("mustMatch") != nil || visible.get("ifNotIn") != nil:
		f.rule = &rule{ifNotIn: c.texts(visible.get("ifNotIn")), mustMatch: c.texts(visible.get("mustMatch"))}
		f.hidden = f.rule.mustMatch != nil
	case visible.text() == "never":
		f.hidden = true
	case visible != nil && visible.text() != "always" && visible.text() != "optional":
		c.fail("the field %s: visible must be always, optional, never, ifNotIn or mustMatch", verdict.Quote(f.label))
	}
	f.hidden = f.hidden || slices.ContainsFunc(c.excluded, f.path.within)
}

func (c *compiler) path(text string, scope dataPath) dataPath {
	p, err := parsePath(text, scope)
	if err != nil {
		c.fail("%w", err)
	}
	return p
}

// lookUp follows a path that starts with "$." into the descriptor.
func (c *compiler) lookUp(path string) *node { return c.root.get(strings.Split(path, ".")[1:]...) }

func isReference(text string) bool { return strings.HasPrefix(text, "$.") }

// resolve returns what n refers to, or n itself if it is no reference.
func (c *compiler) resolve(n *node) *node {
	if !isReference(n.text()) {
		return n
	}
	found := c.lookUp(n.text())
	if found == nil {
		c.fail("%s is %w", verdict.Quote(n.text()), errUndefined)
	}
	return found
}

func (c *compiler) text(n *node) string { return c.resolve(n).text() }

// texts reads one constant or a list of them. It returns nil only if n is absent.
func (c *compiler) texts(n *node) []string {
	items := c.resolve(n).list()
	if len(items) > maxListed {
		c.fail("a list has more than %d entries", maxListed)
	}
	if n == nil || c.err != nil {
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = c.text(item)
	}
	return texts
}
