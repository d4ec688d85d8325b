package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/verdict"
)

func printStatus(w io.Writer, s api.Status) {
	fmt.Fprintf(w, "Version\t%s\nIdentity\t%s\n", s.Version, s.DID)
	if s.Daemon {
		fmt.Fprintf(w, "Daemon\trunning since %s\nHTTP\t%s\nNATS\t%s\n", s.StartedAt.Format(time.RFC3339), s.HTTP, s.NATS)
	} else {
		fmt.Fprintln(w, "Daemon\tnot running; commands work without it, and clearwatch run watches and opens its ports")
	}
	if s.Restored != nil {
		fmt.Fprintf(w, "Restored\tat %s, so every request is review; once blocks are caught up, run clearwatch proceed\n",
			s.Restored.At.Format(time.RFC3339))
	}
	if s.Console != "" {
		fmt.Fprintf(w, "Console\t%s (signs in once)\n", s.Console)
	}
	fmt.Fprintf(w, "Verdicts\t%d\nAlerts\t%d\n", s.Verdicts, s.Alerts)
	for _, chain := range s.Chains {
		state := "not used yet"
		if chain.Error != "" {
			state = paint(w, "failing") + ": " + chain.Error
		} else if chain.State == "ok" {
			state = fmt.Sprintf("%s, last read at block %d", paint(w, "ok"), chain.Block)
		}
		fmt.Fprintf(w, "Chain\t%s (%d): %s\n", chain.Name, chain.ChainID, state)
		for _, watcher := range s.Watchers {
			if watcher.ChainID == chain.ChainID {
				fmt.Fprintf(w, "  %s\t%s: %s\n", watcher.Name, paint(w, watcher.State), watcher.Detail)
			}
		}
	}
	for _, wallet := range s.Wallets {
		fmt.Fprintf(w, "Wallet\t%s\n", verdict.Named(wallet.Name, wallet.Address))
	}
	printWatched(w, s.Watched)
	printTargets(w, s.Notify)
	printCatalog(w, s.Metadata)
	printReverification(w, s.Reverify)
}
