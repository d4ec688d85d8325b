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
	jsonString = regexp.MustCompile(`"([^"\\\n]|\\.)*"?`) // one that is cut short ends with its line
)

// strays are what people copy along with a request. They are named and not taken out,
// since a wallet that is given the same text may read it otherwise.
var strays = []struct {
	sign  *regexp.Regexp
	cause error
}{
	{regexp.MustCompile("```|~~~"), errors.New("the request has a Markdown code fence, copied along with it; give only what is inside")},
	{regexp.MustCompile(`//|/\*|#`), errors.New("the request has a comment, which JSON does not allow; remove it, or put it in note")},
	{regexp.MustCompile(`,\s*[}\]]`), errors.New("the request has a comma before a closing bracket, which JSON does not allow; remove it")},
}

// strayIn returns the stray that a text has outside its strings, or nil.
func strayIn(text []byte) error {
	bare := jsonString.ReplaceAll(text, []byte(`""`))
	for _, stray := range strays {
		if stray.sign.Match(bare) {
			return stray.cause
		}
	}
	return nil
}

// Unwrapped takes the white space out of hex.
func Unwrapped(hex []byte) []byte { return bytes.Join(bytes.Fields(hex), nil) }

// Pasted makes a request of what a person pastes, which may be a serialized transaction.
func Pasted(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("0x")) && strayIn(text) == nil {
		return fmt.Appendf(nil, `{"rawTx":%q}`, Unwrapped(text))
	}
	return wrappedHex.ReplaceAllFunc(text, Unwrapped)
}
