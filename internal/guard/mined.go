package guard

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// sighting is one watched address's part in a mined transaction.
type sighting struct {
	tx           chain.MinedTx
	subject      verdict.Subject
	paid         []chain.CoinPayment // by the watched addresses, where that is known
	acts         bool                // the address made calls, and so could spend its coin
	hasOperation bool                // an EntryPoint logs a user operation of the address
	apart        []common.Address    // the other addresses that have a part of their own in the transaction
}

// minedBlock is the work on one block.
type minedBlock struct {
	Sightings
	watchers.Block
	client *chain.Client

	acted     map[common.Address]int // how often each address made calls
	accounted accounting
	// What tokens claim that a wallet never dealt with, and those that were too many to look at.
	strange, unexamined []*claim
}

// Mined implements watchers.Sink.
func (s Sightings) Mined(ctx context.Context, chainID uint64, block watchers.Block) error {
	b := &minedBlock{
		Sightings: s, Block: block, client: s.Chains[chainID],
		acted: map[common.Address]int{}, accounted: newAccounting(),
	}
	var sightings []sighting
	for _, tx := range block.Txs {
		sightings = append(sightings, b.partsIn(tx)...)
	}
	sightings, err := s.thinned(b.client.Network, block.Header, sightings)
	if err != nil {
		return err
	}
	sightings, err = b.withoutStrangeTokens(ctx, sightings)
	if err != nil {
		return err
	}
	for _, next := range sightings {
		if err := b.judge(ctx, next); err != nil {
			return err
		}
	}
	if err := b.reportUnexplained(ctx); err != nil {
		return err
	}
	return b.reportStrangeTokens(ctx)
}

// judge has a sighting judged, and notes what its verdict accounts for.
func (b *minedBlock) judge(ctx context.Context, next sighting) error {
	wallet, chainID := *request.Wallet(next.subject), b.client.Network.ID
	atStake, err := b.atStake(chainID, wallet)
	if err != nil {
		return err
	}
	mined := &job.Mined{
		Block: b.Header, Receipt: next.tx.Receipt, Alone: next.acts && b.acted[wallet] == 1, Apart: next.apart, AtStake: atStake,
	}
	mined.Tangled = b.isTangled(next)
	// A trace does not say which of a bundle's operations made a payment.
	if next.subject.Kind != verdict.UserOp {
		mined.Paid = slices.DeleteFunc(slices.Clone(next.paid), func(payment chain.CoinPayment) bool {
			// What an operation pays its EntryPoint is its fee.
			return next.hasOperation && userop.IsEntryPoint(b.client.Network, payment.To)
		})
	}
	v, isRead, err := b.report(ctx, next.subject, next.tx.Transaction, mined)
	if err != nil || !b.Service.Policy().Wallets.Has(chainID, wallet) { // A stranger's verdict explains no loss of the operator's.
		return err
	}
	if isRead {
		b.accounted.add(next, v)
		b.accounted.balanced[wallet] = b.accounted.balanced[wallet] || mined.Alone
		return nil
	}
	err = b.missOthers(next)
	if err != nil {
		return err
	}
	// All that is known of it is what was found before it was mined, which the ledger has taken to have left.
	var earlier *verdict.Verdict
	if v != nil && v.Supersedes != "" {
		earlier, err = b.stored(v.Supersedes)
		if err != nil {
			return err
		}
	}
	b.accounted.add(next, earlier)
	b.accounted.addUnread(next)
	if earlier != nil {
		return nil
	}
	return b.reportUnmeasured(next)
}

// missOthers notes a gap for the operator's other accounts in a wallet's own transaction that could not be read.
// Its verdict was to book them too, and anyone whose code it runs can submit their signatures.
func (b *minedBlock) missOthers(unread sighting) error {
	if unread.subject.Kind != verdict.Transaction || unread.subject.Concerns != nil {
		return nil
	}
	chainID, wallets := b.client.Network.ID, b.Service.Policy().Wallets
	return b.Service.store.UpdateLedger(b.Service.clock.Now(), func(book *ledger.Ledger) error {
		for _, party := range wallets {
			if party.On(chainID) && !slices.Contains(unread.apart, party.Address) {
				book.Miss(chainID, party.Address, uint64(b.Number))
			}
		}
		return nil
	})
}

func (b *minedBlock) stored(verdictID string) (*verdict.Verdict, error) {
	sealed, err := b.Service.store.Verdict(verdictID)
	if err != nil {
		return nil, err
	}
	return reconcile.Decoded(sealed)
}

