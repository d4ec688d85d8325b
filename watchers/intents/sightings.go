package intents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Sightings is the Sink of the chains' watchers: it makes jobs of what they see.
type Sightings struct {
	Desk   *Desk
	Chains chain.Clients
}

func (s Sightings) carried(chainID uint64, tx chain.Transaction) []verdict.Subject {
	wallets := s.Desk.Policy.Load().Wallets
	return request.Carried(tx, s.Chains[chainID].Network, func(address common.Address) bool { return wallets.Has(chainID, address) })
}

func (s Sightings) report(ctx context.Context, subject verdict.Subject, tx chain.Transaction, mined *pipeline.Mined) error {
	job := pipeline.Job{
		Source: verdict.FromMempool, Request: verdict.Request{Subject: subject, TxHash: &tx.Hash},
		Sent: &pipeline.Sent{Hash: tx.Hash, From: tx.From, Nonce: uint64(*cmp.Or(tx.Nonce, new(hexutil.Uint64))), Mined: mined},
	}
	if mined != nil {
		job.Source = verdict.FromBlock
	}
	_, err := s.Desk.report(ctx, job)
	return err
}

// Pending implements watchers.Sink.
func (s Sightings) Pending(ctx context.Context, chainID uint64, tx chain.Transaction) error {
	for _, subject := range s.carried(chainID, tx) {
		if err := s.report(ctx, subject, tx, nil); err != nil {
			return err
		}
	}
	return nil
}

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
			sightings = append(sightings, sighting{tx, subject, mined.Acts(address)})
		}
	}
	return sightings
}

// silentOutflows finds the coin leaving an address that has done nothing in a
// block, as it can through a delegate. No log or receipt shows that.
func (s Sightings) silentOutflows(ctx context.Context, client *chain.Client, block chain.Header, acted map[common.Address]int) error {
	policy, network := s.Desk.Policy.Load(), client.Network
	var idle chain.Reads
	for _, party := range policy.Wallets {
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
				network.NativeToken().Quantity(lost), verdict.Named(policy.Name(network, address), address), block.Number, network.Name))
		alert.Wallet = &address
		if err := s.Desk.Store.Raise(alert); err != nil {
			return err
		}
	}
	return nil
}

// Reorged implements watchers.Sink. A live verdict that read a block which is gone, and is not used yet, is stale.
func (s Sightings) Reorged(ctx context.Context, chainID, from uint64) error {
	records := s.Desk.Store
	if err := records.Update(func(tx store.Tx) error { return tx.Unmine(chainID, from) }); err != nil {
		return err
	}
	page, err := records.Verdicts(verdict.Filter{ChainID: chainID, Decision: verdict.Safe, Since: time.Now().Add(-verdict.Lifetime), Paging: verdict.Paging{Limit: 1000}})
	if err != nil {
		return err
	}
	head, err := s.Chains[chainID].Head(ctx)
	if err != nil {
		return err
	}
	canonical := map[uint64]common.Hash{}
	for _, sealed := range page.Items {
		var v verdict.Verdict
		if err := json.Unmarshal(sealed, &v); err != nil {
			return err
		}
		if !v.Authorises || v.Evidence.Block.Number < from {
			continue
		}
		number := v.Evidence.Block.Number
		if _, asked := canonical[number]; !asked && number <= uint64(head.Number) {
			header, err := s.Chains[chainID].HeaderByNumber(ctx, number)
			if err != nil {
				return err
			}
			canonical[number] = header.Hash
		}
		progress, err := records.Progress(v.ID)
		if err == nil && progress.State == verdict.Unseen && canonical[number] != v.Evidence.Block.Hash {
			alert := verdict.NewAlert("stale "+v.ID, "verdict-stale", verdict.Warning, chainID,
				fmt.Sprintf("The verdict %s read block %d, which has left the chain; ask again before sending: %s", v.ID, number, v.Summary))
			alert.Wallet, alert.VerdictID = v.Wallet, v.ID
			err = records.Raise(alert)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
