package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
)

type format struct {
	Intent string  `json:"intent"`
	Fields []field `json:"fields"`
}

// field is a value to show, or a group.
type field struct {
	Path   string  `json:"path"`
	Label  string  `json:"label,omitzero"`
	Format string  `json:"format,omitzero"`
	Params params  `json:"params,omitzero"`
	Fields []field `json:"fields,omitzero"`
}

type params struct {
	TokenPath      string `json:"tokenPath,omitzero"`
	Threshold      string `json:"threshold,omitzero"`
	CollectionPath string `json:"collectionPath,omitzero"`
	Encoding       string `json:"encoding,omitzero"`
}

var (
	wordBreaks = []*regexp.Regexp{regexp.MustCompile(`([a-z0-9])([A-Z])`), regexp.MustCompile(`([A-Z])([A-Z][a-rt-z]|[A-Z]s[a-z])`)}

	// Both are matched against a name's words, in lower case.
	timeName    = regexp.MustCompile(`\b(deadline|expiry|expiration|timestamp|expires at|valid (after|before|until|from|to))s?$`)
	notTimeName = regexp.MustCompile(`\b(block|height|epoch|round|slot|ms|milli|duration|period|delay|offset|relative|packed|` +
		`and|max|min|default)`)
)

// words turns swapExactETHForTokens into "swap exact ETH for tokens".
func words(name string) string {
	for _, between := range wordBreaks {
		name = between.ReplaceAllString(name, "$1 $2")
	}
	list := strings.Fields(strings.ReplaceAll(name, "_", " "))
	for i, word := range list {
		// An acronym, such as ETH, keeps its capitals.
		if len(word) > 1 && word[1:] == strings.ToLower(word[1:]) && word[1] >= 'a' {
			list[i] = strings.ToLower(word)
		}
	}
	if len(list) == 0 {
		return name
	}
	return strings.Join(list, " ")
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// describer writes the format of one function.
type describer struct {
	standardFields map[*abi.Member]field // by the parameter that a standard defines
	unchecked      map[string][]string   // paths, by the check that they need
}

func (d *Draft) format(described function, known []standard) format {
	writer := describer{standardFields: map[*abi.Member]field{}, unchecked: map[string][]string{}}
	for _, s := range known {
		if meaning, ok := s.parameters[described.Signature]; ok {
			writer.standardFields[&described.Inputs.Members[meaning.position]] = meaning.field
		}
	}
	result := format{Intent: capitalised(words(described.Name)), Fields: writer.members(&described.Inputs, location{})}
	if described.payable {
		result.Fields = append(result.Fields, field{Path: "@.value", Label: "Native coin sent", Format: "amount"})
	}
	for _, check := range []string{rawNumbers, dates, rawBytes} {
		if paths := writer.unchecked[check]; paths != nil {
			d.addCheck(check, described.Name+": "+strings.Join(paths, ", "))
		}
	}
	return result
}

// location is how a tuple is reached. Each part is empty or ends in its separator.
type location struct {
	path  string // from the group that it is in
	whole string // from the root
	label string
}

func (d describer) members(tuple *abi.Type, at location) (fields []field) {
	for i := range tuple.Members {
		member := &tuple.Members[i]
		typ, dimensions := itemType(member.Type)
		step := member.Name + strings.Repeat(".[]", dimensions)
		label := at.label + words(member.Name)
		if typ.Kind != abi.Tuple {
			f := d.value(member, typ, at.whole+step)
			f.Path = at.path + step
			f.Label = capitalised(label)
			fields = append(fields, f)
			continue
		}
		inner := location{path: at.path + step + ".", whole: at.whole + step + ".", label: label + ": "}
		if len(tuple.Members) == 1 {
			// A tuple's only member needs no label to tell it from others.
			inner.label = at.label
		}
		if member.Type.Kind == abi.Array {
			// A group keeps each item's members together.
			inner.path = ""
			fields = append(fields, field{Path: at.path + step, Fields: d.members(typ, inner)})
		} else {
			fields = append(fields, d.members(typ, inner)...)
		}
	}
	return fields
}

// itemType returns a type without its array dimensions, and how many those are.
func itemType(typ *abi.Type) (item *abi.Type, dimensions int) {
	for typ.Kind == abi.Array {
		typ = typ.Elem
		dimensions++
	}
	return typ, dimensions
}

// value picks a format. A name alone never picks a token: beside token, amount may be in shares.
func (d describer) value(member *abi.Member, typ *abi.Type, path string) field {
	if f, ok := d.standardFields[member]; ok {
		return f
	}
	name := strings.ToLower(words(member.Name))
	switch {
	case typ.Kind == abi.Address:
		return field{Format: "addressName"}
	case typ.Kind == abi.Uint && typ.Size >= 4 && timeName.MatchString(name) && !notTimeName.MatchString(name):
		d.unchecked[dates] = append(d.unchecked[dates], path)
		return field{Format: "date", Params: params{Encoding: "timestamp"}}
	case (typ.Kind == abi.Uint || typ.Kind == abi.Int) && !slices.Contains([]string{"v", "nonce", "salt"}, name):
		d.unchecked[rawNumbers] = append(d.unchecked[rawNumbers], path)
	case typ.Kind == abi.Bytes && !strings.Contains(name, "signature"):
		d.unchecked[rawBytes] = append(d.unchecked[rawBytes], path)
	}
	return field{Format: "raw"}
}
