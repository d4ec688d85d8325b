package request

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

var (
	// wrappedHex is a JSON string of hex that a terminal or a mail has broken into lines.
	wrappedHex = regexp.MustCompile(`"0x[0-9a-fA-F]*(\s*\n\s*[0-9a-fA-F]*)+"`)
	// jsonString is any JSON string. One that is cut short ends with its line.
	jsonString = regexp.MustCompile(`"([^"\\\n]|\\.)*"?`)
)

// pasteMistakes are what people copy along with a request. They are named and not taken out,
// since a wallet that is given the same text may read it otherwise.
var pasteMistakes = []struct {
	pattern *regexp.Regexp
	cause   error
}{
	{
		pattern: regexp.MustCompile("```|~~~"),
		cause:   errors.New("the request has a Markdown code fence, copied along with it; give only what is inside"),
	},
	{
		pattern: regexp.MustCompile(`//|/\*|#`),
		cause:   errors.New("the request has a comment, which JSON does not allow; remove it, or put it in note"),
	},
	{
		pattern: regexp.MustCompile(`,\s*[}\]]`),
		cause:   errors.New("the request has a comma before a closing bracket, which JSON does not allow; remove it"),
	},
}

// pasteError names the first of the pasteMistakes that a text has outside its strings. It returns nil if there is none.
func pasteError(text []byte) error {
	withoutStrings := jsonString.ReplaceAll(text, []byte(`""`))
	for _, mistake := range pasteMistakes {
		if mistake.pattern.Match(withoutStrings) {
			return mistake.cause
		}
	}
	return nil
}

// WithoutSpace takes the white space out of hex.
func WithoutSpace(hex []byte) []byte { return bytes.Join(bytes.Fields(hex), nil) }

// Pasted makes a request of what a person pastes, which may be a serialized transaction.
func Pasted(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("0x")) && pasteError(text) == nil {
		return fmt.Appendf(nil, `{"rawTx":%q}`, WithoutSpace(text))
	}
	return wrappedHex.ReplaceAllFunc(text, WithoutSpace)
}
