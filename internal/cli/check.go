package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [REQUEST | FILE]",
		Aliases: []string{"clear-sign"},
		Short:   "Judge a request before it is signed",
		Long: `Judge a request before it is signed. It comes from the argument, a file,
standard input or the flags, as JSON or as a serialized transaction.

Exit status: 0 safe, 1 reject, 2 unusable input or set-up, 3 review.`,
		Example: `  clearwatch check --chain base --from 0x… --to 0x… --value 1000000000000000
  clearwatch check request.json --json`,
		Args: cobra.MaximumNArgs(1),
	}
	a.addJSONFlag(cmd)
	flags := addRequestFlags(cmd)
	return a.withGuard(cmd, home.Agent, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		request, err := flags.read(cmd, args)
		if err != nil {
			return err
		}
		if path := cmd.Flag("metadata"); path.Changed {
			described, err := a.decode(cmd, request)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "In the words of %s, which have no part in the verdict:\n  %s\n\n",
				cleanLine(path.Value.String()), described.Summary)
		}
		sealed, err := conn.Check(cmd.Context(), request)
		if err != nil {
			return err
		}
		judged, err := show(a, cmd, sealed, printVerdict)
		if err != nil {
			return err
		}
		return exitFor(judged.Decision)
	})
}
