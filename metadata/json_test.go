package metadata

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"golang.org/x/text/encoding"
)

func TestSyntaxErrorNamesItsLineInEveryEncoding(t *testing.T) {
	const text = "{\n\n\n\n\n\n\n\n\n!}"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16":            unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	} {
		data, err := saved.NewEncoder().Bytes([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		_, err = parseJSON(data)
		if err == nil || !strings.Contains(err.Error(), "on line 10:") {
			t.Errorf("%s: %v, want an error on line 10", name, err)
		}
	}
}
