package metadata

import (
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// field is one entry of a format's "fields": a value to show, or a group.
type field struct {
	source
	label      string
	format     string
	show       formatter // nil for a group
	separator  string
	hidden     bool
	rule       *rule
	commandSet *commandSet // of a router's commands

	fields  []*field // of a group
	bundled bool
}

// rule makes a field depend on its value.
type rule struct {
	ifNotIn, mustMatch []string
}

func (c *compiler) fields(list *node, scope dataPath) []*field {
	if list != nil && !list.isArray() {
		c.fail("fields must be an array")
	}
	fields := make([]*field, 0, len(list.list()))
	for _, spec := range list.list() {
		c.declared++
		if c.declared > maxDeclaredFields {
			c.fail("%w", errTooManyFields)
		}
		switch {
		case c.err != nil:
			return nil
		case spec.get("fields") != nil:
			fields = append(fields, c.group(spec, scope))
		default:
			fields = append(fields, c.fieldOrRaw(spec, scope))
		}
	}
	return fields
}

func (c *compiler) group(spec *node, scope dataPath) *field {
	c.lint.keys("a group", spec, groupKeys)
	group := &field{label: c.text(spec.get("label"))}
	group.path = c.path(spec.get("path").text(), scope)
	group.fields = c.fields(spec.get("fields"), group.path)
	iteration := spec.get("iteration").text()
	group.bundled = iteration == "bundled"
	isSequential := iteration == "" || iteration == "sequential"
	if !group.bundled && !isSequential {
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
func (o overlay) either(first, second string) (*node, *node) {
	if o.own.get(first) != nil || o.own.get(second) != nil {
		return o.own.get(first), o.own.get(second)
	}
	return o.definition.get(first), o.definition.get(second)
}

// fieldOrRaw shows a value as it is, where a file in KaiSign's dialect formats it in a way that cannot be compiled. Its fields
// are only advice, so one of them must not lose the file. A field that holds calls is no such advice: raw, it would hide them.
func (c *compiler) fieldOrRaw(spec *node, scope dataPath) *field {
	compiled := c.field(spec, scope)
	holdsCalls := compiled.format == "calldata" || compiled.format == commandsFormat
	if c.err == nil || !c.isKaiSign || holdsCalls {
		return compiled
	}
	c.lint.warnf("the field %s is shown raw: %s", verdict.Quote(compiled.label), strings.TrimPrefix(c.err.Error(), c.location))
	c.err = nil
	return c.field(newObject().set("path", spec.get("path")).set("label", spec.get("label")).set("format", newText("raw")), scope)
}

func (c *compiler) field(own *node, scope dataPath) *field {
	spec := overlay{own: own, definition: c.definition(own.get("$ref"))}
	compiled := &field{
		label:     c.text(spec.get("label")),
		format:    spec.get("format").text(),
		separator: spec.get("separator").text(),
	}
	parameters := params{
		compiler: c,
		overlay:  overlay{own: own.get("params"), definition: spec.definition.get("params")},
		scope:    scope,
	}
	want := c.formatter(compiled, spec, parameters)
	value, path := spec.either("value", "path")
	compiled.source = c.source(value, path, scope, want)
	if value == nil && path == nil {
		c.fail("the field %s has neither a path nor a value", verdict.Quote(compiled.label))
	}
	c.visibility(compiled, spec.get("visible"))
	c.lint.field(compiled, spec, parameters)
	return compiled
}

// definition returns what a field's $ref leads to, or nil if the field has none.
func (c *compiler) definition(ref *node) *node {
	if ref == nil {
		return nil
	}
	definition := c.resolve(ref)
	if !definition.isObject() {
		c.fail("$ref %s is not a definition", verdict.Quote(ref.text()))
	}
	return definition
}

// formatter sets how a field is shown, and returns what its value must then be.
func (c *compiler) formatter(compiled *field, spec overlay, parameters params) valueType {
	format, known := fieldFormats[compiled.format]
	if !known {
		format = fieldFormats["raw"]
	}
	want := format.takes
	compiled.show = format.compile(parameters)
	if compiled.format == commandsFormat {
		compiled.commandSet = &commandSet{
			registry: c.registry(parameters.get("registry")),
			inputs:   parameters.text("inputsPath"),
		}
		c.lint.use(c.path(compiled.commandSet.inputs, nil), bytesValue)
	}
	if encryption := spec.get("encryption"); encryption != nil {
		compiled.show = encrypted(encryption)
		want = anyValue
	}
	// An embedded call is read even if it is never shown.
	if spec.get("visible").text() == "never" && compiled.format != "calldata" {
		want = unusedValue
	}
	return want
}

func (c *compiler) visibility(compiled *field, visible *node) {
	switch {
	case visible.get("mustMatch") != nil || visible.get("ifNotIn") != nil:
		compiled.rule = &rule{ifNotIn: c.texts(visible.get("ifNotIn")), mustMatch: c.texts(visible.get("mustMatch"))}
		compiled.hidden = compiled.rule.mustMatch != nil
	case visible.text() == "never":
		compiled.hidden = true
	case visible != nil && visible.text() != "always" && visible.text() != "optional":
		c.fail("the field %s: visible must be always, optional, never, ifNotIn or mustMatch", verdict.Quote(compiled.label))
	}
	compiled.hidden = compiled.hidden || slices.ContainsFunc(c.excluded, compiled.path.within)
}
