// Package verify is the first stage. It pins the block that every later stage
// reads, and finds out what the request's parties are.
package verify

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
)

// Stage is the verify stage.
type Stage struct{ Chains chain.Clients }

// Run sets the job's block, and the accounts of its sender and target.
func (s Stage) Run(ctx context.Context, job *pipeline.Job) error {
	client, subject := s.Chains[job.Subject.ChainID], job.Subject
	head, err := client.Head(ctx)
	if err != nil {
		return err
	}
	state := client.At(head)

	reads := chain.Reads{Accounts: []common.Address{subject.To}}
	if len(subject.Data) > 0 {
		reads = chain.IdentityReads(subject.To) // calldata is nearly always for a contract
	}
	parties := []common.Address{subject.To}
	if subject.From != nil {
		parties = append(parties, *subject.From)
		reads.Accounts = append(reads.Accounts, *subject.From, head.Coinbase) // every run touches both
	}
	if _, err := state.Read(ctx, reads); err != nil {
		return err
	}
	for _, address := range parties {
		account, err := state.Identify(ctx, address)
		if err != nil {
			return err
		}
		job.Meet(account)
	}
	job.Block = head
	return nil
}
