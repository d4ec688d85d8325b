package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) initCommand() *cobra.Command {
	var s starter
	cmd := &cobra.Command{
		Use: "init", Short: "Write a first config, from flags or questions", Args: cobra.NoArgs,
		Long: `Write a first config, which only you can read. On a terminal, with no --wallet
or --safe, it asks. It dials nothing.

A URL may be given as '${NAME}', which is read from the environment at each
start, so that its key is in neither the file nor your shell's history.`,
		Example: `  clearwatch init
  clearwatch init --wallet 0x… --chain base --limit USDC=200 --limit native=0.1
  clearwatch init --safe 0x… --chain ethereum --rpc '${MY_NODE}'
  clearwatch init --wallet 0x… --chain local=31337 --rpc http://127.0.0.1:8545 --no-attestations --registry off`,
	}
	flags := cmd.Flags()
	flags.StringVar(&s.Wallet, "wallet", "", "the address of the agent's wallet")
	flags.StringVar(&s.Safe, "safe", "", "the address of a Safe")
	flags.StringSliceVar(&s.chains, "chain", nil, "the chains that they use, with commas; NAME=ID for one of your own")
	flags.StringArrayVar(&s.limits, "limit", nil, "ASSET=AMOUNT: what may leave the wallet in 24 hours, in whole tokens; may be repeated (default "+defaultCoin+", "+defaultUSDC+")")
	flags.StringArrayVar(&s.rpcs, "rpc", nil, "[CHAIN=]URL of a node, in place of the public ones; may be repeated")
	flags.StringArrayVar(&s.sockets, "ws", nil, "[CHAIN=]URL of a node's WebSocket; may be repeated")
	flags.StringArrayVar(&s.safeAPIs, "safe-api", nil, "[CHAIN=]URL of a Safe Transaction Service, or off for all chains; may be repeated")
	flags.StringVar(&s.Registry, "registry", "", "the descriptor registry: a folder, an archive, its URL, or off")
	flags.BoolVar(&s.NoAttestations, "no-attestations", false, "read no attestations, and so do not add sepolia and ethereum")
	flags.StringVar(&s.Listen, "listen", "", "the host and port of HTTP (default 127.0.0.1:7730)")
	flags.StringVar(&s.NATSListen, "nats-listen", "", "the host and port of NATS (default 127.0.0.1:4222)")
	force := flags.Bool("force", false, "replace the config if there is one")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		asking := s.Wallet == "" && s.Safe == "" && isTerminal(cmd.InOrStdin())
		if !asking && (s.Wallet == "" && s.Safe == "" || len(s.chains) == 0) {
			return errors.New("init needs --wallet or --safe, and --chain, as in: clearwatch init --wallet 0x… --chain base; on a terminal, clearwatch init alone asks")
		}
		h, err := a.openHome()
		if err != nil {
			return err
		}
		path, err := filepath.Abs(cmp.Or(a.givenConfig(), h.ConfigPath(), filepath.Join(string(h), "clearwatch.yaml")))
		if err != nil {
			return err
		}
		if _, err := os.Lstat(path); err == nil && !*force {
			return fmt.Errorf("%s exists; edit it, or give --force to replace it", path)
		}
		if asking {
			if err := s.ask(cmd); err != nil {
				return err
			}
		}
		content, cfg, err := s.render()
		if err != nil {
			return err
		}
		if err := writePrivate(path, content, *force); err != nil {
			return fmt.Errorf("write the config: %w", err)
		}
		w := newSheet(cmd.OutOrStdout())
		printWritten(w, path, cfg)
		printNextSteps(w, cfg, a.placeFlags(h, path), variablesIn(content, cfg))
		return w.Flush()
	}
	return cmd
}

func writePrivate(path string, content []byte, replace bool) error {
	write := newfile.Write
	if replace {
		write = newfile.Replace
	}
	err := write(path, newfile.Holding(content))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; create it", filepath.Dir(path))
	}
	return err
}

// placeFlags returns the flags that lead another command to this home and config.
// An MCP client does not have this shell's variables.
func (a *app) placeFlags(h home.Home, path string) (flags []string) {
	if a.home != "" || os.Getenv("CLEARWATCH_HOME") != "" {
		flags = append(flags, "--home", string(h))
	}
	if remembered, _ := h.RememberedConfig(); cmp.Or(remembered, h.ConfigPath()) != path {
		flags = append(flags, "--config", path)
	}
	return flags
}

func printWritten(w io.Writer, path string, cfg *config.Config) {
	fmt.Fprintf(w, "Wrote %s, which only you can read.\n\n", path)
	for _, party := range cfg.Policy.Wallets {
		fmt.Fprintf(w, "  Guarding\t%s on %s\n", verdict.Named(party.Name, party.Address), chainsOf(party, cfg.Chains))
	}
	for _, limit := range cfg.Policy.Limits {
		network := cfg.Chains.ByID(limit.ChainID)
		symbol := network.Coin
		if address := common.Address(limit.Asset); limit.Asset != verdict.Native {
			symbol = cmp.Or(network.Contracts[address].Symbol, address.Hex())
		}
		fmt.Fprintf(w, "  Limit\t%s %s a day on %s\n", limit.PerDay, symbol, network.Name)
	}
	fmt.Fprintln(w, "  Otherwise\ta quarter of an asset's balance a day; past a limit, a request waits for you")
}

func printNextSteps(w io.Writer, cfg *config.Config, place, variables []string) {
	if wallet := cfg.Policy.Wallets[0]; !wallet.Safe {
		program, err := os.Executable()
		if err != nil {
			program = "clearwatch"
		}
		args := append([]string{"mcp", "--wallet", wallet.Address.Hex()}, place...)
		if len(wallet.Chains) == 1 {
			args = append(args, "--chain", cfg.Chains.ByID(wallet.Chains[0]).Name)
		}
		command, _ := json.Marshal(program)
		list, _ := json.Marshal(args)
		fmt.Fprintf(w, "\nGive this to the agent's MCP client:\n\n  {\"mcpServers\": {\"clearwatch\": {\"command\": %s, \"args\": %s}}}\n", command, list)
		if len(variables) > 0 {
			fmt.Fprintf(w, "\nThe client may not see your shell's variables: add %s to its \"env\".\n", strings.Join(variables, " and "))
		}
	}
	fmt.Fprint(w, "\nNext:\n\n")
	for _, step := range [][2]string{{"doctor", "tries each endpoint, and says what to fix"}, {"run", "watches the chain, and serves the console"}} {
		fmt.Fprintf(w, "  %s\t# %s\n", shellLine(append([]string{"clearwatch", step[0]}, place...)), step[1])
	}
	fmt.Fprintln(w, "\nAn agent with a shell could read the operator's token as this user, and approve its own\nrequests. For such an agent, run the daemon as another user: see docs/start/setup.md.")
}
