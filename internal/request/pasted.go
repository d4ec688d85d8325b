package request

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
	{
		pattern: regexp.MustCompile(`\{\s*(\w+|'\w+'|[“”]\w+[“”])\s*:`),
		cause: errors.New("the request has a name that is not in straight double quotes, as when Python or JavaScript prints an object; " +
			"give what json.dumps or JSON.stringify makes of it"),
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

// Pasted makes a request of what a person pastes, in which a terminal or a mail may have broken hex into lines.
func Pasted(text []byte) []byte { return wrappedHex.ReplaceAllFunc(unwrapped(text), WithoutSpace) }

// unwrapped takes a request out of the quotes in which cast and consoles print it, and makes an object of a serialized transaction.
func unwrapped(text []byte) []byte {
	text = bytes.TrimSpace(text)
	if bytes.HasPrefix(text, []byte("{")) {
		return text
	}
	if content, err := asString(text); err == nil && jsontext.Value(content).Kind() == jsontext.KindBeginObject {
		return bytes.TrimSpace([]byte(content))
	}
	hex := string(WithoutSpace(withoutQuotes(text)))
	// Any word of hex digits could be meant otherwise, but not one as long as the shortest transaction.
	const fewestDigits = 40
	isBare := isHexDigits(hex) && len(hex) >= fewestDigits
	if isBare || strings.HasPrefix(hex, "0x") && pasteError(text) == nil && !isCSV(text) {
		// A text always encodes, once what is not UTF-8 may be replaced.
		object, _ := json.Marshal(map[string]string{"rawTx": hex}, jsontext.AllowInvalidUTF8(true))
		return object
	}
	return text
}

func withoutQuotes(text []byte) []byte {
	isQuoted := len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'')
	if isQuoted {
		return text[1 : len(text)-1]
	}
	return text
}

// parseRequest reads the text of a request. Where that is in a form that is not read, the error names the form.
func parseRequest(text []byte) (*object, error) {
	text = unwrapped(text)
	if cause := unreadFormError(text); cause != nil {
		return nil, &Error{Cause: cause}
	}
	return parseObject(text)
}
