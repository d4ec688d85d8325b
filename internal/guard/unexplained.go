package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// mostCompared bounds the tokens whose balances are compared in one block.
const mostCompared = 200

// holding is one account's balance of one asset.
type holding struct {
	account common.Address
	asset   verdict.Asset
}

func (h holding) query() chain.Query {
	return chain.NewQuery(h.asset.Address(), "balanceOf(address)", chain.AddressWord(h.account))
}

// accounting is what the verdicts on a block explain, and what they have left to be checked against the balances.
type accounting struct {
	explained map[holding]verdict.Amount // the most that they let leave
	balanced  map[common.Address]bool    // the accounts whose verdict has gone by their balance of the coin
	unread    map[holding]bool           // what has left in transactions whose effects are not known
}

func newAccounting() accounting {
	return accounting{explained: map[holding]verdict.Amount{}, balanced: map[common.Address]bool{}, unread: map[holding]bool{}}
}

func (a accounting) explain(account common.Address, asset verdict.Asset, amount verdict.Amount) {
	h := holding{account, asset}
	a.explained[h] = a.explained[h].Plus(amount)
}

// add notes the most that a sighting accounts for, by its fees and its verdict, which may be nil.
func (a accounting) add(s sighting, v *verdict.Verdict) {
	wallet := *request.Wallet(s.subject)
	if op := s.subject.UserOperation; op != nil {
		mostGas := userop.Op{UserOperation: op, Version: userop.V06}.MaxGas()
		a.explain(wallet, verdict.Native, mostGas.Times(op.MaxFeePerGas).Share(2, 1))
	}
	if s.tx.Transaction.From == wallet {
		_, _, fee := s.tx.Receipt.Fee()
		a.explain(wallet, verdict.Native, fee.Share(2, 1)) // A receipt leaves out some fees.
	}
	if v == nil {
		return
	}
	for _, account := range append(v.Effects.Others, verdict.AccountChanges{Account: wallet, Changes: v.Effects.Changes}) {
		for _, t := range account.Transfers {
			if t.From == account.Account {
				a.explain(t.From, t.Asset, t.Amount.Share(21, 20)) // What is mined may be a twentieth worse than its verdict.
			}
		}
	}
}

// addUnread notes the assets that may have left in a sighting whose effects are not known.
func (a accounting) addUnread(s sighting) {
	wallet := *request.Wallet(s.subject)
	a.unread[holding{wallet, verdict.Native}] = true
	for _, log := range s.tx.Receipt.Logs {
		giver, gives := log.Giver()
		if gives && giver == wallet && len(a.unread) < mostCompared {
			a.unread[holding{wallet, verdict.Asset(log.Address)}] = true
		}
	}
}

// reportUnmeasured reports what an unread sighting gave up that no one balance shows: a right, or items of ERC-1155.
func (b *minedBlock) reportUnmeasured(s sighting) error {
	wallet, network, hash := *request.Wallet(s.subject), b.client.Network, s.tx.Transaction.Hash
	i := slices.IndexFunc(s.tx.Receipt.Logs, func(log chain.Log) bool {
		giver, gives := log.Giver()
		return gives && giver == wallet && !log.IsTransfer() && !givesNothing(log)
	})
	if i < 0 {
		return nil
	}
	alert := verdict.NewAlert(fmt.Sprint("unmeasured ", network.ID, hash, wallet), verdict.AlertUnexpectedOutflow, verdict.Critical, network.ID,
		fmt.Sprintf("The token %s logs that %s gave up items or a right in the transaction %s, which could not be read in full, "+
			"and no verdict explains it; look at it in an explorer at once.", s.tx.Receipt.Logs[i].Address, b.name(wallet), hash))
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
	left := b.shownToLeave()
	for h, fall := range falls {
		left[h] = left[h].Max(fall.amount)
	}
	for h, amount := range left {
		lost := amount.Minus(b.accounted.explained[h])
		if lost.Sign() <= 0 {
			continue
		}
		if err := b.reportLoss(ctx, h, lost, falls[h].before); err != nil {
			return err
		}
	}
	return nil
}

// shownToLeave adds up what traces and logs show to leave the operator's accounts, of the coin and of the assets that are unread.
func (b *minedBlock) shownToLeave() map[holding]verdict.Amount {
	left := map[holding]verdict.Amount{}
	wallets := b.Service.Policy().Wallets
	for _, tx := range b.Txs {
		for _, payment := range b.paidIn(tx) {
			h := holding{payment.From, verdict.Native}
			if payment.From != payment.To && wallets.Has(b.client.Network.ID, h.account) {
				left[h] = left[h].Plus(payment.Amount)
			}
		}
		for _, log := range tx.Receipt.Logs {
			giver, _ := log.Giver()
			h := holding{giver, verdict.Asset(log.Address)}
			if log.IsTransfer() && b.accounted.unread[h] {
				left[h] = left[h].Plus(verdict.NewAmount(log.Amount()))
			}
		}
	}
	return left
}

