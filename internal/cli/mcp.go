package cli

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve the MCP tools on standard input and output",
		Args:    cobra.NoArgs,
		Example: "  clearwatch mcp --wallet 0x… --chain base",
	}
	wallet := cmd.Flags().String("wallet", "", "the sender of requests that name none")
	chain := cmd.Flags().String("chain", "", "the chain of requests that name none")
	sets := cmd.Flags().String("toolsets", "", "offer only these sets of tools, with commas: "+mcp.ToolsetNames())
	return a.withGuard(cmd, home.Agent, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		chosen, err := mcp.ParseToolsets(*sets)
		if err != nil {
			return fmt.Errorf("--toolsets: %w", err)
		}
		if _, err := request.Address(*wallet); cmd.Flags().Changed("wallet") && err != nil {
			return fmt.Errorf("--wallet: %w", err)
		}
		conn.Header = http.Header{guard.ChainHeader: {*chain}, guard.WalletHeader: {*wallet}}
		// A bad config, token or chain should stop the server now, not fail the first call.
		if _, err := conn.Get(cmd.Context(), "/v1/verdicts", url.Values{"chainId": {*chain}, "limit": {"1"}}); err != nil {
			return err
		}
		log := logger(cmd, slog.LevelWarn)
		return mcp.ServeStdio(cmd.Context(), conn.MCP, chosen, daemon.Version, cmd.InOrStdin(), cmd.OutOrStdout(), log)
	})
}
