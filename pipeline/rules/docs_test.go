package rules_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/pipeline/rules"
)

var (
	codeRow = regexp.MustCompile("(?m)^\\| `([^`]+)`( †)? (.*)$")
	// The cells after the code: its default, its meaning and its remedy.
	fullRow = regexp.MustCompile(`^\| (note|review|reject)\b[^|]*\| [^| ][^|]* \| [^| ][^|]* \|\s*$`)
)

func TestDocsListEveryCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]int{}
	for _, row := range codeRow.FindAllStringSubmatch(string(page), -1) {
		code := row[1]
		marked := row[2] != ""
		rows[code]++
		fixed := slices.Contains(rules.Fixed, code)
		switch {
		case !slices.Contains(rules.Codes, code):
			t.Errorf("%s has a row, but no rule gives it", code)
		case marked != fixed:
			t.Errorf("%s: marked with † = %t, in rules.Fixed = %t", code, marked, fixed)
		case !fullRow.MatchString(row[3]):
			t.Errorf("%s needs a default, a meaning and a remedy", code)
		}
	}
	for _, code := range rules.Codes {
		if rows[code] != 1 {
			t.Errorf("%s has %d rows in docs/reference/findings.md, want 1", code, rows[code])
		}
	}
}
