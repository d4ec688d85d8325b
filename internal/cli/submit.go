package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/metadata/attest/submit"
)

type submitFlags struct {
	from, sponsor, address common.Address
	chain, blobSignature   string
	blobTx                 common.Hash
	sponsored              bool
}

func (a *app) submitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "submit FILE --from ADDRESS",
		Short: "Prepare a descriptor's submission to the KaiSign registry",
		Long: `Prepare a descriptor's submission to the KaiSign registry, as unsigned transactions
for your own wallet. Send what it prints, and run it again: it finds how far the
submission has come, and prints the next step.

Exit status: 0 prepared or done, 2 refused.`,
		Example: "  clearwatch metadata submit calldata-Vault.json --from 0x… --sponsored",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.submit(cmd, args[0], f) },
	}
	flags := cmd.Flags()
	flags.Var(hexFlag{"address", f.from[:]}, "from", "the wallet that will send the transactions")
	flags.BoolVar(&f.sponsored, "sponsored", false, "have KaiSign's sponsor pay the bond")
	flags.Var(hexFlag{"address", f.sponsor[:]}, "sponsor", "have this sponsor pay the bond")
	flags.StringVar(&f.chain, "chain", "", "the chain of the deployment to submit, if the file has several")
	flags.Var(hexFlag{"address", f.address[:]}, "address", "the address of the deployment to submit, if the file has several")
	flags.Var(hexFlag{"hash", f.blobTx[:]}, "blob-tx", "the transaction in which your own wallet posted the blob")
	flags.StringVar(&f.blobSignature, "blob-signature", "", "print the blob's transaction with this signature, for cast rpc")
	return cmd
}

// hexFlag fills an address or a hash.
type hexFlag struct {
	kind string
	into []byte
}

func (h hexFlag) Type() string { return h.kind }

func (h hexFlag) String() string {
	if len(common.TrimLeftZeroes(h.into)) == 0 {
		return ""
	}
	return hexutil.Encode(h.into)
}

func (h hexFlag) Set(text string) error {
	if hexutil.UnmarshalFixedText(h.kind, []byte(strings.TrimSpace(text)), h.into) != nil {
		return fmt.Errorf("it must be 0x and %d hex digits", 2*len(h.into))
	}
	return nil
}

func (a *app) submit(cmd *cobra.Command, path string, f submitFlags) error {
	if f.from == (common.Address{}) {
		return errors.New("give --from, the address of the wallet that will send the transactions")
	}
	h, err := a.openHome()
	if err != nil {
		return err
	}
	cfg, err := a.loadConfig(h)
	if err != nil {
		return err
	}
	clients := chain.NewClients(cfg.Chains)
	s, err := f.submission(cmd, path, cfg, clients)
	if err != nil {
		return err
	}
	s.Dir = filepath.Join(string(h), "submissions")
	if cmd.Flags().Changed("blob-signature") {
		raw, err := s.SignedBlob(common.FromHex(strings.TrimSpace(f.blobSignature)))
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "[%q]\n", raw.String())
		}
		return err
	}
	client := clients[cfg.Metadata.KaiSign.ChainID]
	head, err := client.Head(cmd.Context())
	if err == nil && f.blobTx != (common.Hash{}) {
		err = s.NoteBlob(cmd.Context(), client.At(head), f.blobTx)
	}
	if err != nil {
		return err
	}
	plan, err := s.Next(cmd.Context(), client.At(head))
	if err != nil {
		return err
	}
	if plan.Stage == submit.PostBlob {
		plan.Steps[0].Cast = fmt.Sprintf(`%s --blob-signature "$(cast wallet sign --no-hash %s)" | cast rpc --raw eth_sendRawTransaction`, sameCommand(cmd, path), plan.Steps[0].SigningHash)
	}
	return showValue(a, cmd, plan, func(w io.Writer, plan submit.Plan) { printPlan(w, plan, s, client.Network) })
}

