package cli

import (
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/guard"
)

func (a *app) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "accept CONTRACT",
		Short:   "Accept the upgrade of a contract, or a change in a file that its descriptor includes",
		Args:    cobra.ExactArgs(1),
		Long:    "Accept the change that an alert has reported for a contract, and no later one.",
		Example: "  clearwatch metadata accept 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48 --chain ethereum",
	}
	chain := cmd.Flags().String("chain", "", "the contract's chain, unless only one is configured")
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		conn.Header = http.Header{guard.ChainHeader: {*chain}}
		body := map[string]string{"address": args[0]}
		return post(a, cmd, conn, "/v1/metadata/accept", body, func(w io.Writer, changes []string) {
			for _, change := range changes {
				fmt.Fprintf(w, "Accepted: %s.\n", change)
			}
		})
	})
}
