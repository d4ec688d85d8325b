package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

func (a *app) reverifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reverify",
		Short: "Check again the contracts and descriptors that are relied on",
		Args:  cobra.NoArgs,
		Long: `Check again the contracts and descriptors that recent verdicts, live allowances
and the config rely on. A change raises an alert, and supersedes open verdicts.

Exit status: 0 done, 1 something changed for the worse, 2 not all could be checked.`,
		Example: "  clearwatch metadata reverify --json",
	}
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		stopSpinner := startSpinner(cmd, "Checking contracts and descriptors")
		answer, err := conn.Post(cmd.Context(), "/v1/metadata/reverify", nil)
		stopSpinner()
		if err != nil {
			return err
		}
		report, err := show(a, cmd, answer, printReverified)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(report.Alerts, func(alert verdict.Alert) bool { return alert.Severity != verdict.Info }):
			return exitFailed
		case len(report.Problems) > 0:
			return exitUnusable
		}
		return nil
	})
}

func printReverified(w io.Writer, report reverify.Report) {
	for _, alert := range report.Alerts {
		fmt.Fprintf(w, "%s (%s)\n  %s\n", alert.Code, paint(w, alert.Severity), alert.Message)
		printRemedy(w, alert.Remedy)
	}
	for _, problem := range report.Problems {
		fmt.Fprintf(w, "Not checked: %s\n", problem)
	}
	fmt.Fprintf(w, "Checked %s and %s: %s, %s superseded.\n",
		plural(report.Contracts, "contract"), plural(report.Descriptors, "descriptor"),
		plural(len(report.Alerts), "change"), plural(report.Superseded, "verdict"))
}

func printReverification(w io.Writer, status reverify.Status) {
	last := "never"
	next := "only clearwatch run does so by itself, on the schedule metadata.reverify"
	if !status.Last.IsZero() {
		last = "last at " + status.Last.Format(time.RFC3339)
	}
	if !status.Next.IsZero() {
		next = "next at " + status.Next.Format(time.RFC3339)
	}
	fmt.Fprintf(w, "Verified again\t%s; %s\n", last, next)
	for _, problem := range status.Problems {
		fmt.Fprintf(w, "Not checked\t%s\n", problem)
	}
}
