package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/metadata/catalog"
)

// openCatalog opens the descriptors for a command that needs no guard. It makes
// no identity or store, and downloads nothing.
func (a *app) openCatalog(cmd *cobra.Command) (*catalog.Catalog, *config.Config, error) {
	homeDir, cfg, err := a.openHomeAndConfig()
	if err != nil {
		return nil, nil, err
	}
	descriptors, err := daemon.OpenCatalog(homeDir, cfg, logger(cmd, slog.LevelWarn))
	return descriptors, cfg, err
}

func (a *app) metadataCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "metadata",
		Short:   "Sync, draft, lint and test ERC-7730 descriptors",
		Args:    cobra.NoArgs,
		Example: "  clearwatch metadata sync\n  clearwatch metadata lint ./descriptors",
		// Without a RunE, cobra would answer a misspelt subcommand with help and status 0.
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	subcommands := []*cobra.Command{
		a.syncCommand(), a.lintCommand(), a.draftCommand(), a.testCommand(), a.submitCommand(), a.reverifyCommand(), a.acceptCommand(),
	}
	for _, sub := range subcommands {
		a.addJSONFlag(sub)
		cmd.AddCommand(sub)
	}
	return cmd
}
