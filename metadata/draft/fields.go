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
	aTime    = regexp.MustCompile(`\b(deadline|expiry|expiration|timestamp|expires at|valid (after|before|until|from|to))s?$`)
	notATime = regexp.MustCompile(`\b(block|height|epoch|round|slot|ms|milli|duration|period|delay|offset|relative|packed|and|max|min|default)`)
)

// words turns swapExactETHForTokens into "swap exact ETH for tokens".
func words(name string) string {
	for _, between := range wordBreaks {
		name = between.ReplaceAllString(name, "$1 $2")
	}
	list := strings.Fields(strings.ReplaceAll(name, "_", " "))
	for i, word := range list {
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
	certain map[*abi.Member]field // what a standard says of a parameter
	doubts  map[string][]string   // paths, by the check that they need
}

func (d *Draft) format(f function, known []standard) format {
	w := describer{certain: map[*abi.Member]field{}, doubts: map[string][]string{}}
	for _, s := range known {
		if meaning, ok := s.parameters[f.Signature]; ok {
			w.certain[&f.Inputs.Members[meaning.position]] = meaning.field
		}
	}
	described := format{Intent: capitalised(words(f.Name)), Fields: w.members(&f.Inputs, place{})}
	if f.payable {
		described.Fields = append(described.Fields, field{Path: "@.value", Label: "Native coin sent", Format: "amount"})
	}
	for _, doubt := range []string{rawNumbers, dates, rawBytes} {
		if paths := w.doubts[doubt]; paths != nil {
			d.check(doubt, f.Name+": "+strings.Join(paths, ", "))
		}
	}
	return described
}

// place is how a tuple is reached. Each part is empty or ends in its separator.
type place struct {
	path  string // from the group that it is in
	whole string // from the root
	label string
}

func (w describer) members(tuple *abi.Type, at place) (fields []field) {
	for i := range tuple.Members {
		m := &tuple.Members[i]
		step, t := m.Name, m.Type
		for ; t.Kind == abi.Array; t = t.Elem {
			step += ".[]"
		}
		label := at.label + words(m.Name)
		if t.Kind != abi.Tuple {
			f := w.value(m, t, at.whole+step)
			f.Path, f.Label = at.path+step, capitalised(label)
			fields = append(fields, f)
			continue
		}
		inner := place{at.path + step + ".", at.whole + step + ".", label + ": "}
		if len(tuple.Members) == 1 { // nothing to tell it from
			inner.label = at.label
		}
		if m.Type.Kind == abi.Array { // a group keeps each item's members together
			inner.path = ""
			fields = append(fields, field{Path: at.path + step, Fields: w.members(t, inner)})
		} else {
			fields = append(fields, w.members(t, inner)...)
		}
	}
	return fields
}

// value picks a format. A name alone never picks a token: beside token, amount may be in shares.
func (w describer) value(m *abi.Member, t *abi.Type, path string) field {
	if f, ok := w.certain[m]; ok {
		return f
	}
	name := strings.ToLower(words(m.Name))
	switch {
	case t.Kind == abi.Address:
		return field{Format: "addressName"}
	case t.Kind == abi.Uint && t.Size >= 4 && aTime.MatchString(name) && !notATime.MatchString(name):
		w.doubts[dates] = append(w.doubts[dates], path)
		return field{Format: "date", Params: params{Encoding: "timestamp"}}
	case (t.Kind == abi.Uint || t.Kind == abi.Int) && !slices.Contains([]string{"v", "nonce", "salt"}, name):
		w.doubts[rawNumbers] = append(w.doubts[rawNumbers], path)
	case t.Kind == abi.Bytes && !strings.Contains(name, "signature"):
		w.doubts[rawBytes] = append(w.doubts[rawBytes], path)
	}
	return field{Format: "raw"}
}
