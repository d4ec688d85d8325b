package request

import (
	"strings"
	"testing"
)

func TestWhatWasCopiedAlongIsNamed(t *testing.T) {
	const (
		clean    = `{` + onBase + payee + `}`
		unsigned = "0xdf8001825208940000000000000000000000000000000000000b000180018080"
	)
	for text, want := range map[string]string{
		"```json\n" + clean + "\n```":            "code fence",
		"Sign this:\n```\n" + clean + "\n```":    "code fence",
		clean + "\n```":                          "code fence",
		"~~~\n" + clean + "\n~~~":                "code fence",
		"```\n" + unsigned + "\n```":             "code fence",
		unsigned + "\n```":                       "code fence",
		"// rent\n" + clean:                      "comment",
		"# rent\n" + unsigned:                    "comment",
		unsigned + " # rent":                     "comment",
		clean + "// rent":                        "comment",
		`{` + onBase + `/* Bob */` + payee + `}`: "comment",
		`{` + payee + " // Bob\n}":               "comment",
		`{"value":1// wei` + "\n}":               "comment",
		`{` + payee + ",\n}":                     "comma",
		`{"calls":[{},]}`:                        "comma",
		// Inside a string they are only text.
		"{\"note\":\"``` // #\" 1}": "invalid JSON",
		`{"note":"http://a`:         "invalid JSON",
		`["http://a"]`:              "one JSON object",
	} {
		if _, err := Parse(Pasted([]byte(text)), withChunks(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
