package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/newfile"
)

func (a *app) initCommand() *cobra.Command {
	var settings starter
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first config, from flags or questions",
		Args:  cobra.NoArgs,
		Long: `Write a first config, which only you can read. On a terminal, with no --wallet
or --safe, it asks. It dials nothing.

A URL may be given as '${NAME}', which is read from the environment at each
start, so that its key is in neither the file nor your shell's history.`,
		Example: `  clearwatch init
  clearwatch init --wallet 0x… --chain base --limit usd=200 --limit native=0.1
  clearwatch init --safe 0x… --chain ethereum --rpc '${MY_NODE}'
  clearwatch init --wallet 0x… --chain local=31337 --rpc http://127.0.0.1:8545 --no-attestations --registry off`,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&settings.wallets, "wallet", nil, "the address of an agent's wallet; may be repeated")
	flags.StringSliceVar(&settings.safes, "safe", nil, "the address of a Safe; may be repeated")
	flags.StringSliceVar(&settings.chains, "chain", nil, "the chains that they use, with commas; NAME=ID for one of your own")
	flags.StringArrayVar(&settings.limits, "limit", nil,
		"ASSET=AMOUNT: what each wallet may lose in 24 hours, in dollars for usd and otherwise in whole tokens; may be repeated "+
			"(default usd="+walletDollars+", or usd="+safeDollars+" for a Safe)")
	flags.StringArrayVar(&settings.rpcs, "rpc", nil, "[CHAIN=]URL of a node, in place of the public ones; may be repeated")
	flags.StringArrayVar(&settings.sockets, "ws", nil, "[CHAIN=]URL of a node's WebSocket; may be repeated")
	flags.StringArrayVar(&settings.safeAPIs, "safe-api", nil,
		"[CHAIN=]URL of a Safe Transaction Service, or off for all chains; may be repeated")
	flags.StringVar(&settings.Registry, "registry", "", "the descriptor registry: a folder, an archive, its URL, or off")
	flags.BoolVar(&settings.NoAttestations, "no-attestations", false, "read no attestations, and so do not add sepolia and ethereum")
	flags.StringVar(&settings.Listen, "listen", "", "the host and port of HTTP (default 127.0.0.1:7730)")
	flags.StringVar(&settings.NATSListen, "nats-listen", "", "the host and port of NATS (default 127.0.0.1:4222)")
	force := flags.Bool("force", false, "replace the config if there is one")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runInit(cmd, settings, *force) }
	return cmd
}

func (a *app) runInit(cmd *cobra.Command, settings starter, force bool) error {
	hasAddress := len(settings.wallets) > 0 || len(settings.safes) > 0
	isInteractive := !hasAddress && isTerminal(cmd.InOrStdin())
	hasRequiredFlags := hasAddress && len(settings.chains) > 0
	if !isInteractive && !hasRequiredFlags {
		return errors.New("init needs --wallet or --safe, and --chain, as in: clearwatch init --wallet 0x… --chain base; " +
			"on a terminal, clearwatch init alone asks")
	}
	homeDir, err := a.openHome()
	if err != nil {
		return err
	}
	path, err := filepath.Abs(cmp.Or(a.givenConfig(), homeDir.ConfigPath(), filepath.Join(string(homeDir), "clearwatch.yaml")))
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil && !force {
		return fmt.Errorf("%s exists; edit it, or give --force to replace it", path)
	}
	if isInteractive {
		if err := settings.ask(cmd); err != nil {
			return err
		}
	}
	content, cfg, err := settings.render()
	if err != nil {
		return err
	}
	if err := writePrivate(path, content, force); err != nil {
		return fmt.Errorf("write the config: %w", err)
	}
	w := newTableWriter(cmd.OutOrStdout())
	printWritten(w, path, cfg)
	location := a.locationFlags(homeDir, path)
	for _, wallet := range cfg.Policy.Wallets {
		if !wallet.Safe {
			printMCPClientConfig(w, wallet, cfg.Chains, location, variablesIn(content, cfg))
		}
	}
	printNextSteps(w, location)
	return w.Flush()
}

func writePrivate(path string, content []byte, replace bool) error {
	write := newfile.Write
	if replace {
		write = newfile.Replace
	}
	err := write(path, newfile.WithContent(content))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; create it", filepath.Dir(path))
	}
	return err
}

// locationFlags returns the flags that lead another command to this home and config.
// They are spelt out because an MCP client does not have this shell's variables.
func (a *app) locationFlags(homeDir home.Home, path string) (flags []string) {
	if a.home != "" || os.Getenv("CLEARWATCH_HOME") != "" {
		flags = append(flags, "--home", string(homeDir))
	}
	if remembered, _ := homeDir.RememberedConfig(); cmp.Or(remembered, homeDir.ConfigPath()) != path {
		flags = append(flags, "--config", path)
	}
	return flags
}
