package cli

import (
	"fmt"
	"io"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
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
	a.addJSONFlag(cmd)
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

// decode reads a request by the home's descriptors, or only by the one that --metadata names.
func (a *app) decode(cmd *cobra.Command, input []byte) (decoded, error) {
	descriptors, cfg, err := a.openCatalog(cmd)
	if err != nil {
		return decoded{}, err
	}
	if path := cmd.Flag("metadata"); path.Changed {
		descriptors, err = catalog.OfFile(path.Value.String())
		if err != nil {
			return decoded{}, err
		}
	}
	parsed, err := request.Parse(input, request.Context{Chains: cfg.Chains, Policy: cfg.Policy})
	if err != nil {
		return decoded{}, err
	}
	current := new(policy.Current)
	current.Store(cfg.Policy)
	work := &job.Job{Request: parsed}
	if op := parsed.Subject.UserOperation; op != nil {
		work.Versions.EntryPoint = userop.VersionAt(cfg.Chains.ByID(parsed.Subject.ChainID), op.EntryPoint)
	}
	if tx := parsed.Subject.SafeTx; tx != nil && fitsOldSafe(tx, parsed.Subject.ChainID) {
		work.Versions.Safe = lastChainlessSafe
	}
	stage := decode.Stage{Chains: chain.NewClients(cfg.Chains), Policy: current, Catalog: descriptors}
	if err := stage.Run(cmd.Context(), work); err != nil {
		return decoded{}, err
	}
	return decodedOf(work)
}

// lastChainlessSafe is the last version of Safe whose hashes name no chain.
const lastChainlessSafe safe.Version = "1.2.0"

func fitsOldSafe(tx *verdict.SafeTx, chainID uint64) bool {
	return tx.StatedHash != nil && *tx.StatedHash == safe.Hash(tx, chainID, lastChainlessSafe)
}

func decodedOf(work *job.Job) (decoded, error) {
	subject := work.Subject
	digest, err := request.Digest(subject, work.Versions)
	if err != nil {
		return decoded{}, err
	}
	result := decoded{
		ChainID:     subject.ChainID,
		Wallet:      request.Wallet(subject),
		Request:     work.Request,
		Digest:      digest,
		Summary:     work.Summary,
		Calls:       work.Calls,
		Descriptors: work.Descriptors,
	}
	switch {
	case work.Versions.Safe == lastChainlessSafe:
		result.SafeTxHash = &digest
		result.Assumed = "the Safe is version 1.2.0 or earlier, since the given hash fits a Safe up to 1.2.0; such a hash names no chain"
	case subject.Kind == verdict.SafeExecution:
		result.SafeTxHash = &digest
		result.Assumed = "the Safe is version 1.3.0 or later"
	case subject.Kind == verdict.UserOp && work.Versions.EntryPoint == "":
		result.Assumed = "the EntryPoint is version 0.8"
	}
	return result, nil
}

func printDecoded(w io.Writer, result decoded) {
	fmt.Fprintf(w, "%s\n\n", result.Summary)
	printCalls(w, result.Calls, "")
	fmt.Fprintf(w, "Chain\t%d\n", result.ChainID)
	if other := result.Subject.SignsForChain; other != nil {
		fmt.Fprintf(w, "Warning\twhat gets signed names chain %d\n", *other)
	}
	printHashes(w, result.Request, result.Digest)
	if result.Assumed != "" {
		fmt.Fprintf(w, "Assumed\t%s\n", result.Assumed)
	}
	for _, remark := range result.Remarks {
		fmt.Fprintf(w, "Note\t%s\n", remark)
	}
	if tx := result.Subject.SafeTx; tx != nil && tx.StatedHash != nil && *tx.StatedHash != result.Digest {
		fmt.Fprintf(w, "Warning\tthe request gives another hash, %s\n", tx.StatedHash)
	}
}

func printHashes(w io.Writer, described verdict.Request, digest common.Hash) {
	if kind := described.Subject.Kind; kind != verdict.Transaction && kind != verdict.Batch {
		fmt.Fprintf(w, "Hash to sign\t%s\n", digest)
		return
	}
	if described.SigningHash != nil {
		fmt.Fprintf(w, "Hash to sign\t%s\n", described.SigningHash)
	}
	fmt.Fprintf(w, "Digest\t%s\n", digest)
}
