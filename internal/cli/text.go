package cli

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/clearwatch/clearwatch/verdict"
)

const maxLine = 1000

func cleanLine(text string) string { return verdict.Clean(text, maxLine) }

// escapeUnprintable makes compact JSON fit for a terminal, and keeps its meaning.
func escapeUnprintable(encoded []byte) (escaped []byte) {
	for _, r := range string(encoded) {
		if unicode.IsPrint(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// plural returns a number with its noun, such as "1 file" or "2 files".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// shellLine joins words into a command, and quotes each one that a shell would interpret.
func shellLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./-][\w./=-]*$`)
