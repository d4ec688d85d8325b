package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
)

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Check a backup, and put it in the place of a store that is missing or damaged",
		Long: `Check a backup, and put it in the place of a store that is missing or damaged.

The home needs the original identity.key. The backup lacks what was allowed after it,
so all delegations are ended, and every request is review until clearwatch proceed.`,
		Example: "  clearwatch restore clearwatch.db.gz",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backup, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer backup.Close()
			homeDir, err := a.openHome()
			if err != nil {
				return err
			}
			restored, err := daemon.Restore(cmd.Context(), homeDir, backup)
			if err != nil {
				return fmt.Errorf("%s was not restored: %w", args[0], err)
			}
			w := cmd.OutOrStdout()
			fmt.Fprintf(w, "Restored the log of %s to %s, up to verdict %d.\n", restored.Signer, homeDir, restored.Verdicts)
			printRemains(w, restored)
			fmt.Fprintln(w, "All delegations are ended. Budgets lack what was allowed after the backup, "+
				"so every request is review for now.")
			fmt.Fprintln(w, "Start clearwatch run, and once its watchers have caught up, run clearwatch proceed.")
			return nil
		},
	}
}

func (a *app) proceedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proceed",
		Short: "Let requests pass again after a restore",
		Long: `Let requests pass again after a restore.

It is refused until the daemon's watchers have read what was mined since the backup.
No watcher can see what was signed since then and is not yet used, such as a permit
or an order. That counts against no budget, so wait until it is used or has run out.`,
		Example: "  clearwatch proceed",
		Args:    cobra.NoArgs,
	}
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		if _, err := conn.Post(cmd.Context(), api.ProceedPath, nil); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), "No restore holds requests back now.")
		return nil
	})
}

func (a *app) resetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reset",
		Short: "Start anew with an empty store, when the store is lost and there is no backup",
		Long: `Start anew with an empty store, when the store is lost and there is no backup.

The identity and the tokens stay. Every budget is whole again, whatever was spent or
signed before, and all delegations are ended. A store that still opens is not replaced.`,
		Example: "  clearwatch reset",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			homeDir, err := a.openHome()
			if err != nil {
				return err
			}
			fresh, err := daemon.Reset(homeDir)
			if err != nil {
				return fmt.Errorf("nothing was reset: %w", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s has an empty store. Every budget is whole again, and all delegations are ended.\n", homeDir)
			printRemains(cmd.OutOrStdout(), fresh)
			return nil
		},
	}
}

func printRemains(w io.Writer, replacement daemon.Replacement) {
	if replacement.OldStoreDir != "" {
		fmt.Fprintf(w, "What was left of the old store is in %s, which you may delete.\n", replacement.OldStoreDir)
	}
}
