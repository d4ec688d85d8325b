package cli

import (
	"fmt"
	"io"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// decoded is a request in words. Unlike a verdict it is not judged, signed or kept.
type decoded struct {
	ChainID uint64          `json:"chainId"`
	Wallet  *common.Address `json:"wallet"`
	verdict.Request
	Digest      common.Hash          `json:"digest"`
	SafeTxHash  *common.Hash         `json:"safeTxHash,omitempty"`
	Summary     string               `json:"summary"`
	Calls       []verdict.Call       `json:"calls"`
	Descriptors []verdict.Descriptor `json:"descriptors"`
	Assumed     string               `json:"assumed,omitempty"` // what only the chain could confirm about the digest
}

func (a *app) decodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decode [REQUEST | FILE]",
		Short: "Put a request into words, and show the hash that gets signed, offline",
		Long: `Put a request into words, and show the hash that gets signed. It takes what
check takes, asks no chain and judges nothing.`,
		Example: "  clearwatch decode safe-transaction.json",
		Args:    cobra.MaximumNArgs(1),
	}
	a.jsonFlag(cmd)
	flags := addRequestFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := flags.read(cmd, args)
		if err != nil {
			return err
		}
		result, err := a.decode(cmd, input)
		if err != nil {
			return err
		}
		return showValue(a, cmd, result, printDecoded)
	}
	return cmd
}

// decode reads a request by the home's descriptors, or by that of --metadata alone.
func (a *app) decode(cmd *cobra.Command, input []byte) (decoded, error) {
	descriptors, cfg, err := a.openCatalog(cmd)
	if path := cmd.Flag("metadata"); err == nil && path.Changed {
		descriptors, err = catalog.OfFile(path.Value.String())
	}
	if err != nil {
		return decoded{}, err
	}
	parsed, err := request.Parse(input, request.Context{Chains: cfg.Chains, Policy: cfg.Policy})
	if err != nil {
		return decoded{}, err
	}
	j, current := &job.Job{Request: parsed}, new(policy.Current)
	current.Store(cfg.Policy)
	if op := parsed.Subject.UserOperation; op != nil {
		j.Versions.EntryPoint = userop.VersionAt(cfg.Chains.ByID(parsed.Subject.ChainID), op.EntryPoint)
	}
	if err := (decode.Stage{Chains: chain.NewClients(cfg.Chains), Policy: current, Catalog: descriptors}).Run(cmd.Context(), j); err != nil {
		return decoded{}, err
	}
	return decodedOf(j)
}

func decodedOf(j *job.Job) (d decoded, err error) {
	s := j.Subject
	d = decoded{ChainID: s.ChainID, Wallet: request.Wallet(s), Request: j.Request, Summary: j.Summary, Calls: j.Calls, Descriptors: j.Descriptors}
	d.Digest, err = request.Digest(s, j.Versions)
	switch {
	case s.Kind == verdict.SafeExecution:
		d.SafeTxHash, d.Assumed = new(d.Digest), "the Safe is version 1.3.0 or later"
	case s.Kind == verdict.UserOp && j.Versions.EntryPoint == "":
		d.Assumed = "the EntryPoint is version 0.8"
	}
	return d, err
}

func printDecoded(w io.Writer, d decoded) {
	fmt.Fprintf(w, "%s\n\n", d.Summary)
	printCalls(w, d.Calls, "")
	fmt.Fprintf(w, "Chain\t%d\n", d.ChainID)
	if other := d.Subject.SignsForChain; other != nil {
		fmt.Fprintf(w, "Warning\twhat gets signed names chain %d\n", *other)
	}
	printHashes(w, d.Request, d.Digest)
	if d.Assumed != "" {
		fmt.Fprintf(w, "Assumed\t%s\n", d.Assumed)
	}
	if tx := d.Subject.SafeTx; tx != nil && tx.StatedHash != nil && *tx.StatedHash != d.Digest {
		fmt.Fprintf(w, "Warning\tthe request gives another hash, %s\n", tx.StatedHash)
	}
}

func printHashes(w io.Writer, r verdict.Request, digest common.Hash) {
	if kind := r.Subject.Kind; kind != verdict.Transaction && kind != verdict.Batch {
		fmt.Fprintf(w, "Hash to sign\t%s\n", digest)
		return
	}
	if r.SigningHash != nil {
		fmt.Fprintf(w, "Hash to sign\t%s\n", r.SigningHash)
	}
	fmt.Fprintf(w, "Digest\t%s\n", digest)
}
