package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/store"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the store to a new file, while the daemon runs or not",
		Long: `Copy the store to a new file, while the daemon runs or not.

A backup holds verdicts, alerts, budgets and delegations. It holds no key, token or
config: copy the home's identity.key once, and keep it apart.`,
		Example: "  clearwatch backup clearwatch-$(date +%F).db.gz",
		Args:    cobra.ExactArgs(1),
	}
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		if args[0] == "-" {
			return errors.New("a backup goes to a file, not to standard output: name one")
		}
		err := newfile.Write(args[0], func(file *os.File) error { return a.backUp(cmd.Context(), conn, file) })
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%w, and a backup replaces nothing: name a new file", err)
		}
		if err != nil {
			return fmt.Errorf("no backup was written: %w", err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Restoring it takes the home's identity.key, which is not in it.\n", args[0])
		return nil
	})
}

func (a *app) backUp(ctx context.Context, conn *client.Conn, w io.Writer) error {
	if a.daemonURL() != "" {
		return downloadBackup(ctx, conn, w)
	}
	homeDir, err := a.openHome()
	if err != nil {
		return err
	}
	// A job that runs as the wrong user must not back up a new, empty home every night.
	if homeDir.IsNew() {
		return fmt.Errorf("%s has no store to back up: name the daemon's home with --home, or the daemon with --url", homeDir)
	}
	// A running daemon holds the store's lock, so the copy then has to come from the daemon.
	if err = daemon.Backup(homeDir, w); errors.Is(err, home.ErrTaken) {
		return downloadBackup(ctx, conn, w)
	}
	return err
}

// downloadBackup writes a backup of the guard's store to w, and fails unless all of it came.
func downloadBackup(ctx context.Context, conn *client.Conn, w io.Writer) error {
	backup, err := conn.Stream(ctx, api.BackupPath, nil)
	if err != nil {
		return err
	}
	defer backup.Close()
	return store.Unpack(io.Discard, io.TeeReader(backup, w))
}
