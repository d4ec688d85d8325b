package metadata

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// MaxFields is the most that one rendering may have.
	MaxFields = 10_000
	// maxVisits also counts groups and hidden fields, which cost time and show nothing.
	maxVisits = 20 * MaxFields
	// maxText is several times a request of 1 MiB written as hex.
	maxText = 8 << 20
)

// Render puts a call's arguments, or a typed message, into words. It fails if
// the data breaks a rule of the descriptor, lacks a field that is to be shown,
// or would pass a limit.
func (f *Format) Render(args abi.Value, in Container, env Env) (Rendering, error) {
	whole, err := f.withFields()
	if err != nil {
		return Rendering{}, err
	}
	r := &renderer{descriptor: f.Descriptor, args: args, in: in, env: env}
	sentence := r.format(whole)
	if r.err != nil {
		return Rendering{}, r.err
	}
	return Rendering{Intent: f.intent, InterpolatedIntent: sentence, Owner: f.Descriptor.Owner, Fields: r.fields}, nil
}

// renderer is the state of one rendering. It stops at its first error.
type renderer struct {
	descriptor *Descriptor
	args       abi.Value
	in         Container
	env        Env

	at      cursor
	group   string
	fields  []Field
	origins []*field // what each of fields came from
	visits  int
	text    int
	err     error
}

func (r *renderer) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// format adds the fields of f, and returns its interpolated intent.
func (r *renderer) format(f *Format) string {
	first := len(r.fields)
	for _, field := range f.fields {
		r.visit(field)
	}
	return r.interpolate(f.sentence, first)
}

// visit shows a field or a group, once for each item of the arrays on its path.
func (r *renderer) visit(current *field) {
	r.visits++
	if r.visits > maxVisits {
		r.fail("rendering takes more than %d steps", maxVisits)
	}
	if r.err != nil || current.hasNoEffect() {
		return
	}
	found := r.follow(current.source)
	switch {
	case found.open:
		r.iterate(found.length, current)
	case current.show == nil:
		r.visitGroup(current)
	case current.commandSet != nil && found.value.Valid():
		r.visitCommands(current, found.value.Bytes())
	case found.value.Valid():
		r.visitValue(current, found.value)
	default:
		r.fail("the field %s: the data has nothing at %s", verdict.Quote(current.label), verdict.Quote(current.path.String()))
	}
}

// hasNoEffect reports whether a field neither shows, checks nor calls anything.
func (f *field) hasNoEffect() bool { return f.hidden && f.rule == nil && f.format != "calldata" }

func (r *renderer) iterate(length int, fields ...*field) {
	for i := 0; i < length && r.err == nil; i++ {
		r.at = append(r.at, position{index: i, length: length})
		for _, f := range fields {
			r.visit(f)
		}
		r.at = r.at[:len(r.at)-1]
	}
}

func (r *renderer) visitGroup(group *field) {
	outer := r.group
	if group.label != "" {
		r.group = group.label
	}
	// A bundle shows the first item of each of its arrays, then the second.
	// Following a path checks that its array is as long as the longest.
	var bundle []*field
	longest := 0
	for _, child := range group.fields {
		if group.bundled && !child.hasNoEffect() {
			if found := r.follow(child.source); found.open {
				bundle = append(bundle, child)
				longest = max(longest, found.length)
				continue
			}
		}
		r.visit(child)
	}
	r.iterate(longest, bundle...)
	r.group = outer
}

func (r *renderer) visitValue(origin *field, value abi.Value) {
	hidden := origin.hidden
	if origin.rule != nil {
		// Comparing a value costs as much as showing it, so it counts against the same limit.
		r.countText(len(value.String()))
		if origin.rule.mustMatch != nil && !isListed(value, origin.rule.mustMatch) {
			r.fail("%s is %s, which the descriptor does not allow", verdict.Quote(origin.path.String()), verdict.Quote(value.String()))
			return
		}
		hidden = hidden || isListed(value, origin.rule.ifNotIn)
	}
	// A descriptor may hide a call from the reader, but not from the Env.
	if hidden && origin.format != "calldata" {
		return
	}
	shown := origin.show(r, value)
	r.countText(len(shown.Value))
	if hidden {
		return
	}
	shown.Label = origin.label
	shown.Format = origin.format
	shown.Path = origin.path.String()
	shown.Argument = value
	if origin.separator != "" && len(r.at) > 0 {
		shown.Separator = strings.ReplaceAll(origin.separator, "{index}", strconv.Itoa(r.at[len(r.at)-1].index))
	}
	r.add(origin, shown)
}

func (r *renderer) add(origin *field, shown Field) {
	if len(r.fields) == MaxFields {
		r.fail("there are more than %d fields to show", MaxFields)
		return
	}
	shown.Group = r.group
	r.countText(len(shown.Label) + len(shown.Separator))
	r.fields = append(r.fields, shown)
	r.origins = append(r.origins, origin)
}

// countText counts bytes of text against the limit for one rendering.
func (r *renderer) countText(size int) {
	r.text += size
	if r.text > maxText {
		r.fail("there is more than %d MiB of text to show", maxText>>20)
	}
}

func (r *renderer) follow(from source) target {
	if from.constant != nil {
		return target{value: *from.constant}
	}
	root := r.args
	path := from.path
	if len(path) > 0 && path[0].kind == containerStep {
		root = r.in.value(path[0].name)
		path = path[1:]
	}
	found, err := path.follow(root, r.at)
	if err != nil {
		r.fail("%s: %w", verdict.Quote(from.path.String()), err)
	}
	if from.table != nil && !found.open {
		key := found.value
		r.countText(len(key.String()))
		found.value = from.table.find(key)
		if !found.value.Valid() {
			r.fail("the descriptor's map has no entry for %s, which is %s", verdict.Quote(from.path.String()), verdict.Quote(key.String()))
		}
	}
	return found
}

func (c Container) value(name string) abi.Value {
	switch {
	case name == "to":
		return abi.NewAddress(c.To)
	case name == "value":
		return abi.NewInteger(orZero(c.Value))
	case name == "chainId":
		return abi.NewInteger(new(big.Int).SetUint64(c.ChainID))
	case c.From == nil:
		return abi.NewText(senderLabel)
	}
	return abi.NewAddress(*c.From)
}
