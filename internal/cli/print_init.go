package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

func printWritten(w io.Writer, path string, cfg *config.Config) {
	fmt.Fprintf(w, "Wrote %s, which only you can read.\n\n", path)
	for _, party := range cfg.Policy.Wallets {
		fmt.Fprintf(w, "  Guarding\t%s on %s\n", verdict.Named(party.Name, party.Address), chainsOf(party, cfg.Chains))
	}
	for _, party := range cfg.Policy.Wallets {
		limit, _ := cfg.Policy.DollarLimitOn(party.Address)
		fmt.Fprintf(w, "  Limit\t$%s of loss a day for %s, over all priced assets and chains\n", limit.PerDay, party.Name)
	}
	for _, limit := range cfg.Policy.Limits {
		network := cfg.Chains.ByID(limit.ChainID)
		symbol := network.Coin
		if limit.Asset != verdict.Native {
			address := common.Address(limit.Asset)
			symbol = cmp.Or(network.Contracts[address].Symbol, address.Hex())
		}
		wallet, _ := cfg.Policy.Wallet(limit.ChainID, limit.Wallet)
		fmt.Fprintf(w, "  Limit\t%s %s a day on %s, for %s\n", limit.PerDay, symbol, network.Name, wallet.Name)
	}
	fmt.Fprintln(w, "  Otherwise\ta quarter of an unpriced asset's balance a day; past a limit, a request waits for you")
}

func printMCPClientConfig(w io.Writer, wallet policy.Party, chains chain.Networks, location, variables []string) {
	program, err := os.Executable()
	if err != nil {
		program = "clearwatch"
	}
	args := append([]string{"mcp", "--wallet", wallet.Address.Hex()}, location...)
	if len(wallet.Chains) == 1 {
		args = append(args, "--chain", chains.ByID(wallet.Chains[0]).Name)
	}
	programJSON, _ := json.Marshal(program)
	argsJSON, _ := json.Marshal(args)
	fmt.Fprintf(w, "\nGive this to the MCP client of the agent that uses %s:\n\n"+
		"  {\"mcpServers\": {\"clearwatch\": {\"command\": %s, \"args\": %s}}}\n", wallet.Address, programJSON, argsJSON)
	if len(variables) > 0 {
		fmt.Fprintf(w, "\nThe client may not see your shell's variables: add %s to its \"env\".\n", strings.Join(variables, " and "))
	}
}

func printNextSteps(w io.Writer, location []string) {
	printStep := func(command, purpose string) {
		fmt.Fprintf(w, "  %s\t# %s\n", shellLine(append([]string{"clearwatch", command}, location...)), purpose)
	}
	fmt.Fprint(w, "\nNext:\n\n")
	printStep("doctor", "tries each endpoint, and says what to fix")
	printStep("run", "watches the chain, and serves the console")
	fmt.Fprintln(w, "\nAn agent that has its key can sign without asking. To bind it, give the key to\n"+
		"clearwatch-signer instead: see docs/start/signer.md.")
	fmt.Fprintln(w, "\nAn agent with a shell could read the operator's token as this user, and approve its own\n"+
		"requests. For such an agent, run the daemon as another user: see docs/start/setup.md.")
}
