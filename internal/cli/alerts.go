package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) alertsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "alerts",
		Short:   "List alerts, newest first",
		Args:    cobra.NoArgs,
		Example: "  clearwatch alerts --severity critical --since 24h",
	}
	a.addJSONFlag(cmd)
	flags := cmd.Flags()
	filters := withPaging(cmd, map[string]*string{
		"wallet":   flags.String("wallet", "", "only about this wallet or Safe"),
		"agent":    flags.String("agent", "", "only about what this agent asked"),
		"chainId":  flags.String("chain", "", "only on this chain"),
		"severity": flags.String("severity", "", "only info, warning or critical"),
		"code":     flags.String("code", "", "only with this code, such as unchecked-transaction"),
	})
	onlyOpen := flags.Bool("open", false, "only those that are neither acknowledged nor resolved")
	cmd.AddCommand(a.acknowledgeCommand())
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		query := queryOf(filters)
		if *onlyOpen {
			query.Set("open", "true")
		}
		return fetch(a, cmd, conn, "/v1/alerts", query, printAlerts)
	})
}

func (a *app) acknowledgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ack ID...",
		Short:   "Acknowledge alerts, so that they are no longer open",
		Args:    cobra.MinimumNArgs(1),
		Example: "  clearwatch alerts --open\n  clearwatch alerts ack ID",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, ids []string) error {
		return post(a, cmd, conn, api.AcknowledgePath, map[string][]string{"ids": ids}, printAcknowledged)
	})
}

func printAcknowledged(w io.Writer, page verdict.Page[verdict.Alert]) {
	for _, alert := range page.Items {
		fmt.Fprintf(w, "Acknowledged\t%s\t%s\n", alert.ID, alert.Code)
	}
}

func printAlerts(w io.Writer, page verdict.Page[verdict.Alert]) {
	if len(page.Items) == 0 {
		fmt.Fprintln(w, "No alerts.")
	}
	for i, alert := range page.Items {
		if i > 0 {
			fmt.Fprintln(w)
		}
		subject := string(alert.Code)
		if alert.ChainID != 0 {
			subject += " on " + chain.Describe(alert.ChainID)
		}
		fmt.Fprintf(w, "%s  %s  %s\n", alert.CreatedAt.Format(time.RFC3339), paint(w, strings.ToUpper(string(alert.Severity))), subject)
		fmt.Fprintf(w, "  %s\n", verdict.Clean(alert.Message, 4000))
		printRemedy(w, alert.Remedy)
		if alert.Count > 1 {
			fmt.Fprintf(w, "  Seen\t%d times, last at %s\n", alert.Count, alert.LastAt.Format(time.RFC3339))
		}
		if !alert.AcknowledgedAt.IsZero() {
			fmt.Fprintf(w, "  Acknowledged\t%s\n", alert.AcknowledgedAt.Format(time.RFC3339))
		}
		if !alert.ResolvedAt.IsZero() {
			fmt.Fprintf(w, "  Resolved\t%s\n", alert.ResolvedAt.Format(time.RFC3339))
		}
		if alert.Agent != "" {
			fmt.Fprintf(w, "  Agent\t%s\n", cleanLine(alert.Agent))
		}
		if alert.Wallet != nil {
			fmt.Fprintf(w, "  Wallet\t%s\n", alert.Wallet)
		}
		if alert.VerdictID != "" {
			fmt.Fprintf(w, "  Verdict\t%s\n", alert.VerdictID)
		}
		fmt.Fprintf(w, "  Alert\t%s\n", alert.ID)
	}
	if page.Next != "" {
		fmt.Fprintf(w, "\nFor older ones, add --cursor %s\n", page.Next)
	}
}
