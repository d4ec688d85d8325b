package simulate

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// otherChainTimeout bounds the wait for all the other chains together.
const otherChainTimeout = 5 * time.Second

// identifyParties finds out what each spender, new holder of a power and recipient is.
func (s Stage) identifyParties(ctx context.Context, j *job.Job, state *chain.State) error {
	recipients := recipientsOf(j)
	// For a mined transaction it is too late to warn of another chain, and looking would slow a backfill.
	looksElsewhere := j.Mined() == nil && slices.ContainsFunc(s.OtherChains, func(id uint64) bool { return id != state.Network.ID })
	reads := chain.Reads{Accounts: slices.Concat(empoweredBy(j.Simulation), recipients)}
	if looksElsewhere {
		reads.Nonces = possibleKeys(state, j.PolicyUnder(s.Policy.Load()), recipients)
	}
	values, err := state.Read(ctx, reads)
	if err != nil {
		return err
	}
	for address, account := range values.Accounts {
		j.Meet(state.Network.Classify(address, account))
	}
	if !looksElsewhere {
		return nil
	}
	var unused []common.Address
	for _, recipient := range reads.Nonces {
		// An address that has sent a transaction here has a key, and so is no contract anywhere.
		if values.Nonces[recipient] == 0 && len(values.Accounts[recipient].Code) == 0 {
			unused = append(unused, recipient)
		}
	}
	j.Elsewhere = s.lookElsewhere(ctx, state.Network.ID, distinct(unused))
	safes, err := safesSigningNoChain(ctx, j, state)
	if err != nil {
		return err
	}
	j.SafeElsewhere = s.lookElsewhere(ctx, state.Network.ID, safes)
	return nil
}

// possibleKeys leaves out the recipients that are listed for this chain, or are known to have code.
func possibleKeys(state *chain.State, current *policy.Policy, recipients []common.Address) []common.Address {
	return slices.DeleteFunc(slices.Clone(recipients), func(recipient common.Address) bool {
		account, _ := state.CachedAccount(recipient)
		return len(account.Code) > 0 || current.IsListedForChain(state.Network.ID, recipient)
	})
}

// safesSigningNoChain returns the Safes before 1.3.0 whose transaction the request is, or carries.
// To send a transaction that carries one is to publish its owners' signatures.
func safesSigningNoChain(ctx context.Context, j *job.Job, state *chain.State) ([]common.Address, error) {
	var safes []common.Address
	if j.Subject.Kind == verdict.SafeExecution && !j.Versions.Safe.SignsChain() {
		safes = append(safes, j.Subject.SafeTx.Safe)
	}
	for _, carried := range j.Meaning.SignedSafes {
		version, err := safe.OfficialVersion(ctx, state, j.Accounts[carried])
		if err != nil {
			return nil, err
		}
		if version != "" && !version.SignsChain() {
			safes = append(safes, carried)
		}
	}
	return distinct(safes), nil
}

// empoweredBy returns the spenders of a result's approvals, and the parties to its changes of control.
func empoweredBy(result *job.Simulation) []common.Address {
	var parties []common.Address
	for _, account := range result.Accounts {
		for _, approval := range account.Approvals {
			parties = append(parties, approval.Spender)
		}
	}
	for _, control := range result.Control {
		parties = append(parties, control.Party)
	}
	return parties
}

// recipientsOf returns whom the request pays directly, by its own words or as it was seen to.
func recipientsOf(j *job.Job) []common.Address {
	var recipients []common.Address
	for _, transfer := range slices.Concat(j.Meaning.Transfers, j.Simulation.Seen.Transfers) {
		if transfer.Amount.Sign() > 0 {
			recipients = append(recipients, transfer.To)
		}
	}
	return recipients
}

// lookElsewhere asks the other chains whether these addresses are contracts there.
func (s Stage) lookElsewhere(ctx context.Context, thisChain uint64, addresses []common.Address) []job.Elsewhere {
	if len(addresses) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, otherChainTimeout)
	defer cancel()
	var lookups conc.WaitGroup
	found := make([][]job.Elsewhere, len(s.OtherChains))
	for i, chainID := range s.OtherChains {
		if chainID != thisChain {
			lookups.Go(func() { found[i] = contractsOn(ctx, s.Chains[chainID], addresses) })
		}
	}
	lookups.Wait()
	return slices.Concat(found...)
}

// contractsOn returns the addresses that are contracts on a chain. If the chain cannot be asked, it returns all, with the failure.
func contractsOn(ctx context.Context, client *chain.Client, addresses []common.Address) []job.Elsewhere {
	accounts, err := newestAccounts(ctx, client, addresses)
	var found []job.Elsewhere
	for _, address := range addresses {
		entry := job.Elsewhere{Address: address, ChainID: client.Network.ID, Chain: client.Network.Name}
		if err != nil {
			entry.Failure = err.Error()
			found = append(found, entry)
		} else if client.Network.Classify(address, accounts[address]).Kind == verdict.Contract {
			found = append(found, entry)
		}
	}
	return found
}

func newestAccounts(ctx context.Context, client *chain.Client, addresses []common.Address) (map[common.Address]chain.Account, error) {
	head, err := client.Head(ctx)
	if err != nil {
		return nil, err
	}
	values, err := client.At(head).Read(ctx, chain.Reads{Accounts: addresses})
	return values.Accounts, err
}
