// Package cli is the clearwatch command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
)

// exit is an outcome that the command has already reported.
type exit int

const (
	exitFailed   exit = 1 // a reject, or a proof or descriptor that does not hold
	exitUnusable exit = 2 // bad input or set-up
	exitReview   exit = 3
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	cmd, err := newRoot().ExecuteContextC(ctx)
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "clearwatch:", inTermsOfFlags(cmd, err))
		return int(exitUnusable)
	}
	return 0
}

// app holds the flags that commands share.
type app struct {
	home, config string
	url, token   string
	json         bool
}

func newRoot() *cobra.Command {
	a := new(app)
	cobra.EnableCommandSorting = false // they are listed in the order of use
	root := &cobra.Command{
		Use:     "clearwatch",
		Short:   "Say what a wallet request will do, whether that is acceptable, and sign the answer",
		Version: daemon.Version, SilenceUsage: true, SilenceErrors: true,
		Example: "  clearwatch init\n  clearwatch doctor\n  clearwatch run",
	}
	root.PersistentFlags().StringVar(&a.home, "home", "", "folder of the store, key and tokens ($CLEARWATCH_HOME, else ~/.clearwatch)")
	root.PersistentFlags().StringVar(&a.config, "config", "", "config file ($CLEARWATCH_CONFIG, else clearwatch.yaml in the home)")
	group(root, "Set up and run", a.initCommand(), a.doctorCommand(), a.runCommand(), a.statusCommand())
	group(root, "Back up and recover", a.backupCommand(), a.restoreCommand(), a.proceedCommand(), a.resetCommand())
	group(root, "Judge requests", a.checkCommand(), a.decodeCommand(), a.mcpCommand())
	group(root, "Look and decide", a.verdictsCommand(), a.alertsCommand(), a.approveCommand(), a.denyCommand(), a.revokeCommand(), a.delegationsCommand())
	group(root, "Evidence and descriptors", a.verifyCommand(), a.auditCommand(), a.metadataCommand())
	root.AddCommand(a.versionCommand())
	a.addCompletions(root)
	addCompletionCommand(root)
	addUsageToArgErrors(root)
	return root
}

// addUsageToArgErrors names the arguments, which cobra only counts.
func addUsageToArgErrors(cmd *cobra.Command) {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w; usage: %s", err, cmd.UseLine())
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		addUsageToArgErrors(sub)
	}
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// renamed has the flag for each JSON member that is called otherwise.
var renamed = map[string]string{"chainId": "chain", "rawTx": "tx", "txHash": "tx-hash"}

// inTermsOfFlags makes an error that starts with a JSON member name the flag that
// gave it, or could have. It goes by the text, as the error may come from a daemon.
func inTermsOfFlags(cmd *cobra.Command, err error) string {
	member, cause, _ := strings.Cut(err.Error(), ": ")
	flag := cmd.Flags().Lookup(cmp.Or(renamed[member], member))
	switch {
	case flag == nil || !flag.Changed && !strings.HasPrefix(cause, "it is missing"):
		return err.Error()
	case !flag.Changed && cmd.Flags().Lookup("payload") != nil: // the request could have it too
		return fmt.Sprintf("%s (or --%s): %s", member, flag.Name, cause)
	default:
		return fmt.Sprintf("--%s: %s", flag.Name, cause)
	}
}

func (a *app) jsonFlag(cmd *cobra.Command) { cmd.Flags().BoolVar(&a.json, "json", false, "print JSON") }

// withGuard makes a command that works through a guard: the one at --url, or
// else that of the home, where it acts in the given role.
func (a *app) withGuard(cmd *cobra.Command, role home.Role, run func(*cobra.Command, *api.Client, []string) error) *cobra.Command {
	cmd.Flags().StringVar(&a.url, "url", "", "use the daemon at this URL, and no home ($CLEARWATCH_URL)")
	cmd.Flags().StringVar(&a.token, "token", "", "the token for --url ($CLEARWATCH_TOKEN, which other users cannot see)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if url := cmp.Or(a.url, os.Getenv("CLEARWATCH_URL")); url != "" {
			token := strings.TrimSpace(cmp.Or(a.token, os.Getenv("CLEARWATCH_TOKEN")))
			if token == "" {
				return fmt.Errorf("--url needs a token: put the content of the daemon's %s.token in CLEARWATCH_TOKEN", role)
			}
			return run(cmd, &api.Client{URL: url, Token: token}, args)
		}
		h, err := a.openHome()
		if err != nil {
			return err
		}
		guest := &daemon.Guest{
			Home: h, Role: role, Log: logger(cmd, slog.LevelWarn),
			Config: func() (*config.Config, error) { return a.loadConfig(h) },
		}
		if given := a.givenConfig(); given != "" {
			if guest.ConfigPath, err = filepath.Abs(given); err != nil {
				return err
			}
		}
		err = run(cmd, guest.Client(), args)
		return cmp.Or(err, guest.Close())
	}
	return cmd
}

func (a *app) openHome() (home.Home, error) {
	return home.Open(cmp.Or(a.home, os.Getenv("CLEARWATCH_HOME")))
}

func (a *app) givenConfig() string { return cmp.Or(a.config, os.Getenv("CLEARWATCH_CONFIG")) }

// loadConfig is for every command but run. Unless told otherwise, they keep to the daemon's config.
func (a *app) loadConfig(h home.Home) (*config.Config, error) {
	remembered, err := h.RememberedConfig()
	if err != nil {
		return nil, err
	}
	return config.Load(cmp.Or(a.givenConfig(), remembered, h.ConfigPath()))
}

func logger(cmd *cobra.Command, level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
}
