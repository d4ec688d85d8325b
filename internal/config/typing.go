package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const curlyQuotes = "“”„‘’"

const curlyAdvice = `it has curly quotes, as a word processor makes them; type straight ones (")`

var (
	quotedOrComment   = regexp.MustCompile(`"[^"]*"|'[^']*'|(^|\s)#.*`)
	colonWithoutSpace = regexp.MustCompile(`(?:^\s*(?:- +)?|[{,]\s*)([a-z_-]+):[^\s,}]`)

	typingMistakes = []struct {
		pattern *regexp.Regexp
		advice  string
	}{
		{regexp.MustCompile(`^[ -]*\t\s*\S`), "it is indented with a tab, which YAML forbids; use spaces"},
		{regexp.MustCompile(`(^[ -]*|:)\x{a0}`), "it has a non-breaking space, as text from a web page may; type plain spaces"},
		{regexp.MustCompile(`(^|[:,\[{-])\s*[` + curlyQuotes + `]`), curlyAdvice},
		{regexp.MustCompile(`(^|\s)[\[{].*\$\{`), `within brackets, a variable needs quotes: "${NAME}"`},
		{regexp.MustCompile("^\\s*```"), "it is a Markdown code fence, copied along with the config; remove it"},
		{regexp.MustCompile(`: +@`), `a value that starts with @ needs quotes, as in "@daily"`},
	}
)

// findTypingMistake looks for the usual reasons why a file does not decode. YAML's own
// message for them is obscure, and often about another line.
func findTypingMistake(content []byte) error {
	for i, line := range strings.Split(string(content), "\n") {
		if advice := adviceFor(line); advice != "" {
			return fmt.Errorf("line %d: %s", i+1, advice)
		}
	}
	return nil
}

func adviceFor(line string) string {
	if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
		return "it is not UTF-8; save the file in that encoding"
	}
	// A comment or a quoted string may hold anything, so neither is searched.
	line = quotedOrComment.ReplaceAllStringFunc(line, func(match string) string {
		if strings.HasPrefix(strings.TrimSpace(match), "#") {
			return ""
		}
		return `""`
	})
	for _, mistake := range typingMistakes {
		if mistake.pattern.MatchString(line) {
			return mistake.advice
		}
	}
	for _, match := range colonWithoutSpace.FindAllStringSubmatch(line, -1) {
		if key := match[1]; len(sectionsWithKey(key)) > 0 || chain.Known().Find(key) != nil {
			return fmt.Sprintf("%s: put a space after the colon", key)
		}
	}
	return ""
}
