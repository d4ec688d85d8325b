package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

func (a *app) reverifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reverify", Short: "Check again the contracts and descriptors that are relied on", Args: cobra.NoArgs,
		Long: `Check again the contracts and descriptors that recent verdicts, live allowances
and the config rely on. A change raises an alert, and supersedes open verdicts.

Exit status: 0 done, 1 something changed for the worse, 2 not all could be checked.`,
		Example: "  clearwatch metadata reverify --json",
	}
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		done := busy(cmd, "Checking contracts and descriptors")
		answer, err := client.Post(cmd.Context(), "/v1/metadata/reverify", nil)
		done()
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

func printReverified(w io.Writer, r reverify.Report) {
	for _, alert := range r.Alerts {
		fmt.Fprintf(w, "%s (%s)\n  %s\n", alert.Code, paint(w, alert.Severity), alert.Message)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(w, "Not checked: %s\n", problem)
	}
	fmt.Fprintf(w, "Checked %s and %s: %s, %s superseded.\n",
		count(r.Contracts, "contract"), count(r.Descriptors, "descriptor"), count(len(r.Alerts), "change"), count(r.Superseded, "verdict"))
}

func printReverification(w io.Writer, s reverify.Status) {
	last, next := "never", "only clearwatch run does so by itself, on the schedule metadata.reverify"
	if !s.Last.IsZero() {
		last = "last at " + s.Last.Format(time.RFC3339)
	}
	if !s.Next.IsZero() {
		next = "next at " + s.Next.Format(time.RFC3339)
	}
	fmt.Fprintf(w, "Verified again\t%s; %s\n", last, next)
	for _, problem := range s.Problems {
		fmt.Fprintf(w, "Not checked\t%s\n", problem)
	}
}

func (a *app) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept CONTRACT", Short: "Accept the upgrade of a contract, or a change in a file that its descriptor includes", Args: cobra.ExactArgs(1),
		Long:    "Accept the change that an alert has reported for a contract, and no later one.",
		Example: "  clearwatch metadata accept 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48 --chain ethereum",
	}
	chain := cmd.Flags().String("chain", "", "the contract's chain, unless only one is configured")
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, args []string) error {
		client.Defaults.Chain = *chain
		return decide(a, cmd, client, "/v1/metadata/accept", map[string]string{"address": args[0]}, func(w io.Writer, changes []string) {
			for _, change := range changes {
				fmt.Fprintf(w, "Accepted: %s.\n", change)
			}
		})
	})
}
