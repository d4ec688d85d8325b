package intents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// sighting is one watched address's part in a mined transaction.
type sighting struct {
	tx      chain.MinedTx
	subject verdict.Subject
	acts    bool             // the address made calls, and so could spend its coin
	apart   []common.Address // the other addresses that have a part of their own in the transaction
}

// Mined implements watchers.Sink.
func (s Sightings) Mined(ctx context.Context, chainID uint64, block chain.Header, txs []chain.MinedTx) error {
	var sightings []sighting
	acted := map[common.Address]int{}
	for _, tx := range txs {
		sightings = append(sightings, s.partsIn(chainID, tx, acted)...)
	}
	sightings, err := s.thinned(s.Chains[chainID].Network, block, sightings)
	if err != nil {
		return err
	}
	paid, settled := map[common.Address]verdict.Amount{}, map[common.Address]bool{}
	for _, next := range sightings {
		wallet := *next.subject.Wallet()
		mined := &pipeline.Mined{Block: block, Receipt: next.tx.Receipt, Alone: next.acts && acted[wallet] == 1, Apart: next.apart}
		if mined.AtStake, err = s.atStake(chainID, wallet); err != nil {
			return err
		}
		v, err := s.report(ctx, next.subject, next.tx.Transaction, mined)
		if err != nil {
			return err
		}
		settled[wallet] = settled[wallet] || mined.Alone       // so its verdict has gone by the balance
		if s.Desk.Policy.Load().Wallets.Has(chainID, wallet) { // a stranger's verdict explains no loss of the operator's
			next.addCosts(v, paid)
		}
	}
	return s.silentOutflows(ctx, s.Chains[chainID], block, paid, settled)
}

