package cli

import (
	"fmt"
	"io"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/cases"
	"github.com/clearwatch/clearwatch/metadata/catalog"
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

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func printProblems(w io.Writer, problems []metadata.Problem) {
	for _, p := range problems {
		severity := "error"
		if p.Warning {
			severity = "warning"
		}
		fmt.Fprintf(w, "%s: %s: %s\n", cleanLine(p.File), paint(w, severity), cleanLine(p.Cause))
	}
}

func printLint(w io.Writer, files int, problems []metadata.Problem) {
	printProblems(w, problems)
	warnings := 0
	for _, p := range problems {
		if p.Warning {
			warnings++
		}
	}
	fmt.Fprintf(w, "%s: %s, %s.\n", count(files, "file"), count(len(problems)-warnings, "error"), count(warnings, "warning"))
}

func printResults(w io.Writer, results []cases.Result) {
	passed := 0
	for _, r := range results {
		if r.Status == cases.Pass {
			passed++
			continue
		}
		fmt.Fprintf(w, "%s: %s: %s\n  %s\n", cleanLine(r.File), r.Status, verdict.Quote(r.Description), cleanLine(r.Message))
	}
	fmt.Fprintf(w, "%d of %s passed.\n", passed, count(len(results), "case"))
}

func printCatalog(w io.Writer, s catalog.Status) {
	if s.Loaded {
		fmt.Fprintf(w, "Descriptors\t%d local, %d from the registry; %s refused\n", s.Local, s.Registry, count(s.Refused, "file"))
	} else {
		fmt.Fprintln(w, "Descriptors\tnot loaded until a request needs them")
	}
	for _, p := range s.Problems {
		fmt.Fprintf(w, "Refused\t%s: %s\n", cleanLine(p.File), cleanLine(p.Cause))
	}
	if more := s.Refused - len(s.Problems); more > 0 {
		fmt.Fprintf(w, "Refused\t%d more; see clearwatch metadata lint\n", more)
	}
	switch {
	case s.RegistryOff:
		fmt.Fprintln(w, "Registry\toff")
	case s.LastSync.IsZero():
		fmt.Fprintln(w, "Registry\tnot synced yet; clearwatch metadata sync fetches it")
	default:
		fmt.Fprintf(w, "Registry\tsynced at %s\n", s.LastSync.Format(time.RFC3339))
	}
	if !s.NextSync.IsZero() {
		fmt.Fprintf(w, "Next sync\t%s\n", s.NextSync.Format(time.RFC3339))
	}
	if s.LastError != "" {
		fmt.Fprintf(w, "Sync error\t%s\n", cleanLine(s.LastError))
	}
	if k := s.KaiSign; k != nil {
		switch {
		case k.LastSync.IsZero():
			fmt.Fprintln(w, "KaiSign's files\tnot synced yet; clearwatch metadata sync fetches them")
		case s.Loaded:
			fmt.Fprintf(w, "KaiSign's files\t%s, synced at %s\n", count(k.Descriptors, "descriptor"), k.LastSync.Format(time.RFC3339))
		default:
			fmt.Fprintf(w, "KaiSign's files\tsynced at %s\n", k.LastSync.Format(time.RFC3339))
		}
		if k.LastError != "" {
			fmt.Fprintf(w, "Sync error\t%s\n", cleanLine(k.LastError))
		}
	}
}
