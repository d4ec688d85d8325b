package simulate

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const otherChainTime = 5 * time.Second

// meetParties finds out what each spender, new holder of a power and recipient is.
func (s Stage) meetParties(ctx context.Context, j *job.Job, state *chain.State) error {
	var parties, recipients []common.Address
	for _, account := range j.Simulation.Accounts {
		for _, approval := range account.Approvals {
			parties = append(parties, approval.Spender)
		}
	}
	for _, control := range j.Simulation.Control {
		parties = append(parties, control.Party)
	}
	for _, transfer := range slices.Concat(j.Meaning.Transfers, j.Simulation.Seen.Transfers) {
		if transfer.Amount.Sign() > 0 {
			recipients = append(recipients, transfer.To)
		}
	}
	values, err := state.Read(ctx, chain.Reads{Accounts: slices.Concat(parties, recipients)})
	if err != nil {
		return err
	}
	for address, account := range values.Accounts {
		j.Meet(state.Network.Classify(address, account))
	}
	// An address that has sent a transaction here has a key, and so is no contract anywhere.
	unused := slices.DeleteFunc(recipients, func(address common.Address) bool {
		return values.Accounts[address].Nonce > 0 || len(values.Accounts[address].Code) > 0 || s.Policy.Load().Declares(state.Network.ID, address)
	})
	slices.SortFunc(unused, common.Address.Cmp)
	if j.Mined() != nil {
		return nil // it is too late for that, and would slow a backfill
	}
	j.Elsewhere = s.lookElsewhere(ctx, state.Network.ID, slices.Compact(unused))
	return nil
}

// lookElsewhere asks the other chains whether these addresses are contracts there.
func (s Stage) lookElsewhere(ctx context.Context, here uint64, addresses []common.Address) []job.Elsewhere {
	ctx, cancel := context.WithTimeout(ctx, otherChainTime)
	defer cancel()
	var lookups conc.WaitGroup
	found := make([][]job.Elsewhere, len(s.Others))
	for i, id := range s.Others {
		if id != here && len(addresses) > 0 {
			lookups.Go(func() { found[i] = contractsOn(ctx, s.Chains[id], addresses) })
		}
	}
	lookups.Wait()
	return slices.Concat(found...)
}

func contractsOn(ctx context.Context, client *chain.Client, addresses []common.Address) (found []job.Elsewhere) {
	var values chain.Values
	head, err := client.Head(ctx)
	if err == nil {
		values, err = client.At(head).Read(ctx, chain.Reads{Accounts: addresses})
	}
	for _, address := range addresses {
		news := job.Elsewhere{Address: address, ChainID: client.Network.ID, Chain: client.Network.Name}
		if err != nil {
			news.Failure = err.Error()
		}
		if err != nil || client.Network.Classify(address, values.Accounts[address]).Kind == verdict.Contract {
			found = append(found, news)
		}
	}
	return found
}
