// Package cli is the clearwatch command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
)

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Stop catching signals after the first one, so that a second ends the process at once.
	context.AfterFunc(ctx, stop)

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

func newRoot() *cobra.Command {
	a := new(app)
	// Commands are listed in the order in which they are used.
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "clearwatch",
		Short:         "Say what a wallet request will do, whether that is acceptable, and sign the answer",
		Version:       daemon.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
		Example:       "  clearwatch init\n  clearwatch doctor\n  clearwatch run",
	}
	root.PersistentFlags().StringVar(&a.home, "home", "", "folder of the store, key and tokens ($CLEARWATCH_HOME, else ~/.clearwatch)")
	root.PersistentFlags().StringVar(&a.config, "config", "", "config file ($CLEARWATCH_CONFIG, else clearwatch.yaml in the home)")
	addGroup(root, "Set up and run", a.initCommand(), a.doctorCommand(), a.runCommand(), a.statusCommand(), a.agentsCommand())
	addGroup(root, "Stop everything", a.pauseCommand(), a.resumeCommand())
	addGroup(root, "Back up and recover", a.backupCommand(), a.restoreCommand(), a.proceedCommand(), a.resetCommand())
	addGroup(root, "Judge requests", a.checkCommand(), a.decodeCommand(), a.mcpCommand())
	addGroup(root, "Look and decide",
		a.verdictsCommand(), a.alertsCommand(), a.reviewsCommand(), a.approveCommand(), a.denyCommand(), a.revokeCommand(),
		a.delegationsCommand())
	addGroup(root, "Follow the money", a.budgetsCommand(), a.spendingCommand(), a.allowancesCommand())
	addGroup(root, "Change the policy", a.trustCommand(), a.blockCommand(), a.limitCommand(), a.reloadCommand())
	addGroup(root, "Evidence and descriptors", a.verifyCommand(), a.auditCommand(), a.metadataCommand())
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

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// flagOfMember holds the flag for each JSON member whose flag has another name.
var flagOfMember = map[string]string{"chainId": "chain", "rawTx": "tx", "txHash": "tx-hash"}

// inTermsOfFlags makes an error that starts with a JSON member name the flag that
// gave it, or could have. It goes by the text, as the error may come from a daemon.
func inTermsOfFlags(cmd *cobra.Command, err error) string {
	member, cause, _ := strings.Cut(err.Error(), ": ")
	flag := cmd.Flags().Lookup(cmp.Or(flagOfMember[member], member))
	if flag == nil {
		return err.Error()
	}
	if flag.Changed {
		return fmt.Sprintf("--%s: %s", flag.Name, cause)
	}
	if !strings.HasPrefix(cause, "it is missing") {
		return err.Error()
	}
	// Where a command takes a request as JSON, the missing value could be given there too.
	if cmd.Flags().Lookup("payload") != nil {
		return fmt.Sprintf("%s (or --%s): %s", member, flag.Name, cause)
	}
	return fmt.Sprintf("--%s: %s", flag.Name, cause)
}
