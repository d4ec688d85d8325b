package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

func printStatus(w io.Writer, status api.Status) {
	fmt.Fprintf(w, "Version\t%s\nIdentity\t%s\n", status.Version, status.DID)
	if status.Daemon {
		fmt.Fprintf(w, "Daemon\trunning since %s\nHTTP\t%s\nNATS\t%s\n",
			status.StartedAt.Format(time.RFC3339), status.HTTP, status.NATS)
	} else {
		fmt.Fprintln(w, "Daemon\tnot running; commands work without it, and clearwatch run watches and opens its ports")
	}
	printPauses(w, status.Paused, status.Wallets)
	if status.Restored != nil {
		fmt.Fprintf(w, "Restored\tat %s, so every request is review; once blocks are caught up, run clearwatch proceed\n",
			status.Restored.At.Format(time.RFC3339))
	}
	printConfigState(w, status.Config)
	if status.Console != "" {
		fmt.Fprintf(w, "Console\t%s (signs in once)\n", status.Console)
	}
	fmt.Fprintf(w, "Verdicts\t%d\nAlerts\t%d\n", status.Verdicts, status.Alerts)
	for _, chain := range status.Chains {
		state := "not used yet"
		if chain.Error != "" {
			state = paint(w, "failing") + ": " + chain.Error
		} else if chain.State == "ok" {
			state = fmt.Sprintf("%s, last read at block %d", paint(w, "ok"), chain.Block)
		}
		fmt.Fprintf(w, "Chain\t%s (%d): %s\n", chain.Name, chain.ChainID, state)
		for _, watcher := range status.Watchers {
			if watcher.ChainID == chain.ChainID {
				fmt.Fprintf(w, "  %s\t%s: %s\n", watcher.Name, paint(w, watcher.State), watcher.Detail)
			}
		}
	}
	for _, wallet := range status.Wallets {
		fmt.Fprintf(w, "Wallet\t%s\n", verdict.Named(wallet.Name, wallet.Address))
	}
	printWatched(w, status.Watched)
	printTargets(w, status.Notify)
	printCatalog(w, status.Metadata)
	printOFAC(w, status.OFAC)
	printReverification(w, status.Reverify)
}

func printTargets(w io.Writer, targets []notify.Status) {
	for _, target := range targets {
		state := "up to date"
		if target.Behind > 0 {
			state = fmt.Sprintf("behind by %d", target.Behind)
		}
		if target.Refused > 0 {
			state += fmt.Sprintf(", %d refused and given up", target.Refused)
		}
		if target.Error != "" {
			state += fmt.Sprintf(", failing since %s: %s", target.FailingSince.Format(time.RFC3339), target.Error)
		}
		fmt.Fprintf(w, "Notify\t%s (%s): %s\n", target.Key, target.Kind, state)
		printButtons(w, target.Buttons)
	}
}

func printButtons(w io.Writer, buttons *notify.ButtonStatus) {
	switch {
	case buttons == nil:
		return
	case buttons.Error != "":
		fmt.Fprintf(w, "  buttons\t%s since %s: %s\n", paint(w, "failing"), buttons.FailingSince.Format(time.RFC3339), buttons.Error)
	case buttons.Listening:
		fmt.Fprintf(w, "  buttons\t%s: presses are taken\n", paint(w, "ok"))
	default:
		fmt.Fprintln(w, "  buttons\tno press is taken until the daemon runs and has connected")
	}
}

func printWatched(w io.Writer, watched policy.Parties) {
	for _, party := range watched {
		name := party.Name
		if name != "" {
			name = verdict.Quote(name)
		}
		fmt.Fprintf(w, "Watched\t%s on chain %d, added by an agent and not trusted\n", verdict.Named(name, party.Address), party.Chains[0])
	}
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the guard's identity, chains, wallets and descriptors, and a link to its console",
		Args:    cobra.NoArgs,
		Example: "  clearwatch status\n  clearwatch status --json",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		return fetch(a, cmd, conn, "/v1/status", nil, printStatus)
	})
}
