package intents

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// sighting is one watched address's part in a mined transaction.
type sighting struct {
	tx      chain.MinedTx
	subject verdict.Subject
	acts    bool // the address made calls, and so could spend its coin
}

// Mined implements watchers.Sink.
func (s Sightings) Mined(ctx context.Context, chainID uint64, block chain.Header, txs []chain.MinedTx) error {
	var sightings []sighting
	acted := map[common.Address]int{}
	for _, tx := range txs {
		sightings = append(sightings, s.partsIn(chainID, tx, acted)...)
	}
	for _, next := range sightings {
		mined := &pipeline.Mined{Block: block, Receipt: next.tx.Receipt, Alone: next.acts && acted[*next.subject.Wallet()] == 1}
		if err := s.report(ctx, next.subject, next.tx.Transaction, mined); err != nil {
			return err
		}
	}
	return s.silentOutflows(ctx, s.Chains[chainID], block, acted)
}

// partsIn returns what watched addresses signed in a transaction, and a subject
// for each other that its logs name. It counts the times that each has acted.
func (s Sightings) partsIn(chainID uint64, tx chain.MinedTx, acted map[common.Address]int) (sightings []sighting) {
	wallets, mined := s.Desk.Policy.Load().Wallets, pipeline.Mined{Receipt: tx.Receipt}
	done := map[common.Address]bool{}
	for _, subject := range s.carried(chainID, tx.Transaction) {
		if needsProof(subject) && (tx.Receipt.Status == 0 || subject.Kind == verdict.SafeExecution && !mined.Acts(*subject.Wallet())) {
			continue
		}
		acts := subject.Kind != verdict.Delegation
		if sightings = append(sightings, sighting{tx, subject, acts}); acts {
			done[*subject.Wallet()] = true
			acted[*subject.Wallet()]++
		}
	}
	own := wallets.Has(chainID, tx.Transaction.From) // whose verdict takes in the operator's other addresses
	for _, party := range wallets {
		address := party.Address
		if done[address] || !party.On(chainID) || !slices.ContainsFunc(tx.Receipt.Logs, func(log chain.Log) bool { return log.Names(address) }) {
			continue
		}
		if done[address] = true; mined.Acts(address) {
			acted[address]++
		}
		if !own {
			subject := request.SubjectOf(tx.Transaction, chainID)
			subject.Concerns = &address
			named := tx // the rest is other people's business
			named.Receipt.Logs = slices.DeleteFunc(slices.Clone(tx.Receipt.Logs), func(log chain.Log) bool { return !log.Names(address) })
			sightings = append(sightings, sighting{named, subject, mined.Acts(address)})
		}
	}
	return sightings
}

// silentOutflows finds the coin leaving an address that has done nothing in a
// block, as it can through a delegate. No log or receipt shows that.
func (s Sightings) silentOutflows(ctx context.Context, client *chain.Client, block chain.Header, acted map[common.Address]int) error {
	current, network := s.Desk.Policy.Load(), client.Network
	var idle chain.Reads
	for _, party := range current.Wallets {
		if party.On(network.ID) && acted[party.Address] == 0 {
			idle.Accounts = append(idle.Accounts, party.Address)
		}
	}
	if len(idle.Accounts) == 0 {
		return nil
	}
	parent, err := client.HeaderByHash(ctx, block.ParentHash)
	if err != nil {
		return err
	}
	before, beforeErr := client.At(parent).Read(ctx, idle)
	after, afterErr := client.At(&block).Read(ctx, idle)
	if beforeErr != nil || afterErr != nil {
		// A node that gives the newest state has merely pruned this one, and the block watcher reports that gap.
		head, err := client.Head(ctx)
		if err == nil {
			_, err = client.At(head).Read(ctx, idle)
		}
		return err
	}
	for address, was := range before.Accounts {
		lost := verdict.NewAmount(new(big.Int).Sub(was.Balance, after.Accounts[address].Balance))
		if lost.Sign() <= 0 {
			continue
		}
		alert := verdict.NewAlert(fmt.Sprint("outflow ", network.ID, block.Hash, address), "unexpected-outflow", verdict.Critical, network.ID,
			fmt.Sprintf("%s left %s in block %d of %s, in no transaction of its own, and no verdict explains it; check its delegate and modules at once.",
				network.NativeToken().Quantity(lost), verdict.Named(current.Name(network, address), address), block.Number, network.Name))
		alert.Wallet = &address
		if err := s.Desk.Store.Raise(alert); err != nil {
			return err
		}
	}
	return nil
}