// fall is how much lower a balance is after a block than it was before.
type fall struct{ amount, before verdict.Amount }

// coinFalls compares the balances of the accounts that can pay with no verdict seeing it.
func (b *minedBlock) coinFalls(ctx context.Context) (map[holding]fall, error) {
	falls := map[holding]fall{}
	var reads chain.Reads
	for _, party := range b.Service.Policy().Wallets {
		if party.On(b.client.Network.ID) && !b.accounted.balanced[party.Address] {
			reads.Accounts = append(reads.Accounts, party.Address)
		}
	}
	before, after, err := b.readAround(ctx, reads)
	if chain.Lacks(err) {
		return falls, nil // The block watcher reports pruned state as a gap.
	}
	if err != nil {
		return nil, err
	}
	for address, was := range before.Accounts {
		h := holding{address, verdict.Native}
		isBareKey := len(was.Code)+len(after.Accounts[address].Code) == 0
		if isBareKey && !b.accounted.unread[h] {
			continue // It pays only by signing.
		}
		change, err := b.client.CoinChange(ctx, address, b.Header, b.accounted.explained[h].Neg())
		if err != nil {
			return nil, err
		}
		falls[h] = fall{change.Neg(), verdict.NewAmount(was.Balance)}
	}
	return falls, nil
}

// addTokenFalls leaves the logs to speak alone if the node does not answer, as that may be why the transaction was not read.
func (b *minedBlock) addTokenFalls(ctx context.Context, falls map[holding]fall) {
	var reads chain.Reads
	for h := range b.accounted.unread {
		if h.asset != verdict.Native {
			reads.Queries = append(reads.Queries, h.query())
		}
	}
	before, after, err := b.readAround(ctx, reads)
	if err != nil {
		return
	}
	for h := range b.accounted.unread {
		was, answered := before.Answers[h.query()].Number()
		now, _ := after.Answers[h.query()].Number()
		if answered {
			falls[h] = fall{verdict.NewAmount(was).Minus(verdict.NewAmount(now)), verdict.NewAmount(was)}
		}
	}
}

// readAround reads the same things before the block and after it.
func (b *minedBlock) readAround(ctx context.Context, reads chain.Reads) (before, after chain.Values, err error) {
	if len(reads.Accounts)+len(reads.Queries) == 0 {
		return before, after, nil
	}
	parent, err := b.client.HeaderByHash(ctx, b.ParentHash)
	if err != nil {
		return before, after, err
	}
	before, err = b.client.At(parent).Read(ctx, reads)
	if err != nil {
		return before, after, err
	}
	after, err = b.client.At(&b.Header).Read(ctx, reads)
	return before, after, err
}

// describe names a token by its address if the node does not say more. No alert may wait for that.
func (b *minedBlock) describe(ctx context.Context, asset verdict.Asset) verdict.Token {
	tokens, err := b.client.At(&b.Header).Tokens(ctx, asset)
	if err != nil {
		return verdict.Token{Asset: asset}
	}
	return tokens[asset].Token
}

// reportLoss raises the alert and books the loss, in one commit.
func (b *minedBlock) reportLoss(ctx context.Context, h holding, lost, heldBefore verdict.Amount) error {
	current, network := b.Service.Policy(), b.client.Network
	token := b.describe(ctx, h.asset)
	event, advice := fmt.Sprint("outflow ", network.ID, b.Hash, h.account), "check its delegate and modules at once"
	if h.asset != verdict.Native {
		event += h.asset.Address().Hex()
	}
	if b.accounted.unread[h] {
		advice = "its transaction could not be read in full, so look at that block in an explorer at once"
	}
	alert := verdict.NewAlert(event, verdict.AlertUnexpectedOutflow, verdict.Critical, network.ID,
		fmt.Sprintf("%s left %s in block %d of %s, and no verdict explains it; %s.",
			token.Quantity(lost), b.name(h.account), b.Number, network.Name, advice))
	alert.Wallet = &h.account
	budget := ledger.Budget{Account: h.account, ChainID: network.ID, Asset: current.BudgetFor(network, h.account, h.asset)}
	return b.Service.store.Update(func(tx store.Tx) error {
		book := tx.Ledger(b.Service.clock.Now())
		book.Describe(ledger.Description{Budget: budget, Token: token, Base: heldBefore.Max(book.Usage(budget).Base)})
		book.Mine(ledger.Outcome{
			ChainID: network.ID, Name: alert.ID, Spent: []ledger.Hold{{Budget: budget, Amount: lost}},
			Carrier: ledger.Carrier{Block: verdict.BlockRef{Number: uint64(b.Number), Hash: b.Hash}},
		})
		return errors.Join(tx.AddAlert(alert), book.Apply())
	})
}
