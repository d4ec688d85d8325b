package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/draft"
	"github.com/clearwatch/clearwatch/verdict"
)

type draftFlags struct {
	draft.Subject
	chain, from, explorerURL, out string
	abis                          []string
	force                         bool
}

func (a *app) draftCommand() *cobra.Command {
	var f draftFlags
	cmd := &cobra.Command{
		Use:   "draft ADDRESS",
		Short: "Write a first descriptor from a contract's ABI",
		Long: `Write a first descriptor of the contract at ADDRESS, and say what a person still
has to check. The ABI comes from --abi, or else from an explorer, in which case
proxies are followed. Etherscan takes its key from ETHERSCAN_API_KEY.

Exit status: 0 drafted, 2 not.`,
		Example: `  clearwatch metadata draft 0x... --chain base --out calldata-Vault.json
  clearwatch metadata draft 0x... --chain base --abi out/Vault.sol/Vault.json`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.chain, "chain", "", "chain name or id")
	flags.StringArrayVar(&f.abis, "abi", nil, "a file with the ABI, or - for standard input; may be repeated")
	flags.StringVar(&f.from, "from", "sourcify", "the explorer: sourcify or etherscan")
	flags.StringVar(&f.explorerURL, "explorer-url", "", "its API, if not "+draft.SourcifyURL+" or "+draft.EtherscanURL)
	flags.StringVar(&f.Owner, "owner", "", "whose contract it is, as signers know them")
	flags.StringVar(&f.Name, "name", "", "the contract's name, if not the one found with its ABI")
	flags.StringVarP(&f.out, "out", "o", "", "write this file, and not standard output")
	flags.BoolVar(&f.force, "force", false, "replace that file if it exists")
	cmd.MarkFlagsMutuallyExclusive("abi", "from")
	cmd.MarkFlagsMutuallyExclusive("abi", "explorer-url")

	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.runDraft(cmd, args[0], &f) }
	return cmd
}

func (a *app) runDraft(cmd *cobra.Command, address string, f *draftFlags) error {
	var err error
	f.Address, err = request.Address(address)
	if err != nil {
		return fmt.Errorf("ADDRESS: %w", err)
	}
	_, cfg, err := a.openHomeAndConfig()
	if err != nil {
		return err
	}
	f.ChainID, err = draftChain(cfg.Chains, f.chain)
	if err != nil {
		return err
	}
	drafted, err := f.draft(cmd, cfg.Chains.ByID(f.ChainID))
	if err != nil {
		return err
	}
	if f.out != "" {
		err = f.save(drafted)
	} else if !a.json {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", drafted.Descriptor)
		// The rest goes to standard error, so that the descriptor can be piped.
		cmd.SetOut(cmd.ErrOrStderr())
	}
	if err != nil {
		return err
	}
	return showValue(a, cmd, drafted, printDraft)
}

// draftChain also takes a chain that is not configured, since a draft needs no node.
func draftChain(chains chain.Networks, name string) (uint64, error) {
	if name == "" && len(chains) == 1 {
		return chains[0].ID, nil
	}
	for _, networks := range []chain.Networks{chains, chain.Known()} {
		if network := networks.Find(name); network != nil {
			return network.ID, nil
		}
	}
	if id, err := strconv.ParseUint(name, 10, 53); err == nil && id > 0 {
		return id, nil
	}
	return 0, fmt.Errorf("--chain must be a chain's id, or one of %s", chains)
}

func (f *draftFlags) draft(cmd *cobra.Command, network *chain.Network) (*draft.Draft, error) {
	if len(f.abis) == 0 {
		explorer, err := f.explorer(cmd.Flags().Changed("explorer-url"))
		if err != nil {
			return nil, err
		}
		var node *chain.Client
		if network != nil {
			node = chain.NewClient(network)
		}
		return draft.FromExplorer(cmd.Context(), f.Subject, explorer, node)
	}
	contracts := make([]draft.Contract, len(f.abis))
	for i, name := range f.abis {
		text, err := readInput(cmd, []string{name}, draft.MaxInput)
		if err == nil {
			contracts[i], err = draft.ParseABI(text)
		}
		if err != nil {
			return nil, fmt.Errorf("--abi %s: %w", verdict.Quote(name), err)
		}
	}
	return draft.FromABIs(f.Subject, contracts...)
}

// explorer never falls back on a public one when given an empty URL, as from an unset variable.
func (f *draftFlags) explorer(ownURL bool) (draft.Explorer, error) {
	key := strings.TrimSpace(os.Getenv("ETHERSCAN_API_KEY"))
	from := strings.ToLower(f.from)
	switch {
	case from == "sourcify" && ownURL:
		return draft.Sourcify(f.explorerURL), nil
	case from == "sourcify":
		return draft.Sourcify(draft.SourcifyURL), nil
	case from != "etherscan":
		return draft.Explorer{}, errors.New("--from must be sourcify or etherscan; give a file with --abi")
	case ownURL:
		return draft.Etherscan(f.explorerURL, key), nil
	case key == "":
		return draft.Explorer{}, errors.New("--from etherscan needs a key: set ETHERSCAN_API_KEY, or use Sourcify, which needs none")
	}
	return draft.Etherscan(draft.EtherscanURL, key), nil
}

func (f *draftFlags) save(drafted *draft.Draft) error {
	mode := os.O_EXCL
	if f.force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(f.out, os.O_WRONLY|os.O_CREATE|mode, 0o644) //nolint:gosec // a descriptor is made to be published
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; give another --out, or --force to replace it", f.out)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s\n", drafted.Descriptor)
	return errors.Join(err, file.Close())
}

func printDraft(w io.Writer, drafted *draft.Draft) {
	fmt.Fprintf(w, "Drafted %s. Before anyone signs by it:\n", plural(drafted.Functions, "function"))
	for _, check := range drafted.Checks {
		if len(check.Items) == 0 {
			fmt.Fprintf(w, "- %s.\n", check.Message)
			continue
		}
		fmt.Fprintf(w, "- %s:\n", check.Message)
		for _, item := range check.Items {
			fmt.Fprintf(w, "    %s\n", cleanLine(item))
		}
	}
}
