package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	maxResales = 4
	// saleParts is how many transfers a sale is split into, where the token refuses it whole.
	saleParts = 10
)

// unsellable sends each unlisted token that was just bought back to the pool that it
// came from. Any sale starts with that, and it is there that a honeypot says no.
func (f furtherRuns) unsellable(ctx context.Context) ([]job.Unsellable, error) {
	var sales []verdict.Transfer
	for _, account := range f.firstResult.Accounts {
		sales = append(sales, f.salesBy(account)...)
	}
	var unsellable []job.Unsellable
	for i, sale := range sales {
		if i == maxResales {
			return nil, fmt.Errorf("it buys more than the limit of %d unlisted tokens", maxResales)
		}
		why, err := f.trySale(ctx, sale)
		if err != nil {
			return nil, err
		}
		if why != "" {
			unsellable = append(unsellable, job.Unsellable{Token: sale.Token, Why: why})
		}
	}
	return unsellable, nil
}

// salesBy returns, for each unlisted token that an account bought, the transfer that would begin its sale.
func (f furtherRuns) salesBy(account verdict.AccountChanges) []verdict.Transfer {
	// An account that gave nothing got a gift, and bought nothing.
	gaveAnything := slices.ContainsFunc(account.Assets, func(change verdict.AssetChange) bool { return change.Delta.Sign() < 0 })
	if !gaveAnything {
		return nil
	}
	var sales []verdict.Transfer
	for _, change := range account.Assets {
		isFungibleToken := change.Asset != verdict.Native && change.TokenID == nil
		if change.Delta.Sign() <= 0 || !isFungibleToken || f.trustsCode(change.Asset.Address()) {
			continue
		}
		delivery, isDelivered := firstDelivery(account, change.Token)
		// A token that was minted is a receipt, and may well not be transferable.
		if !isDelivered || isMint(delivery) {
			continue
		}
		sales = append(sales, verdict.Transfer{Token: change.Token, From: account.Account, To: f.poolOf(delivery), Amount: change.Delta})
	}
	return sales
}

// firstDelivery returns the first transfer of a token to an account.
func firstDelivery(account verdict.AccountChanges, token verdict.Token) (verdict.Transfer, bool) {
	for _, transfer := range account.Transfers {
		if transfer.Key() == token.Key() && transfer.To == account.Account {
			return transfer, true
		}
	}
	return verdict.Transfer{}, false
}

// poolOf returns where a token came from. It looks past a trusted router that only handed the token on.
func (f furtherRuns) poolOf(delivery verdict.Transfer) common.Address {
	if !f.trustsCode(delivery.From) {
		return delivery.From
	}
	for _, move := range f.firstResult.Moves {
		suppliesRouter := move.Key() == delivery.Key() && move.To == delivery.From
		if suppliesRouter && !isMint(move) && !f.watches(move.From) {
			return move.From
		}
	}
	return delivery.From
}

// trySale runs the plan with the sale at its end, and says why that does not work, if it does not.
// Honest tokens limit the size of one sale, so it is enough if all of it can be sold in parts.
func (f furtherRuns) trySale(ctx context.Context, sale verdict.Transfer) (string, error) {
	seller := f.sellerOf(sale, 1)
	whole, err := seller.run(ctx)
	if err != nil {
		return "", err
	}
	if whole.failure != "" {
		seller = f.sellerOf(sale, saleParts)
		inParts, err := seller.run(ctx)
		if err != nil {
			return "", err
		}
		if inParts.failure != "" {
			return whole.failure, nil
		}
	}

	poolBalance := erc20Balance(sale.Token, sale.To)
	beforeSale, err := balanceAfterRun(ctx, f.first.engine, poolBalance)
	if err != nil {
		return "", err
	}
	afterSale, err := balanceAfterRun(ctx, seller, poolBalance)
	if err != nil {
		return "", err
	}
	arrived := afterSale.Minus(beforeSale)
	if arrived.Cmp(sale.Amount.Share(1, 2)) < 0 {
		return "less than half of it reaches the pool", nil
	}
	return "", nil
}

// sellerOf returns an engine for the plan, followed by a sale in equal parts.
func (f furtherRuns) sellerOf(sale verdict.Transfer, parts int64) engine {
	part := sale.Amount.Share(1, parts).Max(verdict.AmountOf(1))
	call := verdict.BatchCall{
		To:   new(sale.Asset.Address()),
		Data: chain.Calldata("transfer(address,uint256)", chain.AddressWord(sale.To), chain.NumberWord(part.Big())),
	}
	withSale := f.first.plan
	for range parts {
		withSale = withSale.withStep(newStep(sale.From, call, f.gasCap()))
	}
	return f.newEngine(withSale, f.nextBlock(withSale))
}

func balanceAfterRun(ctx context.Context, e engine, held balance) (verdict.Amount, error) {
	answers, err := e.compare(ctx, []chain.Query{held.query()})
	if err != nil {
		return verdict.Amount{}, err
	}
	amount, _ := held.amountIn(answers.after)
	return amount, nil
}
