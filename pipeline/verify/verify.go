// Package verify is the first stage. It pins the block that every later stage
// reads, and finds out what the request's parties are.
package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Stage is the verify stage.
type Stage struct {
	Chains chain.Clients
	// Warm fills the block's cache for the later stages, along with what this one needs. It is nil where they run in another process.
	Warm func(ctx context.Context, state *chain.State, j *job.Job, hint chain.Hint, needed chain.Reads)
}

// Run sets the job's block, the accounts of its wallet and target, and the
// versions on which its hash depends.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	subject := j.Subject
	client := s.Chains[subject.ChainID]
	if subject.Kind == verdict.UserOp {
		j.Versions.EntryPoint = userop.VersionAt(client.Network, subject.UserOperation.EntryPoint)
	}
	state, hint, err := s.pinWithHint(ctx, client, j)
	if err != nil {
		return err
	}
	parties := partiesOf(subject)
	if err := s.fetch(ctx, state, j, hint, parties); err != nil {
		return err
	}
	for _, address := range parties {
		account, err := state.Identify(ctx, address)
		if err != nil {
			return err
		}
		j.Meet(account)
	}
	j.Block = state.Head

	versionErr := findVersions(ctx, state, j)
	if subject.Kind != verdict.SafeExecution || j.Sent == nil {
		return versionErr
	}
	// The nonce is part of the subject, so it is filled in even if the version is unknown.
	nonceErr := findSafeNonce(ctx, state, j)
	return cmp.Or(versionErr, nonceErr)
}

// pinWithHint gets both in one round trip.
func (s Stage) pinWithHint(ctx context.Context, client *chain.Client, j *job.Job) (*chain.State, chain.Hint, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		hint    chain.Hint
		hinting conc.WaitGroup
	)
	if s.Warm != nil {
		hinting.Go(func() { hint = hintFor(ctx, client, j) })
	}
	state, err := pinState(ctx, client, j)
	if err != nil || j.Overtaken {
		cancel()
	}
	hinting.Wait()
	if err != nil {
		return nil, hint, err
	}
	return state.For(j.CallKind()), hint, nil
}

func hasTarget(subject verdict.Subject) bool {
	return subject.Kind == verdict.Transaction && subject.To != nil
}

// partiesOf returns a subject's target and its wallet, as far as it has them.
func partiesOf(subject verdict.Subject) []common.Address {
	var parties []common.Address
	if hasTarget(subject) {
		parties = append(parties, *subject.To)
	}
	if wallet := request.Wallet(subject); wallet != nil {
		parties = append(parties, *wallet)
	}
	return parties
}

// fetch brings the parties into the block's cache in one round trip, in which Warm does that for the later stages.
func (s Stage) fetch(ctx context.Context, state *chain.State, j *job.Job, hint chain.Hint, parties []common.Address) error {
	// The block's coinbase is no party, but every run touches it.
	reads := chain.Reads{Accounts: append(slices.Clone(parties), state.Head.Coinbase)}
	if wallet := j.Wallet(); wallet != nil {
		reads.Nonces = []common.Address{*wallet}
	}
	// A token's price is read along with its symbol. The coin has no such read, so its price goes here.
	reads.Queries = state.PriceQueries(verdict.Native)
	// Calldata is nearly always for a contract, so what identifies one is read in the same round trip.
	if hasTarget(j.Subject) && len(j.Subject.Data) > 0 {
		reads = reads.And(chain.IdentityReads(*j.Subject.To))
		reads.Queries = append(reads.Queries, state.PriceQueries(verdict.Asset(*j.Subject.To))...)
	}
	if s.Warm != nil {
		s.Warm(ctx, state, j, hint, reads)
	}
	return state.Load(ctx, reads)
}
