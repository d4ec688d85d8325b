package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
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
	flags.Var(hexFlag{kind: "address", into: f.from[:]}, "from", "the wallet that will send the transactions")
	flags.BoolVar(&f.sponsored, "sponsored", false, "have KaiSign's sponsor pay the bond")
	flags.Var(hexFlag{kind: "address", into: f.sponsor[:]}, "sponsor", "have this sponsor pay the bond")
	flags.StringVar(&f.chain, "chain", "", "the chain of the deployment to submit, if the file has several")
	flags.Var(hexFlag{kind: "address", into: f.address[:]}, "address",
		"the address of the deployment to submit, if the file has several")
	flags.Var(hexFlag{kind: "hash", into: f.blobTx[:]}, "blob-tx", "the transaction in which your own wallet posted the blob")
	flags.StringVar(&f.blobSignature, "blob-signature", "", "print the blob's transaction with this signature, for cast rpc")
	return cmd
}

func (a *app) submit(cmd *cobra.Command, path string, f submitFlags) error {
	if f.from == (common.Address{}) {
		return errors.New("give --from, the address of the wallet that will send the transactions")
	}
	homeDir, cfg, err := a.openHomeAndConfig()
	if err != nil {
		return err
	}
	clients := chain.NewClients(cfg.Chains)
	submission, err := f.submission(cmd.Context(), path, cfg, clients)
	if err != nil {
		return err
	}
	submission.Dir = filepath.Join(string(homeDir), "submissions")
	if cmd.Flags().Changed("blob-signature") {
		raw, err := submission.SignedBlob(common.FromHex(strings.TrimSpace(f.blobSignature)))
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "[%q]\n", raw.String())
		return err
	}
	client := clients[cfg.Metadata.KaiSign.ChainID]
	head, err := client.Head(cmd.Context())
	if err != nil {
		return err
	}
	if f.blobTx != (common.Hash{}) {
		if err := submission.NoteBlob(cmd.Context(), client.At(head), f.blobTx); err != nil {
			return err
		}
	}
	plan, err := submission.Next(cmd.Context(), client.At(head))
	if err != nil {
		return err
	}
	if plan.Stage == submit.PostBlob {
		const signAndSend = `%s --blob-signature "$(cast wallet sign --no-hash %s)" | cast rpc --raw eth_sendRawTransaction`
		plan.Steps[0].Cast = fmt.Sprintf(signAndSend, sameCommand(cmd, path), plan.Steps[0].SigningHash)
	}
	return showValue(a, cmd, plan, func(w io.Writer, plan submit.Plan) { printPlan(w, plan, submission, client.Network) })
}

func (f submitFlags) submission(ctx context.Context, path string, cfg *config.Config, clients chain.Clients) (submit.Submission, error) {
	root, name, err := metadata.Locate(path)
	if err != nil {
		return submit.Submission{}, err
	}
	descriptor, err := metadata.Load(os.DirFS(root), name)
	if err != nil {
		return submit.Submission{}, fmt.Errorf("%s; see clearwatch metadata lint", cleanLine(err.Error()))
	}
	if len(descriptor.Includes) > 0 {
		return submit.Submission{}, errors.New("the descriptor includes another file, which voters would not see " +
			"and the attestation would not cover: merge the two")
	}
	submission := submit.Submission{MetadataHash: descriptor.Hashes.Canonical, From: f.from, Sponsor: f.sponsor}
	if f.sponsored {
		submission.Sponsor = cmp.Or(f.sponsor, submit.DefaultSponsor)
	}
	submission.Text, err = os.ReadFile(path) //nolint:gosec // the user names the file
	if err != nil {
		return submit.Submission{}, err
	}
	settings := cfg.Metadata.KaiSign
	if settings.ChainID == 0 {
		return submit.Submission{}, errors.New("there is no registry to submit to: " +
			"add sepolia to the config's chains, or set metadata.kaisign")
	}
	var seed *kaisign.Seed
	if settings.Seed != "" {
		seed, err = kaisign.LoadSeed(settings.Seed)
		if err != nil {
			return submit.Submission{}, err
		}
	}
	submission.Registry = kaisign.New(settings.Address, seed)
	deployment, err := f.deployment(descriptor, cfg.Chains)
	if err != nil {
		return submit.Submission{}, err
	}
	submission.Target, err = readTarget(ctx, clients, deployment)
	return submission, err
}

// deployment picks the one deployment of the descriptor that fits --chain and --address.
func (f submitFlags) deployment(descriptor *metadata.Descriptor, chains chain.Networks) (metadata.Deployment, error) {
	var none metadata.Deployment
	network := chains.Find(f.chain)
	if f.chain != "" && network == nil {
		return none, fmt.Errorf("--chain is not among the config's chains, which are %s", chains)
	}
	var matches []metadata.Deployment
	for _, deployment := range descriptor.Deployments {
		fitsChain := f.chain == "" || deployment.ChainID == network.ID
		fitsAddress := f.address == (common.Address{}) || deployment.Address == f.address
		if fitsChain && fitsAddress {
			matches = append(matches, deployment)
		}
	}
	switch {
	case len(descriptor.Deployments) == 0:
		return none, errors.New("the descriptor lists no deployment, and a submission is for one contract on one chain")
	case len(matches) == 0:
		return none, errors.New("the descriptor does not bind that contract: none of its deployments fits --chain and --address")
	case slices.ContainsFunc(matches, func(other metadata.Deployment) bool { return other != matches[0] }):
		return none, fmt.Errorf("the descriptor has %d deployments, and a submission is for one: choose it with --chain and --address",
			len(matches))
	}
	return matches[0], nil
}

// readTarget reads the hash of the code that is deployed now.
func readTarget(ctx context.Context, clients chain.Clients, deployment metadata.Deployment) (kaisign.Target, error) {
	client := clients[deployment.ChainID]
	if client == nil {
		return kaisign.Target{}, fmt.Errorf("the contract is on chain %d: add that to the config's chains", deployment.ChainID)
	}
	head, err := client.Head(ctx)
	if err != nil {
		return kaisign.Target{}, err
	}
	account, err := client.At(head).Account(ctx, deployment.Address)
	if err != nil {
		return kaisign.Target{}, err
	}
	if len(account.Code) == 0 {
		return kaisign.Target{}, fmt.Errorf("%s has no contract at %s: check the descriptor's deployments",
			client.Network.Name, deployment.Address)
	}
	return kaisign.Target{ChainID: deployment.ChainID, Address: deployment.Address, CodeHash: account.CodeHash}, nil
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
