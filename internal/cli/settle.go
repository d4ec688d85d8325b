package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
)

func (a *app) approveCommand() *cobra.Command {
	return a.settleCommand(true, &cobra.Command{
		Use:   "approve ID",
		Short: "Approve a request that asks for review",
		Long: `Approve a request that asks for review. It is checked again on fresh state, and
a new finding or worse effects stop the approval.

If the request came through the gate or has willRetry, the approval covers one
retry within 30 minutes. That retry is what is checked, and must be no worse.

Exit status: 0 approved, 1 now rejected, 2 not open for review, 3 stopped.`,
		Example: "  clearwatch verdicts --decision review\n  clearwatch approve ID",
	})
}

func (a *app) denyCommand() *cobra.Command {
	return a.settleCommand(false, &cobra.Command{
		Use:     "deny ID",
		Short:   "Deny a request that asks for review",
		Example: "  clearwatch deny ID",
	})
}

func (a *app) revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke ID",
		Short: "Take back a safe verdict that was never signed, and free its budget",
		Args:  cobra.ExactArgs(1),
		Long: `Take back a safe verdict, and free what it has reserved of any budget.

Do this only if you know that the wallet did not sign the request. A signature
stays valid on the chain, whatever the guard says of it.

For a request that is retried, this also takes back an unused approval, or a denial.`,
		Example: "  clearwatch revoke ID",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		status, err := conn.Post(cmd.Context(), "/v1/verdicts/"+url.PathEscape(args[0])+"/revoke", nil)
		if err != nil {
			return err
		}
		_, err = show(a, cmd, status, printProgress)
		return err
	})
}

// settleCommand makes cmd approve or deny a review.
func (a *app) settleCommand(approve bool, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		sealed, err := conn.Settle(cmd.Context(), args[0], approve)
		if err != nil {
			return err
		}
		settled, err := show(a, cmd, sealed, printVerdict)
		if err != nil || !approve {
			return err
		}
		return exitFor(settled.Decision)
	})
}
