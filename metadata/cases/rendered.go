package cases

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/clearwatch/clearwatch/metadata"
)

// Rendered is a rendering in the shape that cases expect.
type Rendered struct {
	Intent             string  `json:"intent"`
	InterpolatedIntent string  `json:"interpolatedIntent,omitempty"`
	Owner              string  `json:"owner,omitempty"`
	Fields             []Field `json:"fields"`
}

// Field is a label and its value.
type Field struct {
	Label string `json:"label"`
	Value Value  `json:"value"`
}

// Value is text, or the rendering of an embedded call.
type Value struct {
	Text   string
	Nested *Rendered
}

// MarshalJSON writes a string or an object.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Nested != nil {
		return json.Marshal(v.Nested)
	}
	return json.Marshal(v.Text)
}

// UnmarshalJSON reads a string or an object.
func (v *Value) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &v.Nested)
	}
	return json.Unmarshal(data, &v.Text)
}

// Flatten keeps what cases compare. Of an embedded call that is its intent,
// owner and fields.
func Flatten(r *metadata.Rendering) *Rendered {
	out := &Rendered{r.Intent, r.InterpolatedIntent, r.Owner, make([]Field, len(r.Fields))}
	for i, f := range r.Fields {
		out.Fields[i] = Field{f.Label, Value{Text: f.Value}}
		if f.Nested != nil {
			nested := Flatten(f.Nested)
			nested.InterpolatedIntent = ""
			out.Fields[i].Value = Value{Nested: nested}
		}
	}
	return out
}

// Difference describes the first way in which r is not what is wanted. It is
// empty if there is none.
func (r *Rendered) Difference(want *Rendered) string {
	differ := func(what, got, want string) string { return fmt.Sprintf("%s is %q, want %q", what, got, want) }
	switch {
	case r.Intent != want.Intent:
		return differ("the intent", r.Intent, want.Intent)
	case r.Owner != want.Owner:
		return differ("the owner", r.Owner, want.Owner)
	}
	for i := range min(len(r.Fields), len(want.Fields)) {
		got, want, place := r.Fields[i], want.Fields[i], fmt.Sprintf("field %d", i+1)
		switch {
		case got.Label != want.Label:
			return differ("the label of "+place, got.Label, want.Label)
		case got.Value.Nested != nil && want.Value.Nested != nil:
			if inner := got.Value.Nested.Difference(want.Value.Nested); inner != "" {
				return "in " + place + ", " + inner
			}
		case got.Value != want.Value:
			return differ(place, got.Value.String(), want.Value.String())
		}
	}
	switch {
	case len(r.Fields) != len(want.Fields):
		return fmt.Sprintf("there are %d fields, want %d", len(r.Fields), len(want.Fields))
	case r.InterpolatedIntent != want.InterpolatedIntent:
		return differ("the interpolated intent", r.InterpolatedIntent, want.InterpolatedIntent)
	}
	return ""
}

func (v Value) String() string {
	if v.Nested != nil {
		return "an embedded call: " + v.Nested.Intent
	}
	return v.Text
}
