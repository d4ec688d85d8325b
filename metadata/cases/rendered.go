package cases

import (
	"bytes"
	"fmt"

	json "github.com/go-json-experiment/json/v1"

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
func Flatten(rendering *metadata.Rendering) *Rendered {
	out := &Rendered{
		Intent:             rendering.Intent,
		InterpolatedIntent: rendering.InterpolatedIntent,
		Owner:              rendering.Owner,
		Fields:             make([]Field, len(rendering.Fields)),
	}
	for i, field := range rendering.Fields {
		out.Fields[i] = Field{Label: field.Label, Value: Value{Text: field.Value}}
		if field.Nested != nil {
			nested := Flatten(field.Nested)
			nested.InterpolatedIntent = ""
			out.Fields[i].Value = Value{Nested: nested}
		}
	}
	return out
}

// Difference describes the first way in which r is not what is wanted. It is
// empty if there is none.
func (r *Rendered) Difference(want *Rendered) string {
	switch {
	case r.Intent != want.Intent:
		return mismatch("the intent", r.Intent, want.Intent)
	case r.Owner != want.Owner:
		return mismatch("the owner", r.Owner, want.Owner)
	}
	for i := range min(len(r.Fields), len(want.Fields)) {
		difference := r.Fields[i].difference(want.Fields[i], fmt.Sprintf("field %d", i+1))
		if difference != "" {
			return difference
		}
	}
	switch {
	case len(r.Fields) != len(want.Fields):
		return fmt.Sprintf("there are %d fields, want %d", len(r.Fields), len(want.Fields))
	case r.InterpolatedIntent != want.InterpolatedIntent:
		return mismatch("the interpolated intent", r.InterpolatedIntent, want.InterpolatedIntent)
	}
	return ""
}

// difference is [Rendered.Difference] for one field, which it calls by the given name.
func (f Field) difference(want Field, name string) string {
	switch {
	case f.Label != want.Label:
		return mismatch("the label of "+name, f.Label, want.Label)
	case f.Value.Nested != nil && want.Value.Nested != nil:
		if inner := f.Value.Nested.Difference(want.Value.Nested); inner != "" {
			return "in " + name + ", " + inner
		}
	case f.Value != want.Value:
		return mismatch(name, f.Value.String(), want.Value.String())
	}
	return ""
}

func mismatch(what, got, want string) string {
	return fmt.Sprintf("%s is %q, want %q", what, got, want)
}

func (v Value) String() string {
	if v.Nested != nil {
		return "an embedded call: " + v.Nested.Intent
	}
	return v.Text
}
