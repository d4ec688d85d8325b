package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// outflows returns the most that can leave each account, apart from wraps, redemptions and moves between
// the operator's addresses. That is more than one run takes where the signature allows more. For a mined
// transaction it is what did leave.
func (f Facts) outflows() []traffic {
	isMined := f.Mined() != nil
	if isMined && f.Mined().Receipt.Status == 0 {
		return nil
	}
	// A refund is the payee's to make or not, so it counts only once it has been made. Under a call
	// that does not state what it does, the payee could as well be paying out a position of ours.
	lessRefunds := isMined && !slices.ContainsFunc(f.Meaning.Readings, job.Reading.IsOpen)
	var flows trafficList
	for _, account := range f.sim().Accounts {
		for _, flow := range f.trafficOf(account, f.staysOurs, lessRefunds) {
			*flows.of(flow.holder, flow.Token) = flow
		}
	}
	f.markUnlogged(flows)
	if !isMined || f.Simulation == nil {
		for _, signed := range f.signedMaximums() {
			flow := flows.of(signed.holder, signed.Token)
			flow.out, flow.signed = flow.out.Max(signed.out), signed.out
		}
	}
	for _, ceiling := range f.Meaning.Ceilings {
		if ceiling.Unlogged && !isMined && f.guarded(ceiling.Call.From) {
			flow := flows.of(ceiling.Call.From, ceiling.Token)
			flow.unlogged = flow.unlogged.Plus(ceiling.Most).Min(flow.out)
			flow.paidOut = flow.paidOut.Plus(ceiling.Most).Min(flow.unlogged)
		}
	}
	for _, payout := range f.payouts() {
		flow := flows.of(payout.Account, payout.Token)
		flow.out = flow.out.Plus(payout.Amount)
		if payout.isPassingFee {
			flow.indirect = flow.indirect.Plus(payout.Amount)
		}
		flow.unlogged = flow.unlogged.Plus(payout.Amount)
		flow.paidOut = flow.paidOut.Plus(payout.Amount)
	}
	f.matchRedemptions(flows)
	return flows
}

// staysOurs reports whether a transfer takes nothing from the operator.
func (f Facts) staysOurs(t verdict.Transfer) bool {
	return f.ours(t.From) && f.ours(t.To) || f.wraps(t)
}

// markUnlogged notes the outflows that a receipt would not show in full: a token that
// moves with no log, and the coin of an account that can pay from inside a call.
func (f Facts) markUnlogged(flows trafficList) {
	for i, flow := range flows {
		logged := f.flow(flow.Token, func(t verdict.Transfer) bool { return t.From == flow.holder })
		hasCode := f.Accounts[flow.holder].CodeHash != nil || f.Subject.Kind == verdict.UserOp || flow.holder != *f.Wallet()
		switch {
		case flow.Asset == verdict.Native && hasCode:
			flows[i].unlogged = flow.out
		case flow.out.Cmp(logged.Plus(logged.Share(1, 1000))) > 0:
			flows[i].unlogged = flow.out.Minus(logged)
		}
	}
}

// signedMaximums returns the most that the request's own words let leave. A pool that is thin today can take all of it tomorrow.
func (f Facts) signedMaximums() trafficList {
	var signed trafficList
	for _, t := range f.Meaning.Transfers {
		if t.From != t.To && !f.staysOurs(t) && !f.isRedeemedAtOnce(t) {
			signed.add(t.From, t.Token, t.Amount)
		}
	}
	for _, exchange := range f.Meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			if f.isSpent(exchange, outlay) {
				signed.add(exchange.Payer, outlay.Token, *outlay.Most)
			}
		}
	}
	for _, refund := range f.Meaning.Refunds {
		if !f.ours(refund.Receiver) {
			signed.add(refund.Safe, refund.Token, refund.Most)
		}
	}
	for _, flow := range f.unstatedMaximums() {
		signed.add(flow.holder, flow.Token, flow.out)
	}
	return slices.DeleteFunc(signed, func(flow traffic) bool { return !f.guarded(flow.holder) })
}

