package cost

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// addDeposits adds what calls put into their senders' own positions.
func (found recoveries) addDeposits(f job.Facts) {
	most := new(callAmounts)
	// named leaves out a repayment of all, which offers no amount.
	named := new(callAmounts)
	for _, deposit := range f.Meaning.Deposits {
		if deposit.Owner != deposit.Call.From || !f.Network.Can(deposit.Call.To, chain.KeepPositions) {
			continue
		}
		most.in(deposit.Call).add(deposit.Owner, deposit.Token, deposit.Most)
		if !deposit.IsWholeDebt {
			named.in(deposit.Call).add(deposit.Owner, deposit.Token, deposit.Most)
		}
	}
	for _, call := range most.calls {
		for _, deposit := range *most.in(call) {
			offered := offeredBy(f, call, deposit.Token)
			signed := offered.Max(takenBy(f, call, deposit.Token))
			// What the call's other steps offer stays lost, since a receipt does not show which step took what.
			otherSteps := offered.Minus(named.in(call).of(deposit.holder, deposit.Token).amount).Max(verdict.Amount{})
			covered := signed.Minus(otherSteps)
			// A call that repays "all" may take any amount, but only what it is booked for can be set against that.
			booked := covered
			if signed.Sign() == 0 {
				booked = f.MovedFrom(deposit.Token, deposit.holder)
			}
			key := holding{holder: deposit.holder, token: deposit.Key()}
			r := found[key]
			r.deposited = r.deposited.Plus(deposit.amount.Min(booked))
			r.covered = r.covered.Plus(covered)
			r.parts++
			found[key] = r
		}
	}
}

// offeredBy returns the most that the words of a call, and of any repeat of it, let it take.
func offeredBy(f job.Facts, call job.CallID, token verdict.Token) verdict.Amount {
	offered := offers(f).in(call).of(call.From, token).amount
	for _, exchange := range f.Meaning.Exchanges {
		for _, outlay := range spentIn(f, exchange) {
			if exchange.Call == call && outlay.Key() == token.Key() {
				offered = offered.Plus(*outlay.Most)
			}
		}
	}
	return offered
}

// takenBy returns what a trace shows a call, and any repeat of it, to take from its sender.
func takenBy(f job.Facts, call job.CallID, token verdict.Token) verdict.Amount {
	var taken verdict.Amount
	for _, unstated := range f.Run().Unstated {
		for _, t := range unstated.Moves {
			if unstated.CallID == call && t.From == call.From && t.To != nobody && t.Key() == token.Key() {
				taken = taken.Plus(t.Amount)
			}
		}
	}
	return taken
}

// paidBeyondOffers returns what a receipt shows lenders to take, beyond what they are offered, where that is no deposit.
// A repayment in shares names no amount. Only a trace would otherwise keep it from passing for a deposit beside it.
func paidBeyondOffers(f job.Facts, flow outflow) verdict.Amount {
	var beyond verdict.Amount
	if f.Mined() == nil {
		return beyond
	}
	paid := map[common.Address]verdict.Amount{}
	for _, t := range f.Run().Moves {
		if t.From == flow.holder && t.Key() == flow.Key() && f.Network.Can(t.To, chain.KeepPositions) {
			paid[t.To] = paid[t.To].Plus(t.Amount)
		}
	}
	for _, deposit := range f.Meaning.Deposits {
		delete(paid, deposit.Call.To)
	}
	for _, ceiling := range f.Meaning.Ceilings {
		if ceiling.Call.From == flow.holder && ceiling.Key() == flow.Key() {
			paid[ceiling.Call.To] = paid[ceiling.Call.To].Minus(ceiling.Most)
		}
	}
	for _, amount := range paid {
		beyond = beyond.Plus(amount.Max(verdict.Amount{}))
	}
	return beyond
}

func hasDeposit(f job.Facts, call job.CallID) bool {
	return slices.ContainsFunc(f.Meaning.Deposits, func(deposit job.Deposit) bool { return deposit.Call == call })
}
