package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust ADDRESS",
		Short: "Trust a payee or a contract, in the config and at once",
		Args:  cobra.ExactArgs(1),
		Long: `Add an address to trusted in the config, and put that in force.

A trusted address may be paid within the budget, may be called with no
description, and may be given any allowance. Trust a contract only if you
would let the agent make any call to it.`,
		Example: "  clearwatch trust 0x… --name supplier --wallet agent\n  clearwatch trust 0x… --remove",
	}
	var trust config.Trust
	cmd.Flags().StringVar(&trust.Name, "name", "", "what verdicts call it")
	cmd.Flags().StringVar(&trust.Wallet, "wallet", "", "the name or address of the one wallet that trusts it (default all)")
	cmd.Flags().StringVar(&trust.Chain, "chain", "", "the one chain on which it is trusted (default all)")
	cmd.Flags().BoolVar(&trust.Remove, "remove", false, "stop trusting it")
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		trust.Address = args[0]
		return post(a, cmd, conn, "/v1/config/trust", trust, printChange)
	})
}

func (a *app) blockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "block ADDRESS",
		Short:   "Reject every request that involves an address, and stop trusting it",
		Args:    cobra.ExactArgs(1),
		Example: "  clearwatch block 0x…\n  clearwatch block 0x… --remove",
	}
	remove := cmd.Flags().Bool("remove", false, "stop blocking it")
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		return post(a, cmd, conn, "/v1/config/block", config.Block{Address: args[0], Remove: *remove}, printChange)
	})
}

func (a *app) limitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "limit WALLET ASSET=AMOUNT",
		Short: "Set a wallet's limit, in the config and at once",
		Args:  cobra.ExactArgs(2),
		Long: `Set one bound of a wallet's limit in the config, and put that in force.

WALLET is a name or an address. ASSET is usd, native, a symbol or an address.
AMOUNT is in dollars or whole tokens.`,
		Example: "  clearwatch limit agent usd=500\n  clearwatch limit treasury USDC=20000 --bound hard_cap",
	}
	bound := cmd.Flags().String("bound", config.Bounds[0], "one of "+strings.Join(config.Bounds, ", "))
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		asset, amount, hasAmount := strings.Cut(args[1], "=")
		if !hasAmount {
			return fmt.Errorf("%s is not ASSET=AMOUNT, such as USDC=200", verdict.Quote(args[1]))
		}
		limit := config.Limit{Wallet: args[0], Asset: asset, Amount: amount, Bound: *bound}
		return post(a, cmd, conn, "/v1/config/limit", limit, printChange)
	})
}

func (a *app) reloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "reload",
		Short:   "Put the config file in force, and name what takes a restart",
		Args:    cobra.NoArgs,
		Example: "  clearwatch reload",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		return post(a, cmd, conn, "/v1/config/reload", struct{}{}, printReload)
	})
}

func printChange(w io.Writer, report settings.Report) {
	if len(report.Changes) == 0 {
		fmt.Fprintln(w, "The config says that already.")
	}
	for _, change := range report.Changes {
		fmt.Fprintln(w, change)
	}
	printReload(w, report)
}

func printReload(w io.Writer, report settings.Report) { fmt.Fprintln(w, report.Words()) }

func printConfigState(w io.Writer, drift *settings.Drift) {
	if drift == nil || drift.Path == "" {
		return
	}
	what, fix := drift.Problem()
	if what == "" {
		fmt.Fprintf(w, "Config\t%s, all in force\n", drift.Path)
		return
	}
	fmt.Fprintf(w, "Config\t%s: %s; %s\n", drift.Path, what, fix)
}
