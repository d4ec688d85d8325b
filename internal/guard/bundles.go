package guard

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// besideOperations returns what the rest of a bundle did to the accounts that have an operation in it. An operation's
// verdict reads only its own logs, and anyone's operation beside it can submit the account's other signatures.
func (b *minedBlock) besideOperations(tx chain.MinedTx, sightings []sighting) []sighting {
	var found []sighting
	// The sender is left out, because its own verdict reads all of the logs.
	isDone := map[common.Address]bool{tx.Transaction.From: true}
	for _, operation := range sightings {
		account := operation.wallet()
		if operation.subject.Kind != verdict.UserOp || isDone[account] {
			continue
		}
		isDone[account] = true
		rest := tx
		// The calls of the account's own operations must not count again.
		rest.Transaction.Input = nil
		rest.Receipt.Logs = logsBeside(account, operation.subject.UserOperation.EntryPoint, tx.Receipt.Logs)
		part := thirdPartySighting(account, rest, nil, b.client.Network)
		gives := slices.ContainsFunc(part.tx.Receipt.Logs, func(log chain.Log) bool { return isGivenBy(log, account) })
		if part.acts {
			b.timesActed[account]++
		}
		if part.acts || gives {
			found = append(found, part)
		}
	}
	return found
}

// logsBeside leaves out the logs of an account's own operations. Each operation's logs end with the EntryPoint's event for it.
func logsBeside(account, entryPoint common.Address, logs []chain.Log) []chain.Log {
	var beside []chain.Log
	start := 0
	for i, log := range logs {
		sender, isEnd := job.OperationSender(log)
		if !isEnd || log.Address != entryPoint {
			continue
		}
		if sender != account {
			beside = append(beside, logs[start:i]...)
		}
		start = i + 1
	}
	return append(beside, logs[start:]...)
}

// isTangled reports whether a sighting's transaction does more than carry one signature of the operator's in the usual way.
func (b *minedBlock) isTangled(seen sighting) bool {
	network := b.client.Network
	wallets := b.Service.Policy().Wallets
	// The sighting's own copy of the transaction may lack logs.
	index := slices.IndexFunc(b.Txs, func(tx chain.MinedTx) bool { return tx.Transaction.Hash == seen.tx.Transaction.Hash })
	whole := b.Txs[index]
	mined := &job.Mined{Receipt: whole.Receipt}
	signatures := map[common.Address]int{}
	for _, party := range wallets {
		if party.On(network.ID) {
			signatures[party.Address] = len(mined.Executions(party.Address)) + countOperations(mined, party.Address, network)
		}
	}
	carried := 0
	for _, count := range signatures {
		carried += count
	}
	if seen.subject.Concerns != nil {
		return carried > 0
	}
	// An owner who executes a Safe's transaction does nothing but carry it.
	tx := whole.Transaction
	onlyExecutes := tx.To != nil && len(mined.Executions(*tx.To)) > 0 && signatures[*tx.To] > 0
	if wallets.Has(network.ID, tx.From) && !onlyExecutes {
		carried++
	}
	return carried > 1
}

// countOperations returns how many of an account's user operations a real EntryPoint has logged.
func countOperations(mined *job.Mined, account common.Address, network *chain.Network) int {
	count := 0
	for _, op := range mined.Operations(account) {
		if userop.IsEntryPoint(network, op.Nonce.Contract) {
			count++
		}
	}
	return count
}
