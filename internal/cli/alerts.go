package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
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
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		return fetch(a, cmd, conn, "/v1/alerts", queryOf(filters), printAlerts)
	})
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
			subject += fmt.Sprint(" on chain ", alert.ChainID)
		}
		fmt.Fprintf(w, "%s  %s  %s\n", alert.CreatedAt.Format(time.RFC3339), paint(w, strings.ToUpper(string(alert.Severity))), subject)
		fmt.Fprintf(w, "  %s\n", verdict.Clean(alert.Message, 4000))
		printRemedy(w, alert.Remedy)
		if alert.Count > 1 {
			fmt.Fprintf(w, "  Seen\t%d times, last at %s\n", alert.Count, alert.LastAt.Format(time.RFC3339))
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
