package simulate

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/verdict"
)

// reserveRule is that of a stack which holds a balance back, as Monad does, so that
// an account can pay for its transactions that are ordered but not yet run: no EOA
// may end below the lesser of the reserve and what it started with. Fees may
// come out of the reserve, and so play no part here.
type reserveRule struct {
	*facts
	walletNonce uint64
	plan        plan
}

// breach says how a run breaks the rule, if it does.
func (r reserveRule) breach(ctx context.Context, done *run) (string, error) {
	checked := map[common.Address]bool{}
	for _, payment := range done.payments {
		payer := payment.From
		if checked[payer] {
			continue
		}
		checked[payer] = true
		breach, err := r.breachBy(ctx, payer, done.coinChange(payer))
		if breach != "" || err != nil {
			return breach, err
		}
	}
	return "", nil
}

// breachBy checks one payer, whose balance changes by the given amount.
func (r reserveRule) breachBy(ctx context.Context, address common.Address, change verdict.Amount) (string, error) {
	account, err := r.state.Account(ctx, address)
	if err != nil {
		return "", err
	}
	network := r.state.Network
	payer := network.Classify(address, r.plan.withPlannedCode(address, account))
	isDelegated := payer.Proxy != nil
	// A payer with no code that is not the wallet can only be a contract that the run creates.
	isCreatedByRun := address != r.wallet && !isDelegated
	if payer.Kind != verdict.EOA || isCreatedByRun {
		return "", nil
	}
	reserve := new(big.Int).Mul(big.NewInt(network.Stack.ReserveCoins), big.NewInt(params.Ether))
	left := verdict.NewAmount(account.Balance).Plus(change)
	if change.Sign() >= 0 || left.Big().Cmp(reserve) >= 0 {
		return "", nil
	}

	reserveText := fmt.Sprintf("%s's reserve of %d %s", network.Stack.Title, network.Stack.ReserveCoins, network.Coin)
	if isDelegated {
		return fmt.Sprintf("it takes the delegated account %s below %s", address, reserveText), nil
	}
	wasActive, err := r.walletWasJustActive(ctx)
	if err != nil || !wasActive {
		return "", err
	}
	return "it takes the wallet below " + reserveText + ", which is allowed only two blocks after its last transaction", nil
}

// walletWasJustActive reports whether the wallet sent or authorised anything in
// the two blocks before the next. Either uses up a nonce.
func (r reserveRule) walletWasJustActive(ctx context.Context) (bool, error) {
	const quietBlocks = 2
	earlier := r.state.Head
	for i := 0; i < quietBlocks && earlier.Number > 0; i++ {
		parent, err := r.state.HeaderByHash(ctx, earlier.ParentHash)
		if err != nil {
			return false, err
		}
		earlier = parent
	}
	nonceThen, err := r.state.At(earlier).Nonce(ctx, r.wallet)
	if err != nil {
		return false, err
	}
	return nonceThen != r.walletNonce, nil
}
