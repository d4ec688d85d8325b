package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/cases"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/metadata/ofac"
	"github.com/clearwatch/clearwatch/verdict"
)

func printProblems(w io.Writer, problems []metadata.Problem) {
	for _, problem := range problems {
		severity := "error"
		if problem.Warning {
			severity = "warning"
		}
		fmt.Fprintf(w, "%s: %s: %s\n", cleanLine(problem.File), paint(w, severity), cleanLine(problem.Cause))
	}
}

func printLint(w io.Writer, files int, problems []metadata.Problem) {
	printProblems(w, problems)
	warnings := 0
	for _, problem := range problems {
		if problem.Warning {
			warnings++
		}
	}
	fmt.Fprintf(w, "%s: %s, %s.\n", plural(files, "file"), plural(len(problems)-warnings, "error"), plural(warnings, "warning"))
}

func printResults(w io.Writer, results []cases.Result) {
	passed := 0
	for _, result := range results {
		if result.Status == cases.Pass {
			passed++
			continue
		}
		fmt.Fprintf(w, "%s: %s: %s\n  %s\n",
			cleanLine(result.File), result.Status, verdict.Quote(result.Description), cleanLine(result.Message))
	}
	fmt.Fprintf(w, "%d of %s passed.\n", passed, plural(len(results), "case"))
}

func printCatalog(w io.Writer, status catalog.Status) {
	if status.Loaded {
		fmt.Fprintf(w, "Descriptors\t%d local, %d from the registry; %s refused\n",
			status.Local, status.Registry, plural(status.Refused, "file"))
	} else {
		fmt.Fprintln(w, "Descriptors\tnot loaded until a request needs them")
	}
	for _, problem := range status.Problems {
		fmt.Fprintf(w, "Refused\t%s: %s\n", cleanLine(problem.File), cleanLine(problem.Cause))
	}
	if more := status.Refused - len(status.Problems); more > 0 {
		fmt.Fprintf(w, "Refused\t%d more; see clearwatch metadata lint\n", more)
	}
	switch {
	case status.RegistryOff:
		fmt.Fprintln(w, "Registry\toff")
	case status.LastSync.IsZero():
		fmt.Fprintln(w, "Registry\tnot synced yet; clearwatch metadata sync fetches it")
	default:
		fmt.Fprintf(w, "Registry\tsynced at %s\n", status.LastSync.Format(time.RFC3339))
	}
	if !status.NextSync.IsZero() {
		fmt.Fprintf(w, "Next sync\t%s\n", status.NextSync.Format(time.RFC3339))
	}
	if status.LastError != "" {
		fmt.Fprintf(w, "Sync error\t%s\n", cleanLine(status.LastError))
	}
	if status.KaiSign != nil {
		printKaiSignCopy(w, status)
	}
}

func printKaiSignCopy(w io.Writer, status catalog.Status) {
	syncedAt := status.KaiSign.LastSync.Format(time.RFC3339)
	switch {
	case status.KaiSign.LastSync.IsZero():
		fmt.Fprintln(w, "KaiSign's files\tnot synced yet; clearwatch metadata sync fetches them")
	case status.Loaded:
		fmt.Fprintf(w, "KaiSign's files\t%s, synced at %s\n", plural(status.KaiSign.Descriptors, "descriptor"), syncedAt)
	default:
		fmt.Fprintf(w, "KaiSign's files\tsynced at %s\n", syncedAt)
	}
	if status.KaiSign.LastError != "" {
		fmt.Fprintf(w, "Sync error\t%s\n", cleanLine(status.KaiSign.LastError))
	}
}

func printOFAC(w io.Writer, status *ofac.Status) {
	if status == nil {
		return
	}
	if status.Addresses == 0 {
		fmt.Fprintln(w, "OFAC list\tnot synced yet, so every request is review; clearwatch metadata sync fetches it")
	} else {
		fmt.Fprintf(w, "OFAC list\t%d listed, synced at %s\n", status.Addresses, status.SyncedAt.Format(time.RFC3339))
	}
	if status.LastError != "" {
		fmt.Fprintf(w, "Sync error\t%s\n", cleanLine(status.LastError))
	}
}