func (f submitFlags) submission(cmd *cobra.Command, path string, cfg *config.Config, clients chain.Clients) (s submit.Submission, _ error) {
	root, name, err := metadata.Locate(path)
	if err != nil {
		return s, err
	}
	descriptor, err := metadata.Load(os.DirFS(root), name)
	if err != nil {
		return s, fmt.Errorf("%s; see clearwatch metadata lint", cleanLine(err.Error()))
	}
	if len(descriptor.Includes) > 0 {
		return s, errors.New("the descriptor includes another file, which voters would not see and the attestation would not cover: merge the two")
	}
	s = submit.Submission{MetadataHash: descriptor.Hashes.Canonical, From: f.from, Sponsor: f.sponsor}
	if f.sponsored {
		s.Sponsor = cmp.Or(f.sponsor, submit.DefaultSponsor)
	}
	if s.Text, err = os.ReadFile(path); err != nil { //nolint:gosec // the user names the file
		return s, err
	}
	settings := cfg.Metadata.KaiSign
	if settings.ChainID == 0 {
		return s, errors.New("there is no registry to submit to: add sepolia to the config's chains, or set metadata.kaisign")
	}
	var seed *kaisign.Seed
	if settings.Seed != "" {
		if seed, err = kaisign.LoadSeed(settings.Seed); err != nil {
			return s, err
		}
	}
	s.Registry = kaisign.New(settings.Address, seed)
	s.Target, err = f.target(cmd, descriptor, cfg, clients)
	return s, err
}

// target picks one of the descriptor's deployments, and reads its code.
func (f submitFlags) target(cmd *cobra.Command, descriptor *metadata.Descriptor, cfg *config.Config, clients chain.Clients) (t kaisign.Target, _ error) {
	network := cfg.Chains.Find(f.chain)
	if f.chain != "" && network == nil {
		return t, fmt.Errorf("--chain is not among the config's chains, which are %s", cfg.Chains)
	}
	chosen := slices.DeleteFunc(slices.Clone(descriptor.Deployments), func(d metadata.Deployment) bool {
		return f.chain != "" && d.ChainID != network.ID || f.address != common.Address{} && d.Address != f.address
	})
	switch {
	case len(descriptor.Deployments) == 0:
		return t, errors.New("the descriptor lists no deployment, and a submission is for one contract on one chain")
	case len(chosen) == 0:
		return t, errors.New("the descriptor does not bind that contract: none of its deployments fits --chain and --address")
	case slices.ContainsFunc(chosen, func(d metadata.Deployment) bool { return d != chosen[0] }):
		return t, fmt.Errorf("the descriptor has %d deployments, and a submission is for one: choose it with --chain and --address", len(chosen))
	}
	t = kaisign.Target{ChainID: chosen[0].ChainID, Address: chosen[0].Address}
	client := clients[t.ChainID]
	if client == nil {
		return t, fmt.Errorf("the contract is on chain %d: add that to the config's chains", t.ChainID)
	}
	head, err := client.Head(cmd.Context())
	if err != nil {
		return t, err
	}
	account, err := client.At(head).Account(cmd.Context(), t.Address)
	if err == nil && len(account.Code) == 0 {
		return t, fmt.Errorf("%s has no contract at %s: check the descriptor's deployments", client.Network.Name, t.Address)
	}
	t.CodeHash = account.CodeHash
	return t, err
}

// sameCommand returns a shell line that names the same submission.
func sameCommand(cmd *cobra.Command, path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	words := []string{os.Args[0], "metadata", "submit", path}
	for _, name := range []string{"home", "config", "from", "sponsored", "sponsor", "chain", "address"} {
		if flag := cmd.Flag(name); flag.Changed {
			words = append(words, "--"+name+"="+flag.Value.String())
		}
	}
	return shellLine(words)
}

func shellLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./-][\w./=-]*$`)

// printPlan writes all but the commands as comments, so that the whole can be given to a shell.
func printPlan(w io.Writer, plan submit.Plan, s submit.Submission, network *chain.Network) {
	fmt.Fprintf(w, "# Contract\t%s on chain %d\n", s.Target.Address, s.Target.ChainID)
	fmt.Fprintf(w, "# Registry\t%s on chain %d, generation %s\n", plan.Registry, network.ID, plan.Generation)
	for _, row := range []struct {
		name string
		hash common.Hash
	}{{"Descriptor", plan.MetadataHash}, {"Blob", plan.BlobHash}, {"Uid", plan.UID}, {"Question", plan.QuestionID}} {
		if row.hash != (common.Hash{}) {
			fmt.Fprintf(w, "# %s\t%s\n", row.name, row.hash)
		}
	}
	fmt.Fprintf(w, "\n# %s\n", plan.Note)
	for _, step := range plan.Steps {
		fmt.Fprintf(w, "\n# %s\n%s\n", step.What, step.Cast)
	}
	switch {
	case len(plan.Steps) > 0:
		fmt.Fprint(w, "\n# cast takes the node from ETH_RPC_URL, and the key from ETH_KEYSTORE or ETH_KEYSTORE_ACCOUNT.\n# Once that is mined, run this command again.\n")
	case plan.Stage == submit.Wait:
		fmt.Fprintln(w, "# Run this command again later.")
	}
}
