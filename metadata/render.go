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
	r := &renderer{descriptor: f.Descriptor, args: args, in: in, env: env}
	sentence := r.format(f)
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
func (r *renderer) visit(f *field) {
	if r.visits++; r.visits > maxVisits {
		r.fail("rendering takes more than %d steps", maxVisits)
	}
	if r.err != nil || f.inert() {
		return
	}
	switch found := r.follow(f.source); {
	case found.open:
		r.iterate(found.length, f)
	case f.show == nil:
		r.visitGroup(f)
	case f.program != nil && found.value.Valid():
		r.visitCommands(f, found.value.Bytes())
	case found.value.Valid():
		r.visitValue(f, found.value)
	default:
		r.fail("the field %s: the data has nothing at %s", verdict.Quote(f.label), verdict.Quote(f.path.String()))
	}
}

// inert reports whether a field neither shows, checks nor calls anything.
func (f *field) inert() bool { return f.hidden && f.rule == nil && f.format != "calldata" }

func (r *renderer) iterate(length int, fields ...*field) {
	for i := 0; i < length && r.err == nil; i++ {
		r.at = append(r.at, position{i, length})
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
	for _, f := range group.fields {
		if group.bundled && !f.inert() {
			if found := r.follow(f.source); found.open {
				bundle, longest = append(bundle, f), max(longest, found.length)
				continue
			}
		}
		r.visit(f)
	}
	r.iterate(longest, bundle...)
	r.group = outer
}

func (r *renderer) visitValue(f *field, v abi.Value) {
	hidden := f.hidden
	if f.rule != nil {
		r.spend(len(v.String())) // comparing costs as much as showing
		if f.rule.mustMatch != nil && !listed(v, f.rule.mustMatch) {
			r.fail("%s is %s, which the descriptor does not allow", verdict.Quote(f.path.String()), verdict.Quote(v.String()))
			return
		}
		hidden = hidden || listed(v, f.rule.ifNotIn)
	}
	// A descriptor may hide a call from the reader, but not from the Env.
	if hidden && f.format != "calldata" {
		return
	}
	shown := f.show(r, v)
	r.spend(len(shown.Value))
	if hidden {
		return
	}
	shown.Label, shown.Format, shown.Path, shown.Argument = f.label, f.format, f.path.String(), v
	if f.separator != "" && len(r.at) > 0 {
		shown.Separator = strings.ReplaceAll(f.separator, "{index}", strconv.Itoa(r.at[len(r.at)-1].index))
	}
	r.add(f, shown)
}

func (r *renderer) add(origin *field, shown Field) {
	if len(r.fields) == MaxFields {
		r.fail("there are more than %d fields to show", MaxFields)
		return
	}
	shown.Group = r.group
	r.spend(len(shown.Label) + len(shown.Separator))
	r.fields, r.origins = append(r.fields, shown), append(r.origins, origin)
}

func (r *renderer) spend(text int) {
	if r.text += text; r.text > maxText {
		r.fail("there is more than %d MiB of text to show", maxText>>20)
	}
}

func (r *renderer) follow(s source) target {
	if s.constant != nil {
		return target{value: *s.constant}
	}
	root, path := r.args, s.path
	if len(path) > 0 && path[0].kind == container {
		root, path = r.in.value(path[0].name), path[1:]
	}
	found, err := path.follow(root, r.at)
	if err != nil {
		r.fail("%s: %w", verdict.Quote(s.path.String()), err)
	}
	if s.table != nil && !found.open {
		key := found.value
		r.spend(len(key.String()))
		if found.value = s.table.find(key); !found.value.Valid() {
			r.fail("the descriptor's map has no entry for %s, which is %s", verdict.Quote(s.path.String()), verdict.Quote(key.String()))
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
		return abi.NewText(sender)
	}
	return abi.NewAddress(*c.From)
}
