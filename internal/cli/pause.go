package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.changePauseCommand(api.PausePath, &cobra.Command{
		Use:   "pause",
		Short: "Stop all wallets, or one: reject their requests until you resume",
		Long: `Stop all wallets, or one. Their requests are rejected, except those that only lower an
allowance, and their unused authorisations and approvals end. Watching goes on.

A pause is stored, so it holds across restarts, and also while no daemon runs.
It cannot take back a signature, or stop an agent that holds its key and does not ask.`,
		Example: "  clearwatch pause\n  clearwatch pause --wallet trader",
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.changePauseCommand(api.ResumePath, &cobra.Command{
		Use:     "resume",
		Short:   "Lift every pause, or let one wallet go on",
		Example: "  clearwatch resume --wallet trader\n  clearwatch resume",
	})
}

// changePauseCommand makes cmd post its wallet to a route.
func (a *app) changePauseCommand(path string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	a.addJSONFlag(cmd)
	// A plain string flag would keep only the last of several, and leave the other wallets running.
	wallets := cmd.Flags().StringArray("wallet", nil, "only this wallet or Safe, by name or address")
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		if len(*wallets) > 1 {
			return errors.New("--wallet: give one wallet at a time, or none for all; nothing was changed")
		}
		body := map[string]string{}
		if len(*wallets) == 1 {
			body["wallet"] = (*wallets)[0]
		}
		return post(a, cmd, conn, path, body, func(w io.Writer, state api.PauseState) {
			if len(state.Paused) == 0 {
				fmt.Fprintln(w, "Nothing is paused.")
			}
			printPauses(w, state.Paused, nil)
		})
	})
}

// printPauses gives each wallet its name if it is among the named.
func printPauses(w io.Writer, pauses verdict.Pauses, named policy.Parties) {
	for _, pause := range pauses {
		what := "all wallets"
		if pause.Wallet != nil {
			what = named.Named(*pause.Wallet)
		}
		var resumed []string
		for _, wallet := range pause.Except {
			resumed = append(resumed, named.Named(wallet))
		}
		if len(resumed) > 0 {
			what += " except " + strings.Join(resumed, " and ")
		}
		fmt.Fprintf(w, "Paused\t%s, since %s, by %s\n", what, pause.Since.Format(time.RFC3339), verdict.Clean(pause.By, 200))
	}
}
