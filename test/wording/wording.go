// Package wording holds text that agents read to what may be said to them.
package wording

import (
	"regexp"
	"testing"
)

// forOperator matches the ways in which a text could send its reader to the config, or to a command that decides or trusts.
// A token's approve function is another thing, and is allowed.
var forOperator = regexp.MustCompile(`(?i)\bconfig\b|\b(to|as|in|under) trusted\b|trusted_messages|\bset limits\b|` +
	`\b(raise|set|under|in) (per_day|policy\.|chains\.|storage\.|metadata\.)|` +
	`\bclearwatch (approve|deny|trust|limit|proceed|revoke|reload|resume|metadata)\b|\bapprove (it|this|the request)\b`)

// ExpectFitForAgents fails if a text tells its reader to do what only the operator may.
func ExpectFitForAgents(t testing.TB, text string) {
	t.Helper()
	if words := forOperator.FindString(text); words != "" {
		t.Errorf("an agent would read %q in: %s\nWhat only the operator can do belongs in a remedy.", words, text)
	}
}
