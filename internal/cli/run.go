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
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon: the watchers, the console, and the HTTP, MCP and NATS ports",
		Args:  cobra.NoArgs,
		Example: "  clearwatch run\n" +
			"  clearwatch run --home /var/lib/clearwatch --config /etc/clearwatch.yaml\n" +
			"  clearwatch run --roles verify,decode,simulate",
		RunE: a.run,
	}
	addRolesFlag(cmd)
	return cmd
}

func addRolesFlag(cmd *cobra.Command) {
	cmd.Flags().String("roles", strings.Join(job.Stages, ","),
		"the stages to run, on a NATS cluster; without sign, it is a worker for a daemon elsewhere")
}

func rolesOf(cmd *cobra.Command, cfg *config.Config) (daemon.Roles, error) {
	roles, err := daemon.ParseRoles(cmd.Flag("roles").Value.String(), cfg)
	if err != nil {
		return nil, fmt.Errorf("--roles: %w", err)
	}
	return roles, nil
}

func (a *app) run(cmd *cobra.Command, _ []string) error {
	homeDir, err := a.openHome()
	if err != nil {
		return err
	}
	go daemon.PaceCollector(cmd.Context())
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	cfg, err := config.Load(cmp.Or(a.givenConfig(), homeDir.ConfigPath()))
	if err != nil {
		return err
	}
	roles, err := rolesOf(cmd, cfg)
	if err != nil {
		return err
	}
	if !roles.Has(job.Sign) {
		worker, err := daemon.StartWorker(cmd.Context(), homeDir, cfg, roles, logger(cmd, slog.LevelInfo))
		if err != nil {
			return err
		}
		<-cmd.Context().Done()
		return worker.Stop()
	}
	log := logger(cmd, slog.LevelInfo)
	isInteractive := isTerminal(cmd.ErrOrStderr())
	if isInteractive {
		// The default logger's lines read as sentences, which suits a person.
		log = slog.Default()
		// The greeting says what the start would log.
		slog.SetLogLoggerLevel(slog.LevelWarn)
	}
	running, err := daemon.StartWith(cmd.Context(), homeDir, cfg, daemon.Options{Roles: roles, Log: log})
	if err != nil {
		return err
	}
	// A sign-in link makes its reader the operator, and even a terminal may be logged. So none is written here.
	if isInteractive {
		greet(cmd.ErrOrStderr(), running, cfg)
		slog.SetLogLoggerLevel(slog.LevelInfo)
	} else {
		log.Info("clearwatch status prints a link that signs in to the console")
	}
	progress := backfills{}
	tick := time.Tick(2 * time.Second)
	for {
		select {
		case <-cmd.Context().Done():
			log.Info("stopping")
			return running.Stop()
		case <-running.StoreLost():
			return running.StoreError()
		case <-reload:
			if _, err := running.Settings().Reload(); err != nil {
				log.Error("the policy was not reloaded, and the old one stays in force", "err", err)
			}
		case now := <-tick:
			progress.logProgress(log, cfg.Chains, running.Watchers(), now)
		}
	}
}

func greet(terminal io.Writer, running *daemon.Daemon, cfg *config.Config) {
	w := newTableWriter(terminal)
	defer w.Flush()
	fmt.Fprintf(w, "clearwatch %s is running at %s. Ctrl-C stops it.\n\n", daemon.Version, running.URL)
	fmt.Fprintf(w, "  Console\t%s (clearwatch status prints a link that signs in)\n", running.URL)
	fmt.Fprintf(w, "  MCP\t%s/mcp\n  NATS\t%s\n  Identity\t%s\n", running.URL, running.NATSURL, running.DID)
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
	for _, network := range chains {
		if party.On(network.ID) {
			names = append(names, network.Name)
		}
	}
	return strings.Join(names, ", ")
}