// thinned keeps a busy address that an agent added from holding up the operator's own.
func (s Sightings) thinned(network *chain.Network, block chain.Header, all []sighting) (kept []sighting, _ error) {
	const mostInBlock = watchers.MostAddedInBlock
	current, seen := s.Service.Policy(), map[common.Address]int{}
	for _, next := range all {
		wallet := *request.Wallet(next.subject)
		if seen[wallet]++; seen[wallet] <= mostInBlock || !current.OnlyWatches(network.ID, wallet) {
			kept = append(kept, next)
		} else if seen[wallet] == mostInBlock+1 {
			const day = 24 * 60 * 60
			alert := verdict.NewAlert(fmt.Sprint("busy ", network.ID, wallet, uint64(block.Time)/day), verdict.AlertWatcherGap, verdict.Warning, network.ID,
				fmt.Sprintf("%s, which an agent added, is too busy: from block %d of %s on, only %d of its transactions in a block are judged; "+
					"remove it with clearwatch delegations unwatch, or put it in the config if it is yours.", wallet, block.Number, network.Name, mostInBlock))
			alert.Wallet = &wallet
			if err := s.Service.store.Raise(alert); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

// paidIn returns the coin that watched addresses paid in a transaction, as far as traces or the chain's logs show it.
func (b *minedBlock) paidIn(tx chain.MinedTx) []chain.CoinPayment {
	followed := b.Service.Policy().Followed()
	return slices.DeleteFunc(slices.Concat(tx.LoggedPayments(), b.Traced), func(payment chain.CoinPayment) bool {
		return payment.TxHash != tx.Transaction.Hash || !followed.Has(b.client.Network.ID, payment.From)
	})
}

// partsIn returns what watched addresses signed in a transaction, and a subject
// for each other that its logs name, or that paid coin in it. It counts the times that each has acted.
func (b *minedBlock) partsIn(tx chain.MinedTx) []sighting {
	current, chainID := b.Service.Policy(), b.client.Network.ID
	mined, paid := job.Mined{Receipt: tx.Receipt}, b.paidIn(tx)
	var sightings []sighting
	done := map[common.Address]bool{}
	for _, subject := range b.carried(chainID, tx.Transaction) {
		if request.FormOf(subject).IsCheckedByContract && (tx.Receipt.Status == 0 || subject.Kind == verdict.SafeExecution && !mined.Acts(*request.Wallet(subject))) {
			continue
		}
		next := sighting{tx: tx, subject: subject}
		if subject.Kind != verdict.Delegation {
			next.acts = true
			// Its own calls say more than a fall in its balance does, which has the fee in it too.
			next.paid = slices.DeleteFunc(slices.Clone(paid), func(payment chain.CoinPayment) bool { return payment.IsFall })
			done[*request.Wallet(subject)] = true
			b.acted[*request.Wallet(subject)]++
		}
		sightings = append(sightings, next)
	}
	sightings = append(sightings, b.besideOperations(tx, sightings)...)
	isOwn := current.Wallets.Has(chainID, tx.Transaction.From) // Its verdict then takes in the operator's other addresses.
	for _, party := range current.Followed() {
		address := party.Address
		if done[address] || !party.On(chainID) {
			continue
		}
		done[address] = true
		next := partOf(address, tx, paid, b.client.Network)
		if next.acts || len(next.paid) > 0 {
			b.acted[address]++
		}
		isNamed := len(next.tx.Receipt.Logs)+len(next.paid) > 0
		if isNamed && (!isOwn || current.OnlyWatches(chainID, address)) {
			sightings = append(sightings, next)
		}
	}
	return apart(sightings)
}

// partOf returns what someone else's transaction did to an address. The rest is other people's business.
func partOf(address common.Address, tx chain.MinedTx, paid []chain.CoinPayment, network *chain.Network) sighting {
	// The calldata is only shown, and must not make the job too large to judge.
	const mostInput = 64 << 10
	subject := request.SubjectOf(tx.Transaction, network.ID)
	subject.Concerns = &address
	subject.Data = subject.Data[:min(len(subject.Data), mostInput)]
	subject.AccessList = nil
	tx.Receipt.Logs = slices.DeleteFunc(slices.Clone(tx.Receipt.Logs), func(log chain.Log) bool { return !log.Names(address) })
	paid = slices.DeleteFunc(slices.Clone(paid), func(payment chain.CoinPayment) bool { return payment.From != address })
	mined := job.Mined{Receipt: tx.Receipt}
	hasOperation := countOperations(&mined, address, network) > 0
	return sighting{tx: tx, subject: subject, paid: paid, acts: mined.Acts(address), hasOperation: hasOperation}
}

// apart has each account's outflows booked once, by its own sighting. The one that carries the others
// comes last, since it ends the reservations that cover them all.
func apart(sightings []sighting) []sighting {
	for i := range sightings {
		for _, other := range sightings {
			wallet := *request.Wallet(other.subject)
			if wallet != *request.Wallet(sightings[i].subject) && other.subject.Kind != verdict.Delegation {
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
	usages, err := s.Service.Budgets(wallet)
	for _, usage := range usages {
		if usage.Budget.ChainID == chainID && usage.Reserved.Sign() > 0 {
			assets = append(assets, usage.Budget.Asset)
		}
	}
	return assets, err
}
