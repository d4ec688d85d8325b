package simulate

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	transferFromSelector = chain.Selector("transferFrom(address,address,uint256)")
	unwrapSelector       = chain.Selector("withdraw(uint256)")
)

// overdraft names the likely cause of a failure: the request pays more of the coin, or of a token, than the wallet has.
// Ahead of its turn there is no telling, since an earlier transaction may bring what is missing.
func (s *simulation) overdraft(ctx context.Context, first execution) *job.Shortfall {
	if s.plan.isAheadOfTurn {
		return nil
	}
	var needs verdict.Amount
	for _, reading := range s.job.Meaning.Readings {
		if reading.From == s.wallet && !reading.Wraps && !reading.Delegate {
			needs = needs.Plus(reading.Value)
		}
	}
	if has := verdict.NewAmount(s.sender.Balance); has.Cmp(needs) < 0 {
		return &job.Shortfall{Token: s.state.Network.NativeToken(), Has: has, Needs: needs}
	}
	return s.tokenOverdraft(ctx, first)
}

// tokenOverdraft looks at the calls and not at the revert, since WETH and USDT give no reason.
func (s *simulation) tokenOverdraft(ctx context.Context, first execution) *job.Shortfall {
	tally := paymentTally{facts: s.facts, needs: map[common.Address]verdict.Amount{}}
	tally.add(first.run.frames)
	if tally.refusedBy == nil {
		return nil
	}
	held := erc20Balance(tokenAt(*tally.refusedBy), s.wallet)
	answers, err := first.engine.compare(ctx, []chain.Query{held.query()})
	if err != nil {
		// The failure itself is reported all the same.
		return nil
	}
	has, isKnown := held.amountIn(answers.before)
	needs := tally.needs[*tally.refusedBy]
	if !isKnown || has.Cmp(needs) >= 0 {
		return nil
	}
	return &job.Shortfall{Token: held.token, Has: has, Needs: needs}
}

// paymentTally adds up what the calls of a run ask of the wallet's tokens, less what they pay it.
type paymentTally struct {
	*facts
	needs map[common.Address]verdict.Amount
	// refusedBy is the token that last failed a payment of the wallet's.
	refusedBy *common.Address
}

func (t *paymentTally) add(frames []*frame) {
	for _, call := range frames {
		from, to, amount := t.paymentIn(call)
		if to == t.wallet && !call.failed() {
			t.needs[call.To] = t.needs[call.To].Minus(amount)
		}
		if from == t.wallet {
			t.needs[call.To] = t.needs[call.To].Plus(amount)
		}
		if from == t.wallet && call.failed() {
			t.refusedBy = &call.To
		}
		t.add(call.Calls)
	}
}

// paymentIn returns zero values for a call that is no payment of a token.
func (t *paymentTally) paymentIn(call *frame) (from, to common.Address, amount verdict.Amount) {
	if call.Type != callFrame || len(call.Input) < selectorSize {
		return from, to, amount
	}
	arguments := chain.Answer(call.Input[selectorSize:])
	address := func(i int) common.Address { return arguments.Word(i).Address() }
	number := func(i int) verdict.Amount {
		n, _ := arguments.Word(i).Number()
		return verdict.NewAmount(n)
	}
	switch {
	case call.callsAnyOf([][]byte{transferSelector}):
		return call.From, address(0), number(1)
	case call.callsAnyOf([][]byte{transferFromSelector}):
		return address(0), address(1), number(2)
	case call.callsAnyOf([][]byte{unwrapSelector}) && t.state.Network.Canonical(call.To).Role == chain.Wrapped:
		return call.From, to, number(0)
	default:
		return from, to, amount
	}
}
