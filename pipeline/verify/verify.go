// Package verify is the first stage. It pins the block that every later stage
// reads, and finds out what the request's parties are.
package verify

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Stage is the verify stage.
type Stage struct {
	Chains chain.Clients
	// Warm fills the block's cache for the later stages. It is nil where they run in another process.
	Warm func(context.Context, *chain.State, *job.Job)
}

// Run sets the job's block, the accounts of its wallet and target, and the
// versions on which its hash depends.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	client, subject := s.Chains[j.Subject.ChainID], j.Subject
	if subject.Kind == verdict.UserOp {
		j.Versions.EntryPoint = userop.VersionAt(client.Network, subject.UserOperation.EntryPoint)
	}
	state, err := pin(ctx, client, j)
	if err != nil {
		return err
	}
	head := state.Head

	var (
		reads   chain.Reads
		parties []common.Address
	)
	hasTarget := subject.Kind == verdict.Transaction && subject.To != nil
	if hasTarget {
		parties = append(parties, *subject.To)
	}
	if wallet := request.Wallet(subject); wallet != nil {
		parties = append(parties, *wallet)
	}
	reads.Accounts = append(parties, head.Coinbase) //nolint:gocritic // every run touches it, but it is no party
	var warming conc.WaitGroup
	if s.Warm != nil {
		warming.Go(func() { s.Warm(ctx, state, j) })
	}
	if hasTarget && len(subject.Data) > 0 { // Calldata is nearly always for a contract.
		_, err = state.ReadIdentity(ctx, *subject.To, reads)
	} else {
		_, err = state.Read(ctx, reads)
	}
	if warming.Wait(); err != nil {
		return err
	}
	for _, address := range parties {
		account, err := state.Identify(ctx, address)
		if err != nil {
			return err
		}
		j.Meet(account)
	}
	j.Block = head

	switch {
	case subject.Kind == verdict.SafeExecution:
		j.Versions.Safe, err = safeVersion(ctx, state, j.Accounts[subject.SafeTx.Safe])
		if j.Sent != nil {
			err = cmp.Or(err, findNonce(ctx, state, j))
		}
	case subject.Kind == verdict.UserOp && j.Versions.EntryPoint == "":
		j.Versions.EntryPoint, err = entryPointVersion(ctx, state, subject.UserOperation)
	}
	return err
}

// safeVersion takes an unofficial Safe's word for it. Such a Safe is not trusted,
// but its transactions still have a hash.
func safeVersion(ctx context.Context, state *chain.State, account verdict.Account) (safe.Version, error) {
	if version, err := safe.OfficialVersion(ctx, state, account); version != "" || err != nil {
		return version, err
	}
	query := chain.NewQuery(account.Address, "VERSION()")
	answers, err := state.Ask(ctx, query)
	if err == nil && answers[query].Text() == "" {
		err = fmt.Errorf("%s: %w", account.Address, safe.ErrNoSafe)
	}
	return safe.Version(answers[query].Text()), err
}

// entryPointVersion finds the version whose hash an unknown EntryPoint gives.
func entryPointVersion(ctx context.Context, state *chain.State, operation *verdict.UserOperation) (chain.Role, error) {
	for _, version := range userop.Versions {
		op := userop.Op{UserOperation: operation, Version: version}
		answers, err := state.Ask(ctx, op.HashQuery())
		if err != nil {
			return "", err
		}
		if common.BytesToHash(answers[op.HashQuery()]) == op.Hash(state.Network.ID) {
			return version, nil
		}
	}
	return "", fmt.Errorf("%s does not answer as EntryPoint 0.6, 0.7 or 0.8", operation.EntryPoint)
}
