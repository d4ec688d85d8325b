package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/config"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/mcp"
	"github.com/clearwatch/clearwatch/request"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use: "run", Short: "Run the daemon, with its HTTP, MCP and NATS ports", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.openHome()
			if err != nil {
				return err
			}
			load := func() (*config.Config, error) { return config.Load(cmp.Or(a.givenConfig(), h.ConfigPath())) }
			reload := make(chan os.Signal, 1)
			signal.Notify(reload, syscall.SIGHUP)
			cfg, err := load()
			if err != nil {
				return err
			}
			log := logger(cmd, slog.LevelInfo)
			d, err := daemon.Start(cmd.Context(), h, cfg, log)
			if err != nil {
				return err
			}
			log.Info("the console is at this link, which signs in once; clearwatch status prints another", "link", d.SignIn())
			for {
				select {
				case <-cmd.Context().Done():
					log.Info("stopping")
					return d.Stop()
				case <-reload:
					if err := d.Reload(load); err != nil {
						log.Error("the policy was not reloaded, and the old one stays in force", "err", err)
					}
				}
			}
		},
	}
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve the MCP tools on standard input and output", Args: cobra.NoArgs}
	wallet := cmd.Flags().String("wallet", "", "the sender of requests that name none")
	chain := cmd.Flags().String("chain", "", "the chain of requests that name none")
	sets := cmd.Flags().String("toolsets", "", "offer only these sets of tools, with commas: "+mcp.ToolsetNames())
	return a.withGuard(cmd, home.Agent, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		chosen, err := mcp.ParseToolsets(*sets)
		if err != nil {
			return fmt.Errorf("--toolsets: %w", err)
		}
		if _, err := request.Address(*wallet); cmd.Flags().Changed("wallet") && err != nil {
			return fmt.Errorf("--wallet: %w", err)
		}
		client.Defaults = request.Defaults{Chain: *chain, Wallet: *wallet}
		// A bad config, token or chain should stop the server now, not fail the first call.
		if _, err := client.Get(cmd.Context(), "/v1/verdicts", url.Values{"chainId": {*chain}, "limit": {"1"}}); err != nil {
			return err
		}
		return mcp.ServeStdio(cmd.Context(), client.MCP, chosen, daemon.Version, cmd.InOrStdin(), cmd.OutOrStdout(), logger(cmd, slog.LevelWarn))
	})
}
