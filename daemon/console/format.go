package console

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// formatFuncs are the template functions that are the same on every page.
var formatFuncs = template.FuncMap{
	"clean":   verdict.Clean,
	"stamp":   func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"when":    relativeTime,
	"source":  func(source verdict.Source) string { return sourceLabels[source] },
	"badge":   badgeOf,
	"grouped": groupDigits,
	"rounded": func(amount verdict.DecimalAmount) string { return shortenFractions(groupDigits(string(amount))) },
}

// sourceLabels has words for each source, since "safe" beside a decision would mislead.
var sourceLabels = map[verdict.Source]string{
	verdict.Intent:      "asked before signing",
	verdict.FromSafe:    "in a Safe's queue",
	verdict.FromMempool: "seen pending",
	verdict.FromBlock:   "seen mined",
	verdict.ByGate:      "sent to the gate",
	verdict.Recheck:     "judged again",
	verdict.ByOperator:  "the operator's word",
}

// relativeTime says how far off a time is, as coarsely as a glance needs.
func relativeTime(moment time.Time) string {
	distance := time.Since(moment)
	format := "%d %s ago"
	if distance < 0 {
		distance = -distance
		format = "in %d %s"
	}
	switch {
	case distance < time.Minute && moment.Before(time.Now()):
		return "just now"
	case distance < time.Minute:
		return "within a minute"
	case distance < 2*time.Hour:
		return fmt.Sprintf(format, distance.Round(time.Minute)/time.Minute, "min")
	case distance < 48*time.Hour:
		return fmt.Sprintf(format, distance/time.Hour, "hours")
	}
	return fmt.Sprintf(format, distance/(24*time.Hour), "days")
}

var (
	// amountPattern finds the whole part of a sum of dollars, or of a number before a token's name. It passes over blocks, ids and dates.
	amountPattern = regexp.MustCompile(`\$\d{4,}|(?:^|[\s(-])\d{4,}(?:\.\d+)? (?:[a-z]{0,3}[A-Z][A-Za-z0-9]*[A-Z]|"|base units)`)
	longNumber    = regexp.MustCompile(`\d{4,}`)
	// longFraction finds the digits that come after the first four of a fraction that are not leading zeros.
	longFraction = regexp.MustCompile(`(\.0*[1-9]\d{3})\d{2,}`)
)

// groupDigits puts commas between the thousands of a number.
func groupDigits(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	place := longNumber.FindStringIndex(whole)
	if place == nil {
		return number
	}
	for at := place[1] - 3; at > place[0]; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// groupAmounts does that for the amounts in a sentence.
func groupAmounts(text string) string { return amountPattern.ReplaceAllStringFunc(text, groupDigits) }

// shortenFractions is for a row. The verdict's own page has every digit.
func shortenFractions(text string) string { return longFraction.ReplaceAllString(text, "$1…") }