// thinned keeps a busy address that an agent added from holding up the operator's own.
func (s Sightings) thinned(network *chain.Network, block chain.Header, all []sighting) (kept []sighting, _ error) {
	const mostInBlock = watchers.MostAddedInBlock
	current, seen := s.Desk.Policy.Load(), map[common.Address]int{}
	for _, next := range all {
		wallet := *next.subject.Wallet()
		if seen[wallet]++; seen[wallet] <= mostInBlock || !current.OnlyWatches(network.ID, wallet) {
			kept = append(kept, next)
		} else if seen[wallet] == mostInBlock+1 {
			const day = 24 * 60 * 60
			alert := verdict.NewAlert(fmt.Sprint("busy ", network.ID, wallet, uint64(block.Time)/day), "watcher-gap", verdict.Warning, network.ID,
				fmt.Sprintf("%s, which an agent added, is too busy: from block %d of %s on, only %d of its transactions in a block are judged; "+
					"remove it with clearwatch delegations unwatch, or put it in the config if it is yours.", wallet, block.Number, network.Name, mostInBlock))
			alert.Wallet = &wallet
			if err := s.Desk.Store.Raise(alert); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

// addCosts adds the most of the coin that a sighting accounts for, by its verdict and its fees.
func (s sighting) addCosts(v *verdict.Verdict, paid map[common.Address]verdict.Amount) {
	wallet := *s.subject.Wallet()
	if op := s.subject.UserOperation; op != nil {
		paid[wallet] = paid[wallet].Plus(userop.Op{UserOperation: op, Version: chain.EntryPoint06}.MaxGas().Times(op.MaxFeePerGas).Share(2, 1))
	}
	if s.tx.Transaction.From == wallet {
		_, _, fee := s.tx.Receipt.Fee()
		paid[wallet] = paid[wallet].Plus(fee.Share(2, 1)) // as a receipt leaves out some fees
	}
	if v == nil {
		return
	}
	for _, account := range append(v.Effects.Others, verdict.AccountChanges{Account: wallet, Changes: v.Effects.Changes}) {
		for _, t := range account.Transfers {
			if t.Asset == verdict.Native && t.From == account.Account {
				paid[t.From] = paid[t.From].Plus(t.Amount.Share(21, 20))
			}
		}
	}
}

// partsIn returns what watched addresses signed in a transaction, and a subject
// for each other that its logs name. It counts the times that each has acted.
func (s Sightings) partsIn(chainID uint64, tx chain.MinedTx, acted map[common.Address]int) (sightings []sighting) {
	current, mined := s.Desk.Policy.Load(), pipeline.Mined{Receipt: tx.Receipt}
	done := map[common.Address]bool{}
	for _, subject := range s.carried(chainID, tx.Transaction) {
		if needsProof(subject) && (tx.Receipt.Status == 0 || subject.Kind == verdict.SafeExecution && !mined.Acts(*subject.Wallet())) {
			continue
		}
		acts := subject.Kind != verdict.Delegation
		sightings = append(sightings, sighting{tx: tx, subject: subject, acts: acts})
		if acts {
			done[*subject.Wallet()] = true
			acted[*subject.Wallet()]++
		}
	}
	own := current.Wallets.Has(chainID, tx.Transaction.From) // whose verdict takes in the operator's other addresses
	for _, party := range current.Followed() {
		address := party.Address
		if done[address] || !party.On(chainID) || !slices.ContainsFunc(tx.Receipt.Logs, func(log chain.Log) bool { return log.Names(address) }) {
			continue
		}
		if done[address] = true; mined.Acts(address) {
			acted[address]++
		}
		if !own || current.OnlyWatches(chainID, address) {
			subject := request.SubjectOf(tx.Transaction, chainID)
			subject.Concerns = &address
			named := tx // the rest is other people's business
			named.Receipt.Logs = slices.DeleteFunc(slices.Clone(tx.Receipt.Logs), func(log chain.Log) bool { return !log.Names(address) })
			sightings = append(sightings, sighting{tx: named, subject: subject, acts: mined.Acts(address)})
		}
	}
	return apart(sightings)
}

// apart has each account's outflows booked once, by its own sighting. The one that carries the others
// comes last, since it ends the reservations that cover them all.
func apart(sightings []sighting) []sighting {
	for i := range sightings {
		for _, other := range sightings {
			wallet := *other.subject.Wallet()
			if wallet != *sightings[i].subject.Wallet() && other.subject.Kind != verdict.Delegation {
				sightings[i].apart = append(sightings[i].apart, wallet)
			}
		}
	}
	carries := func(s sighting) int {
		if s.subject.Concerns == nil && len(s.apart) > 0 {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return carries(a) - carries(b) })
	return sightings
}

// atStake returns the tokens of which a wallet has something reserved.
func (s Sightings) atStake(chainID uint64, wallet common.Address) (assets []verdict.Asset, _ error) {
	usages, err := s.Desk.Store.Budgets(wallet, s.Desk.Clock.Now())
	for _, usage := range usages {
		if usage.Budget.ChainID == chainID && usage.Reserved.Sign() > 0 {
			assets = append(assets, usage.Budget.Asset)
		}
	}
	return assets, err
}

// silentOutflows finds more of the coin leaving an address in a block than its
// transactions account for, as it can through a delegate or a module. No log shows that.
func (s Sightings) silentOutflows(ctx context.Context, client *chain.Client, block chain.Header, paid map[common.Address]verdict.Amount, settled map[common.Address]bool) error {
	current, network := s.Desk.Policy.Load(), client.Network
	var idle chain.Reads
	for _, party := range current.Wallets {
		if party.On(network.ID) && !settled[party.Address] {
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
	if err := cmp.Or(beforeErr, afterErr); chain.Lacks(err) {
		return nil // the block watcher reports pruned state as a gap
	} else if err != nil {
		return err
	}
	for address, was := range before.Accounts {
		if len(was.Code)+len(after.Accounts[address].Code) == 0 {
			continue // a bare key pays only by signing
		}
		least := verdict.Amount{}.Minus(paid[address])
		change, err := client.CoinChange(ctx, address, block, least)
		if err != nil {
			return err
		}
		lost := least.Minus(change)
		if lost.Sign() <= 0 {
			continue
		}
		alert := verdict.NewAlert(fmt.Sprint("outflow ", network.ID, block.Hash, address), "unexpected-outflow", verdict.Critical, network.ID,
			fmt.Sprintf("%s left %s in block %d of %s, and no verdict explains it; check its delegate and modules at once.",
				network.NativeToken().Quantity(lost), verdict.Named(current.Name(network, address), address), block.Number, network.Name))
		alert.Wallet = &address
		budget := ledger.Budget{Account: address, ChainID: network.ID}
		err = s.Desk.Store.Update(func(tx store.Tx) error {
			book := tx.Ledger(s.Desk.Clock.Now())
			book.Describe(ledger.Description{Budget: budget, Token: network.NativeToken(), Base: verdict.NewAmount(was.Balance)})
			book.Mine(ledger.Outcome{
				ChainID: network.ID, Name: alert.ID, Spent: []ledger.Hold{{Budget: budget, Amount: lost}},
				Carrier: ledger.Carrier{Block: verdict.BlockRef{Number: uint64(block.Number), Hash: block.Hash}},
			})
			return errors.Join(tx.AddAlert(alert), book.Apply())
		})
		if err != nil {
			return err
		}
	}
	return nil
}
