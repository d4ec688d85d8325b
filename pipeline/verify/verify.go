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
	// Warm fills the block's cache for the later stages. It is nil where they run in another process.
	Warm func(context.Context, *chain.State, *job.Job)
}

// Run sets the job's block, the accounts of its wallet and target, and the
// versions on which its hash depends.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	subject := j.Subject
	client := s.Chains[subject.ChainID]
	if subject.Kind == verdict.UserOp {
		j.Versions.EntryPoint = userop.VersionAt(client.Network, subject.UserOperation.EntryPoint)
	}
	state, err := pinState(ctx, client, j)
	if err != nil {
		return err
	}
	parties := partiesOf(subject)
	if err := s.fetch(ctx, state, j, parties); err != nil {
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

// fetch brings the parties into the block's cache in one round trip, while Warm does that for the later stages.
func (s Stage) fetch(ctx context.Context, state *chain.State, j *job.Job, parties []common.Address) (err error) {
	var warming conc.WaitGroup
	defer warming.Wait()
	if s.Warm != nil {
		warming.Go(func() { s.Warm(ctx, state, j) })
	}
	// The block's coinbase is no party, but every run touches it.
	reads := chain.Reads{Accounts: append(slices.Clone(parties), state.Head.Coinbase)}
	// A token's price is read along with its symbol. The coin has no such read, so its price goes here.
	reads.Queries = state.PriceQueries(verdict.Native)
	// Calldata is nearly always for a contract, so what identifies one is read in the same round trip.
	if hasTarget(j.Subject) && len(j.Subject.Data) > 0 {
		_, err = state.ReadIdentity(ctx, *j.Subject.To, reads)
	} else {
		_, err = state.Read(ctx, reads)
	}
	return err
}
