package cli

import (
	"fmt"
	"net/url"

	json "github.com/go-json-experiment/json/v1"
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
		Example: "  clearwatch reviews\n  clearwatch approve ID",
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
		Short: "Take back a safe verdict that has not been used",
		Args:  cobra.ExactArgs(1),
		Long: `Take back a safe verdict, so that the gate and the signer no longer honour it.

A signature stays valid on the chain, whatever the guard says of it. So what the
verdict has reserved is freed only where the wallet's bound_by lets the gate or
the signer vouch that nothing was signed, or if you say so with --unsigned.

For a request that is retried, this also takes back an unused approval, or a denial.`,
		Example: "  clearwatch revoke ID\n  clearwatch revoke ID --unsigned",
	}
	a.addJSONFlag(cmd)
	unsigned := cmd.Flags().Bool("unsigned", false, "you know that the wallet did not sign the request: free its budget")
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		status, err := conn.Post(cmd.Context(), fmt.Sprintf("/v1/verdicts/%s/revoke?unsigned=%t", url.PathEscape(args[0]), *unsigned), nil)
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
	var remember bool
	if approve {
		cmd.Flags().BoolVar(&remember, "remember", false, "also add the narrowest trust that answers its findings, for this wallet")
	}
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		var sealed json.RawMessage
		var err error
		if remember {
			sealed, err = approveAndRemember(cmd, conn, args[0])
		} else {
			sealed, err = conn.Settle(cmd.Context(), args[0], approve)
		}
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
