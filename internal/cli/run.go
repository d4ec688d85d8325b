package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run", Short: "Run the daemon: the watchers, the console, and the HTTP, MCP and NATS ports", Args: cobra.NoArgs,
		Example: "  clearwatch run\n  clearwatch run --home /var/lib/clearwatch --config /etc/clearwatch.yaml\n  clearwatch run --roles verify,decode,simulate",
		RunE:    a.run,
	}
	rolesFlag(cmd)
	return cmd
}

func rolesFlag(cmd *cobra.Command) {
	cmd.Flags().String("roles", strings.Join(job.Stages, ","), "the stages to run, on a NATS cluster; without sign, it is a worker for a daemon elsewhere")
}

func rolesOf(cmd *cobra.Command, cfg *config.Config) (daemon.Roles, error) {
	roles, err := daemon.ParseRoles(cmd.Flag("roles").Value.String(), cfg)
	if err != nil {
		return nil, fmt.Errorf("--roles: %w", err)
	}
	return roles, nil
}

func (a *app) run(cmd *cobra.Command, _ []string) error {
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
	roles, err := rolesOf(cmd, cfg)
	if err != nil {
		return err
	}
	if !roles.Has(job.Sign) {
		worker, err := daemon.StartWorker(cmd.Context(), h, cfg, roles, logger(cmd, slog.LevelInfo))
		if err != nil {
			return err
		}
		<-cmd.Context().Done()
		return worker.Stop()
	}
	log, attended := logger(cmd, slog.LevelInfo), isTerminal(cmd.ErrOrStderr())
	if attended {
		log = slog.Default()                   // whose lines read as sentences
		slog.SetLogLoggerLevel(slog.LevelWarn) // the greeting says what the start would
	}
	d, err := daemon.StartWith(cmd.Context(), h, cfg, daemon.Options{Roles: roles, Log: log})
	if err != nil {
		return err
	}
	// A sign-in link makes its reader the operator, and even a terminal may be logged. So none is written here.
	if attended {
		greet(cmd.ErrOrStderr(), d, cfg)
		slog.SetLogLoggerLevel(slog.LevelInfo)
	} else {
		log.Info("clearwatch status prints a link that signs in to the console")
	}
	progress, tick := backfills{}, time.Tick(2*time.Second)
	for {
		select {
		case <-cmd.Context().Done():
			log.Info("stopping")
			return d.Stop()
		case <-d.StoreLost():
			return d.StoreLoss()
		case <-reload:
			if err := d.Reload(load); err != nil {
				log.Error("the policy was not reloaded, and the old one stays in force", "err", err)
			}
		case now := <-tick:
			progress.tell(log, cfg.Chains, d.Watchers(), now)
		}
	}
}

func greet(terminal io.Writer, d *daemon.Daemon, cfg *config.Config) {
	w := newSheet(terminal)
	defer w.Flush()
	fmt.Fprintf(w, "clearwatch %s is running at %s. Ctrl-C stops it.\n\n", daemon.Version, d.URL)
	fmt.Fprintf(w, "  Console\t%s (clearwatch status prints a link that signs in)\n", d.URL)
	fmt.Fprintf(w, "  MCP\t%s/mcp\n  NATS\t%s\n  Identity\t%s\n", d.URL, d.NATSURL, d.DID)
	for _, party := range cfg.Policy.Wallets {
		fmt.Fprintf(w, "  Watching\t%s on %s\n", verdict.Named(party.Name, party.Address), chainsOf(party, cfg.Chains))
	}
	if len(cfg.Policy.Wallets) == 0 {
		fmt.Fprintln(w, "  Watching\tnothing yet; clearwatch init names a wallet")
	}
	fmt.Fprintln(w)
}

func chainsOf(party policy.Party, chains chain.Networks) string {
	var names []string
	for _, n := range chains {
		if party.On(n.ID) {
			names = append(names, n.Name)
		}
	}
	return strings.Join(names, ", ")
}

// backfills holds, for each chain whose block watcher is catching up, the most
// that it was behind and when that was last logged.
type backfills map[uint64]backfill

type backfill struct {
	most   uint64
	toldAt time.Time
}

func (b backfills) tell(log *slog.Logger, chains chain.Networks, statuses []watchers.Status, now time.Time) {
	const worthTelling, pause = 100, 10 * time.Second // a fast chain is often a few blocks ahead
	for _, s := range statuses {
		was, underWay := b[s.ChainID]
		if s.Name != watchers.Blocks || s.State != watchers.Watching || !underWay && s.Behind < worthTelling {
			continue
		}
		name, most := chains.ByID(s.ChainID).Name, max(was.most, s.Behind)
		if s.Behind == 0 {
			delete(b, s.ChainID)
			log.Info("caught up with the chain", "chain", name)
		} else if now.Sub(was.toldAt) >= pause {
			b[s.ChainID] = backfill{most, now}
			log.Info("catching up on missed blocks", "chain", name, "behind", s.Behind, "done", fmt.Sprint(100*(most-s.Behind)/most, "%"))
		}
	}
}
