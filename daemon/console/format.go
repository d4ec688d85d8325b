package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// formatFuncs are the template functions that are the same on every page.
var formatFuncs = template.FuncMap{
	"clean":  verdict.Clean,
	"stamp":  func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"when":   relativeTime,
	"source": func(source verdict.Source) string { return sourceLabels[source] },
	"tone":   toneOf,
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

// tone is the CSS class of a badge. Each has a sign of its own, so that colour is never the only one.
type tone string

const (
	toneNeutral tone = ""
	toneGood    tone = "good"
	toneWarn    tone = "warn"
	toneBad     tone = "bad"
)

// toneOf takes a decision, a severity, a level of trust, or the state of a chain, a watcher or a transaction.
func toneOf(state any) tone {
	switch strings.ToLower(fmt.Sprint(state)) {
	case "safe", "ok", "watching", "attested", "builtin", "mined":
		return toneGood
	case "review", "warning", "failing", "registry", "local", "unchecked", "reorged":
		return toneWarn
	case "reject", "critical", "blind", "none", "revoked":
		return toneBad
	default:
		return toneNeutral
	}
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
