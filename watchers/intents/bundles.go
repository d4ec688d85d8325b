package intents

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// besideOperations returns what the rest of a bundle did to the accounts that have an operation in it. An operation's
// verdict reads only its own logs, and anyone's operation beside it can submit the account's other signatures.
func (b *minedBlock) besideOperations(tx chain.MinedTx, sightings []sighting) []sighting {
	var found []sighting
	done := map[common.Address]bool{tx.Transaction.From: true} // The sender's own verdict reads all of the logs.
	for _, next := range sightings {
		account := *next.subject.Wallet()
		if next.subject.Kind != verdict.UserOp || done[account] {
			continue
		}
		done[account] = true
		rest := tx
		rest.Transaction.Input = nil // The calls of its own operations must not count again.
		rest.Receipt.Logs = logsBeside(account, next.subject.UserOperation.EntryPoint, tx.Receipt.Logs)
		part := partOf(account, rest, nil, b.client.Network)
		gives := slices.ContainsFunc(part.tx.Receipt.Logs, func(log chain.Log) bool {
			giver, gives := log.Giver()
			return gives && giver == account
		})
		if part.acts {
			b.acted[account]++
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
		sender, isEnd := pipeline.OperationSender(log)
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
