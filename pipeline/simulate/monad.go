package simulate

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// neededGas returns the most gas to name in a call to the node, by what is known of the request so far.
func (s *simulation) neededGas() uint64 {
	if s.state.Network.Stack.OrdinaryGas == 0 {
		return s.gasCap()
	}
	needed := s.state.Network.Stack.OrdinaryGas
	if s.subject.Kind == verdict.Transaction && s.subject.Gas != nil {
		needed = max(needed, *s.subject.Gas)
	}
	if s.nodeGas != nil {
		needed = max(needed, s.nodeGas.estimate+s.nodeGas.estimate/4)
	}
	return min(needed, s.gasCap())
}

// withNeededGas returns a step as the node is asked about it.
func (s *simulation) withNeededGas(next step) chain.CallArgs {
	next.Gas = min(next.Gas, hexutil.Uint64(s.neededGas()))
	return next.CallArgs
}

// mayLackGas reports whether a step of a run used so much of the plan's ceiling that it, or a call within it, may have run out.
func (s *simulation) mayLackGas(p plan, r *run) bool {
	if p.gasCeiling == 0 || p.gasCeiling == s.gasCap() {
		return false
	}
	return slices.ContainsFunc(r.frames, func(top *frame) bool { return uint64(top.GasUsed) > p.gasCeiling/2 })
}

// reserveBreach says how a run breaks the stack's reserve rule, if it does. Monad holds a balance back, so that
// an account can pay for its transactions that are ordered but not yet run: no EOA
// may end below the lesser of the reserve and what it started with. Fees may
// come out of the reserve, and so play no part here.
func (s *simulation) reserveBreach(ctx context.Context, run *run) (string, error) {
	network := s.state.Network
	reserve := new(big.Int).Mul(big.NewInt(network.Stack.ReserveCoins), big.NewInt(params.Ether))
	reserveWords := fmt.Sprintf("%s's reserve of %d %s", network.Stack.Title, network.Stack.ReserveCoins, network.Coin)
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
		if payer.Kind != verdict.EOA || createdByRun || change.Sign() >= 0 || change.Plus(verdict.NewAmount(account.Balance)).Big().Cmp(reserve) >= 0 {
			continue
		}
		if payer.Proxy != nil {
			return fmt.Sprintf("it takes the delegated account %s below %s", p.From, reserveWords), nil
		}
		if busy, err := s.walletWasJustActive(ctx); busy || err != nil {
			return "it takes the wallet below " + reserveWords + ", which is allowed only two blocks after its last transaction", err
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