// unstatedMaximums returns, for each call that is not stated in full, what it was seen to take, or what it offers if that is more.
func (f Facts) unstatedMaximums() trafficList {
	var most trafficList
	seen, offered := map[job.CallID]trafficList{}, map[job.CallID]trafficList{}
	var offering []job.CallID
	offer := func(call job.CallID, token verdict.Token, amount verdict.Amount) {
		list, isListed := offered[call]
		if !isListed {
			offering = append(offering, call)
		}
		list.add(call.From, token, amount)
		offered[call] = list
	}
	for _, ceiling := range f.Meaning.Ceilings {
		offer(ceiling.Call, ceiling.Token, ceiling.Most)
	}
	for _, r := range f.Meaning.Readings {
		if f.offersCoin(r) {
			offer(r.ID(), f.Network.NativeToken(), r.Value)
		}
	}
	for _, call := range f.sim().Unstated {
		if f.exchangesIn(call.CallID) {
			continue
		}
		taken := seen[call.CallID]
		for _, t := range call.Moves {
			if f.isTaken(t) {
				taken.add(t.From, t.Token, t.Amount)
				most.add(t.From, t.Token, t.Amount)
			}
		}
		seen[call.CallID] = taken
	}
	for _, flow := range f.takenBesideExchanges() {
		most.add(flow.holder, flow.Token, flow.out)
	}
	for _, call := range offering {
		taken := seen[call]
		// The coin and the wrapped coin both count: a token that runs in the call can take the coin that was meant to pay.
		for _, flow := range offered[call] {
			most.add(flow.holder, flow.Token, flow.out.Minus(taken.of(flow.holder, flow.Token).out).Max(verdict.Amount{}))
		}
	}
	return most
}

// takenBesideExchanges returns what calls with signed terms take beyond those terms, as a multicall does in its other steps.
func (f Facts) takenBesideExchanges() trafficList {
	var beyond trafficList
	unused := map[job.CallID]*trafficList{} // what each call's terms can still account for
	for _, exchange := range f.Meaning.Exchanges {
		if unused[exchange.Call] == nil {
			unused[exchange.Call] = &trafficList{}
		}
		for _, outlay := range exchange.Gives {
			if f.isSpent(exchange, outlay) {
				unused[exchange.Call].add(exchange.Payer, outlay.Token, *outlay.Most)
			}
		}
	}
	for _, call := range f.sim().Unstated {
		for _, t := range call.Moves {
			if unused[call.CallID] == nil || !f.isTaken(t) {
				continue
			}
			terms := unused[call.CallID].of(t.From, t.Token)
			covered := terms.out.Min(t.Amount)
			terms.out = terms.out.Minus(covered)
			beyond.add(t.From, t.Token, t.Amount.Minus(covered))
		}
	}
	return beyond
}

// isTaken reports whether a transfer under an unstated call costs a guarded account its amount.
func (f Facts) isTaken(t verdict.Transfer) bool {
	return t.To != nobody && f.guarded(t.From) && !f.staysOurs(t) && !f.isRedeemedAtOnce(t)
}

// isSpent leaves out a wrap, and the shares that a vault takes back: the run says what becomes of those.
func (f Facts) isSpent(exchange job.Exchange, outlay job.Outlay) bool {
	isRedemption := exchange.Sort == job.Vault && outlay.Asset.Address() == exchange.Via
	return outlay.Most != nil && !isRedemption && !f.Network.IsWrapped(verdict.Asset(exchange.Via))
}

// isRedeemedAtOnce reports whether a transfer hands a pool its own token, which it burns.
func (f Facts) isRedeemedAtOnce(t verdict.Transfer) bool {
	return t.To == t.Asset.Address() && f.burnsAtOnce(t)
}

// exchangesIn reports whether a call that is not stated in full has signed terms all the same, as a router's can.
func (f Facts) exchangesIn(call job.CallID) bool {
	return slices.ContainsFunc(f.Meaning.Exchanges, func(e job.Exchange) bool { return e.Call == call })
}

// offersCoin reports whether a call sends away coin that no transfer or exchange accounts for.
func (f Facts) offersCoin(r job.Reading) bool {
	if r.Value.Sign() == 0 || r.Plain || r.Wraps || !r.IsOpen() {
		return false
	}
	return r.To == nil || !f.ours(*r.To) && !f.exchangesIn(r.ID())
}

// matchRedemptions notes how many of the shares that leave were burnt for their asset, which is then counted by where it goes.
func (f Facts) matchRedemptions(flows trafficList) {
	for i, shares := range flows {
		backing, isShare := f.sim().Backings[shares.Asset]
		isLeftOut := func(account verdict.AccountChanges) bool {
			return account.Account == shares.holder && f.settled(account)[shares.Key()]
		}
		if !isShare || backing.Worth.Sign() == 0 || slices.ContainsFunc(f.sim().Accounts, isLeftOut) {
			continue
		}
		burnt := f.flow(shares.Token, func(t verdict.Transfer) bool { return t.From == shares.holder && t.To == nobody })
		paid := f.flow(backing.Asset, func(t verdict.Transfer) bool { return f.ours(t.To) && !f.ours(t.From) })
		for _, payout := range f.payouts() {
			if payout.Account == shares.holder && f.unwrapped(payout.Asset) == f.unwrapped(backing.Asset.Asset) {
				paid = paid.Plus(payout.Amount)
			}
		}
		flows[i].paidOutFor = burnt.Min(paid.Times(backing.Shares).Over(backing.Worth))
	}
}
