package cost

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// SignedMaximum returns the most of a token that a request's own words let leave an account.
func SignedMaximum(f job.Facts, holder common.Address, token verdict.Token) verdict.Amount {
	signed := signedMaximums(f)
	return signed.of(holder, token).amount
}

// signedMaximums returns the most that the request's own words let leave. A pool that is thin today can take all of it tomorrow.
func signedMaximums(f job.Facts) outflows {
	var signed outflows
	for _, t := range f.Meaning.Transfers {
		if t.From != t.To && !staysOurs(f, t) {
			signed.add(t.From, t.Token, t.Amount)
		}
	}
	for _, exchange := range f.Meaning.Exchanges {
		for _, outlay := range spentIn(f, exchange) {
			signed.add(exchange.Payer, outlay.Token, *outlay.Most)
		}
	}
	for _, refund := range f.Meaning.Refunds {
		if !f.IsOurs(refund.Receiver) || handsOverPosition(f, largestTransferOf(refund)) {
			signed.add(refund.Safe, refund.Token, refund.Most)
		}
	}
	for _, flow := range unstatedMaximums(f) {
		signed.add(flow.holder, flow.Token, flow.amount)
	}
	return slices.DeleteFunc(signed, func(flow outflow) bool { return !f.IsGuarded(flow.holder) })
}

// largestTransferOf returns what a Safe refunds if its call uses all of its gas.
func largestTransferOf(refund job.Refund) verdict.Transfer {
	return verdict.Transfer{Token: refund.Token, From: refund.Safe, To: refund.Receiver, Amount: refund.Most}
}

// spentIn leaves out a wrap, and the shares that a vault takes back. The run says what becomes of those.
func spentIn(f job.Facts, exchange job.Exchange) []job.Outlay {
	return slices.DeleteFunc(slices.Clone(exchange.Gives), func(outlay job.Outlay) bool {
		return outlay.Most == nil || exchange.IsRedemption() || f.Network.IsWrapped(verdict.Asset(exchange.Via))
	})
}

// callAmounts has amounts for each call, in the order in which the calls were first met.
type callAmounts struct {
	calls []job.CallID
	of    map[job.CallID]*outflows
}

func (c *callAmounts) in(call job.CallID) *outflows {
	if c.of == nil {
		c.of = map[job.CallID]*outflows{}
	}
	if c.of[call] == nil {
		c.of[call] = new(outflows)
		c.calls = append(c.calls, call)
	}
	return c.of[call]
}

// unstatedMaximums returns, for each call that is not stated in full,
// what it takes beyond its signed terms, or what it offers if that is more.
func unstatedMaximums(f job.Facts) outflows {
	var most outflows
	terms := exactTerms(f)
	offered := offers(f)
	for _, call := range f.Run().Unstated {
		for _, t := range call.Moves {
			if t.To == nobody || !f.IsGuarded(t.From) || staysOurs(f, t) || isRedeemedAtOnce(f, t) {
				continue
			}
			beyondTerms := terms.in(call.CallID).take(t.From, t.Token, t.Amount)
			most.add(t.From, t.Token, beyondTerms)
			// What a swap takes uses up no offer, since its own maximum stands beside that.
			if !hasExchange(f, call.CallID) {
				offered.in(call.CallID).take(t.From, t.Token, beyondTerms)
			}
		}
	}
	// The coin and the wrapped coin both count: a token that runs in the call can take the coin that was meant to pay.
	for _, call := range offered.calls {
		for _, rest := range *offered.in(call) {
			most.add(rest.holder, rest.Token, rest.amount)
		}
	}
	return slices.DeleteFunc(most, func(flow outflow) bool { return flow.amount.Sign() == 0 })
}

// take lowers an entry by an amount, and returns the part of it that the entry did not cover.
func (list *outflows) take(holder common.Address, token verdict.Token, amount verdict.Amount) (rest verdict.Amount) {
	flow := list.of(holder, token)
	covered := flow.amount.Min(amount)
	flow.amount = flow.amount.Minus(covered)
	return amount.Minus(covered)
}

// exactTerms returns what each call is sure to take under signed terms, which is counted by those terms.
// A swap is left out, as it may take less than its maximum, and another step could hide in the rest.
func exactTerms(f job.Facts) *callAmounts {
	terms := new(callAmounts)
	for _, exchange := range f.Meaning.Exchanges {
		if exchange.Sort == job.Swap {
			continue
		}
		for _, outlay := range spentIn(f, exchange) {
			terms.in(exchange.Call).add(exchange.Payer, outlay.Token, *outlay.Most)
		}
	}
	return terms
}

// offers returns the most that each call's words let its contract take, where they do not say what else it does.
func offers(f job.Facts) *callAmounts {
	offered := new(callAmounts)
	for _, ceiling := range f.Meaning.Ceilings {
		offered.in(ceiling.Call).add(ceiling.Call.From, ceiling.Token, ceiling.Most)
	}
	for _, bound := range f.Run().Bounds {
		for _, exposure := range bound.Allowances {
			offered.in(bound.CallID).add(bound.From, exposure.Token, exposure.Most)
		}
	}
	for _, r := range f.Meaning.Readings {
		if offersCoin(f, r) {
			offered.in(r.ID()).add(r.From, f.Network.NativeToken(), r.Value)
		}
	}
	return offered
}

// offersCoin reports whether a call sends away coin that no transfer or exchange accounts for.
func offersCoin(f job.Facts, r job.Reading) bool {
	// A position manager's steps share the coin of the call that holds them, and none of them states it.
	passesCoinOn := r.Wraps && !f.Network.Can(r.ID().To, chain.KeepPositions)
	if r.Value.Sign() == 0 || r.Plain || passesCoinOn || !r.IsOpen() {
		return false
	}
	return r.To == nil || !f.IsOurs(*r.To) && !hasExchange(f, r.ID())
}

func hasExchange(f job.Facts, call job.CallID) bool {
	return slices.ContainsFunc(f.Meaning.Exchanges, func(exchange job.Exchange) bool { return exchange.Call == call })
}
