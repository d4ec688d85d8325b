package simulate

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// monadReserve is the balance that Monad holds back, so that an account can
// pay for its transactions that are ordered but not yet run.
var monadReserve = new(big.Int).Mul(big.NewInt(10), big.NewInt(params.Ether))

// reserveBreach says how a run breaks Monad's reserve rule, if it does: no EOA
// may end below the lesser of the reserve and what it started with. Fees may
// come out of the reserve, and so play no part here.
func (s *simulation) reserveBreach(ctx context.Context, run *run) (string, error) {
	checked := map[common.Address]bool{}
	for _, p := range run.payments {
		if checked[p.From] {
			continue
		}
		checked[p.From] = true
		account, err := s.state.Account(ctx, p.From)
		if err != nil {
			return "", err
		}
		payer, change := s.state.Network.Classify(p.From, s.withOverride(p.From, account)), run.coinChange(p.From)
		createdByRun := p.From != s.wallet && payer.Proxy == nil // any other payer with no code
		if payer.Kind != verdict.EOA || createdByRun || change.Sign() >= 0 || change.Plus(verdict.NewAmount(account.Balance)).Big().Cmp(monadReserve) >= 0 {
			continue
		}
		if payer.Proxy != nil {
			return fmt.Sprintf("it takes the delegated account %s below Monad's reserve of 10 MON", p.From), nil
		}
		if busy, err := s.walletWasJustActive(ctx); busy || err != nil {
			return "it takes the wallet below Monad's reserve of 10 MON, which is allowed only two blocks after its last transaction", err
		}
	}
	return "", nil
}

// walletWasJustActive reports whether the wallet sent or authorised anything in
// the two blocks before the next. Either uses up a nonce.
func (s *simulation) walletWasJustActive(ctx context.Context) (bool, error) {
	earlier := s.state.Head
	for i := 0; i < 2 && earlier.Number > 0; i++ {
		var err error
		if earlier, err = s.state.HeaderByHash(ctx, earlier.ParentHash); err != nil {
			return false, err
		}
	}
	then, err := s.state.At(earlier).Account(ctx, s.wallet)
	return then.Nonce != s.sender.Nonce, err
}

// withOverride gives an account the code that the plan gives it.
func (s *simulation) withOverride(address common.Address, account chain.Account) chain.Account {
	if code := s.plan.overrides[address].Code; code != nil {
		account.Code = *code
	}
	return account
}
