package guard

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxComparedTokens bounds the unknown tokens whose balances are compared in one block.
const maxComparedTokens = 200

// holding is one account's balance of one asset.
type holding struct {
	account common.Address
	asset   verdict.Asset
}

func (h holding) query() chain.Query {
	return chain.NewQuery(h.asset.Address(), "balanceOf(address)", chain.AddressWord(h.account))
}

// fall is how much lower a balance is after a block than it was before.
type fall struct{ amount, before verdict.Amount }

// coinFalls compares the balances of the accounts that can pay with no verdict seeing it.
func (b *minedBlock) coinFalls(ctx context.Context) (map[holding]fall, error) {
	falls := map[holding]fall{}
	var before, after chain.Values
	accounts, err := b.mayHaveLostCoin(ctx)
	if err == nil {
		before, after, err = b.readAround(ctx, chain.Reads{Accounts: accounts})
	}
	if chain.IsMissingState(err) {
		// The block watcher reports pruned state as a gap.
		return falls, nil
	}
	if err != nil {
		return nil, err
	}
	for address, was := range before.Accounts {
		held := holding{account: address, asset: verdict.Native}
		isBareKey := len(was.Code)+len(after.Accounts[address].Code) == 0
		if isBareKey && !b.accounted.unread[held] {
			// An account with no code pays only by signing, so its verdicts have seen all that it paid.
			continue
		}
		change, err := b.client.CoinChange(ctx, address, b.Header, b.accounted.explained[held].Neg())
		if err != nil {
			return nil, err
		}
		falls[held] = fall{amount: change.Neg(), before: verdict.NewAmount(was.Balance)}
	}
	return falls, nil
}

// mayHaveLostCoin returns the operator's accounts whose coin needs a closer look. Of many wallets, most have no part in a block.
func (b *minedBlock) mayHaveLostCoin(ctx context.Context) ([]common.Address, error) {
	var accounts []common.Address
	for _, party := range b.Service.Policy().Wallets {
		if party.On(b.client.Network.ID) && !b.accounted.balanced[party.Address] {
			accounts = append(accounts, party.Address)
		}
	}
	if len(accounts) < chain.MinCensus {
		return accounts, nil
	}
	before, err := b.client.AllBalances(ctx, b.ParentHash, accounts)
	if err != nil {
		return nil, err
	}
	after, err := b.client.AllBalances(ctx, b.Hash, accounts)
	if err != nil {
		return nil, err
	}
	shown := b.shownToLeave()
	hasLostNothing := func(address common.Address) bool {
		hasPaid := shown[holding{account: address, asset: verdict.Native}].Sign() > 0
		return !hasPaid && after[address].Cmp(before[address]) >= 0
	}
	return slices.DeleteFunc(accounts, hasLostNothing), nil
}

// addTokenFalls leaves the logs to speak alone if the node does not answer, as that may be why the transaction was not read.
func (b *minedBlock) addTokenFalls(ctx context.Context, falls map[holding]fall) {
	var reads chain.Reads
	for held := range b.accounted.unread {
		if held.asset != verdict.Native {
			reads.Queries = append(reads.Queries, held.query())
		}
	}
	before, after, err := b.readAround(ctx, reads)
	if err != nil {
		return
	}
	for held := range b.accounted.unread {
		was, answered := before.Answers[held.query()].Number()
		now, _ := after.Answers[held.query()].Number()
		if answered {
			falls[held] = fall{amount: verdict.NewAmount(was).Minus(verdict.NewAmount(now)), before: verdict.NewAmount(was)}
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
