package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// reportUnmeasured reports what an unread sighting gave up that no one balance shows: a right, or items of ERC-1155.
func (b *minedBlock) reportUnmeasured(unread sighting) error {
	wallet := unread.wallet()
	logs := unread.tx.Receipt.Logs
	i := slices.IndexFunc(logs, func(log chain.Log) bool {
		return isGivenBy(log, wallet) && !log.IsTransfer() && !givesNothing(log)
	})
	if i < 0 {
		return nil
	}
	chainID := b.client.Network.ID
	txHash := unread.tx.Transaction.Hash
	event := fmt.Sprint("unmeasured ", chainID, txHash, wallet)
	message := fmt.Sprintf("The token %s logs that %s gave up items or a right in the transaction %s, which could not be read in full, "+
		"and no verdict explains it; look at it in an explorer at once.", logs[i].Address, b.name(wallet), txHash)
	alert := verdict.NewAlert(event, verdict.AlertUnexpectedOutflow, verdict.Critical, chainID, message)
	alert.Wallet = &wallet
	return b.Service.store.Raise(alert)
}

// reportUnexplained is the last line of defence. It finds more leaving an account in a block than the verdicts explain: coin
// that a delegate or a module pays with no log, and anything in a transaction that could not be read.
func (b *minedBlock) reportUnexplained(ctx context.Context) error {
	falls, err := b.coinFalls(ctx)
	if err != nil {
		return err
	}
	b.addTokenFalls(ctx, falls)
	outflows := b.shownToLeave()
	for held, fall := range falls {
		outflows[held] = outflows[held].Max(fall.amount)
	}
	for held, amount := range outflows {
		lost := amount.Minus(b.accounted.explained[held])
		if lost.Sign() <= 0 {
			continue
		}
		if err := b.reportLoss(ctx, held, lost, falls[held].before); err != nil {
			return err
		}
	}
	return nil
}

// shownToLeave adds up what traces and logs show to leave the operator's accounts, of the coin and of the assets that are unread.
func (b *minedBlock) shownToLeave() map[holding]verdict.Amount {
	outflows := map[holding]verdict.Amount{}
	current := b.Service.Policy()
	for _, tx := range b.Txs {
		for _, payment := range b.paidIn(tx) {
			held := holding{account: payment.From, asset: verdict.Native}
			if payment.From != payment.To && current.HasWallet(b.client.Network.ID, held.account) {
				outflows[held] = outflows[held].Plus(payment.Amount)
			}
		}
		for _, log := range tx.Receipt.Logs {
			giver, _ := log.Giver()
			held := holding{account: giver, asset: verdict.Asset(log.Address)}
			if log.IsTransfer() && b.accounted.unread[held] {
				outflows[held] = outflows[held].Plus(verdict.NewAmount(log.Amount()))
			}
		}
	}
	return outflows
}

// reportLoss raises the alert, books the loss and pauses the wallet if that is asked for, in one commit.
func (b *minedBlock) reportLoss(ctx context.Context, held holding, lost, heldBefore verdict.Amount) error {
	current := b.Service.Policy()
	network := b.client.Network
	token := b.describe(ctx, held.asset)
	event := fmt.Sprint("outflow ", network.ID, b.Hash, held.account)
	advice := "check its delegate and modules at once"
	if held.asset != verdict.Native {
		event += held.asset.Address().Hex()
	}
	if b.accounted.unread[held] {
		advice = "its transaction could not be read in full, so look at that block in an explorer at once"
	}
	message := fmt.Sprintf("%s left %s in block %d of %s, and no verdict explains it; %s.",
		token.Quantity(lost), b.name(held.account), b.Number, network.Name, advice)
	alert := verdict.NewAlert(event, verdict.AlertUnexpectedOutflow, verdict.Critical, network.ID, message)
	alert.Wallet = &held.account
	budget := ledger.Budget{Account: held.account, ChainID: network.ID, Asset: current.BudgetFor(network, held.account, held.asset)}
	pauses := current.PauseTriggerOf(network.ID, held.account) != "" && current.VouchesFor(network, held.account, held.asset)
	spent := []ledger.Hold{{Budget: budget, Amount: lost}}
	if network.IsWrapped(held.asset) {
		spent = append(spent, ledger.AsWrapped(spent)...)
	}
	// No alert may wait for a price. Without one, the loss is valued at the last that the ledger knows.
	prices, _ := b.client.At(&b.Header).Prices(ctx, held.asset)
	return b.Service.store.Update(func(tx store.Tx) error {
		book := tx.Ledger(b.Service.clock.Now())
		before := book.Usage(budget)
		book.Describe(ledger.Description{Budget: budget, Token: token, Base: heldBefore.Max(before.Base), Price: before.Price})
		for _, price := range prices {
			book.NotePrice(budget, price)
		}
		book.Mine(ledger.Outcome{
			ChainID: network.ID,
			Name:    alert.ID,
			Spent:   spent,
			MinedTx: ledger.MinedTx{Block: verdict.BlockRef{Number: uint64(b.Number), Hash: b.Hash}},
		})
		book.NoteUnexplainedLoss(budget, uint64(b.Number))
		err := errors.Join(tx.AddAlert(alert), book.Apply())
		if err != nil || !pauses {
			return err
		}
		return tx.PauseAfter(event, alert)
	})
}
