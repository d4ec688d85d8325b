package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/mcp"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use: "run", Short: "Run the daemon, with its HTTP, MCP and NATS ports", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.openHome()
			if err != nil {
				return err
			}
			cfg, err := a.loadConfig(h)
			if err != nil {
				return err
			}
			log := logger(cmd, slog.LevelInfo)
			d, err := daemon.Start(cmd.Context(), h, cfg, log)
			if err != nil {
				return err
			}
			<-cmd.Context().Done()
			log.Info("stopping")
			return d.Stop()
		},
	}
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve the MCP tools on standard input and output", Args: cobra.NoArgs}
	return a.withGuard(cmd, home.Agent, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		// A bad config or token should stop the server now, not fail the first call.
		if _, err := client.Get(cmd.Context(), "/v1/status", nil); err != nil {
			return err
		}
		return mcp.ServeStdio(cmd.Context(), client.MCP, daemon.Version, cmd.InOrStdin(), cmd.OutOrStdout(), logger(cmd, slog.LevelWarn))
	})
}
