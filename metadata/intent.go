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
		match := templateMark.FindStringIndex(template)
		if match == nil {
			return append(phrases, phrase{text: template})
		}
		mark := template[match[0]:match[1]]
		next, ok := c.phrase(mark, fields)
		if !ok {
			c.lint.placeholder(mark)
			return nil
		}
		phrases = append(phrases, phrase{text: template[:match[0]]}, next)
		template = template[match[1]:]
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
	shown := visibleField(fields, path)
	if shown == nil {
		return phrase{}, false
	}
	if shown.commandSet != nil {
		return phrase{text: shown.separator, field: shown}, true
	}
	return phrase{text: " and ", field: shown}, true
}

// visibleField finds the first field that always shows the value at path.
func visibleField(fields []*field, path dataPath) *field {
	for _, candidate := range fields {
		if inner := visibleField(candidate.fields, path); inner != nil {
			return inner
		}
		isAlwaysShown := candidate.show != nil && !candidate.hidden && candidate.rule == nil
		if isAlwaysShown && candidate.constant == nil && slices.Equal(candidate.path, path) {
			return candidate
		}
	}
	return nil
}

// interpolate fills a sentence with the very text that the fields from first
// on show, so that the two cannot disagree. It gives up on an empty array.
func (r *renderer) interpolate(sentence []phrase, first int) string {
	var out strings.Builder
	for _, part := range sentence {
		text := part.text
		if part.field != nil {
			items := r.valuesFrom(part.field, first)
			if items == nil {
				return ""
			}
			text = strings.Join(items, part.text)
		}
		r.countText(len(text))
		if r.err != nil {
			return ""
		}
		out.WriteString(text)
	}
	return out.String()
}

// valuesFrom returns the texts that one field has shown, among the lines from first on.
func (r *renderer) valuesFrom(origin *field, first int) (values []string) {
	for i := first; i < len(r.fields); i++ {
		if r.origins[i] == origin {
			values = append(values, r.fields[i].Value)
		}
	}
	return values
}
