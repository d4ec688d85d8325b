package metadata

import (
	"regexp"
	"slices"
	"strings"
)

const maxPhrases = 128

// templateMark finds an escaped brace or a placeholder.
var templateMark = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}`)

// phrase is a part of an interpolated intent: fixed text, or what a field shows.
type phrase struct {
	text  string // for a field, what goes between its items
	field *field
}

// staticIntent reads an intent that is a string, or labels with their texts.
func staticIntent(intent *node) string {
	if !intent.isObject() {
		return intent.text()
	}
	var parts []string
	for label, text := range intent.all() {
		parts = append(parts, label+": "+text.text())
	}
	return strings.Join(parts, ", ")
}

// sentence compiles an interpolated intent. One that can never be filled in is
// dropped, so that readers get the plain intent, as the standard asks.
func (c *compiler) sentence(template string, fields []*field) (phrases []phrase) {
	for template != "" {
		if len(phrases) > maxPhrases {
			c.fail("the interpolated intent has more than %d parts", maxPhrases)
			return nil
		}
		mark := templateMark.FindStringIndex(template)
		if mark == nil {
			return append(phrases, phrase{text: template})
		}
		next, ok := c.phrase(template[mark[0]:mark[1]], fields)
		if !ok {
			c.lint.placeholder(template[mark[0]:mark[1]])
			return nil
		}
		phrases, template = append(phrases, phrase{text: template[:mark[0]]}, next), template[mark[1]:]
	}
	return phrases
}

func (c *compiler) phrase(mark string, fields []*field) (phrase, bool) {
	if mark == "{{" || mark == "}}" {
		return phrase{text: mark[:1]}, true
	}
	text := strings.TrimSpace(mark[1 : len(mark)-1])
	if isReference(text) {
		constant := c.lookUp(text).text()
		return phrase{text: constant}, constant != ""
	}
	path, err := parsePath(text, nil)
	if err != nil {
		return phrase{}, false
	}
	f := visibleField(fields, path)
	if f != nil && f.program != nil {
		return phrase{f.separator, f}, true
	}
	return phrase{" and ", f}, f != nil
}

// visibleField finds the first field that always shows the value at path.
func visibleField(fields []*field, path dataPath) *field {
	for _, f := range fields {
		if inner := visibleField(f.fields, path); inner != nil {
			return inner
		}
		if f.show != nil && !f.hidden && f.rule == nil && f.constant == nil && slices.Equal(f.path, path) {
			return f
		}
	}
	return nil
}

// interpolate fills a sentence with the very text that the fields from first
// on show, so that the two cannot disagree. It gives up on an empty array.
func (r *renderer) interpolate(sentence []phrase, first int) string {
	var out strings.Builder
	for _, p := range sentence {
		text := p.text
		if p.field != nil {
			var items []string
			for i := first; i < len(r.fields); i++ {
				if r.origins[i] == p.field {
					items = append(items, r.fields[i].Value)
				}
			}
			if items == nil {
				return ""
			}
			text = strings.Join(items, p.text)
		}
		if r.spend(len(text)); r.err != nil {
			return ""
		}
		out.WriteString(text)
	}
	return out.String()
}
