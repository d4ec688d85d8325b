package rules

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// payout is what a contract pays to someone else on the word of one of our accounts, and not out of what
// that account pays it: a position, a deposit or a loan. No balance of ours shows the loss.
type payout struct {
	Account common.Address // on whose behalf
	verdict.Token
	To     common.Address
	Amount verdict.Amount

	isFee        bool // a small part of what the same call brings our accounts
	isPassingFee bool // a fee in an asset that a trade only passes through
}

// payouts looks at each call that does not state what it does, and at the recipients that the others name.
func (f Facts) payouts() []payout {
	if !f.Simulation.Succeeded() || f.sim().Engine == verdict.SignatureEngine || f.Subject.Concerns != nil {
		return nil
	}
	var found []payout
	for _, call := range f.unstatedCalls() {
		found = append(found, f.payoutsIn(call, nil)...)
	}
	named := map[common.Address][]common.Address{}
	for _, credit := range f.credits() {
		if f.guarded(credit.Payer) && !f.ours(credit.To) && !credit.Bought {
			named[credit.Payer] = append(named[credit.Payer], credit.To)
		}
	}
	for _, payer := range slices.SortedFunc(maps.Keys(named), common.Address.Cmp) {
		for _, p := range f.payoutsIn(job.UnstatedCall{CallID: job.CallID{From: payer}, Moves: f.sim().Moves}, named[payer]) {
			for _, counted := range found {
				if counted.To == p.To && f.unwrapped(counted.Asset) == f.unwrapped(p.Asset) {
					p.Amount = p.Amount.Minus(counted.Amount)
				}
			}
			if p.Amount.Sign() > 0 {
				found = append(found, p)
			}
		}
	}
	return found
}

// MovesOwnFundsOnly reports whether all that the request can cost leaves the accounts' own balances, and no position or deposit.
func (f Facts) MovesOwnFundsOnly() bool {
	hasUnloggedCeiling := slices.ContainsFunc(f.Meaning.Ceilings, func(c job.Ceiling) bool { return c.Unlogged })
	return !hasUnloggedCeiling && len(f.payouts()) == 0
}

// unstatedCalls puts all that moved down to each account that made such a call, where the run cannot tell the calls apart.
func (f Facts) unstatedCalls() []job.UnstatedCall {
	if f.sim().Traced {
		return f.sim().Unstated
	}
	var calls []job.UnstatedCall
	for _, r := range f.Meaning.Readings {
		isListed := slices.ContainsFunc(calls, func(call job.UnstatedCall) bool { return call.From == r.From })
		if r.IsOpen() && f.guarded(r.From) && !isListed && !f.onlyDrives(r) {
			calls = append(calls, job.UnstatedCall{CallID: r.ID(), Moves: f.sim().Moves})
		}
	}
	return calls
}

// onlyDrives reports whether a call goes to an account of ours whose own calls have been read. Any other could be posed as.
func (f Facts) onlyDrives(r job.Reading) bool {
	return r.To != nil && slices.ContainsFunc(f.Meaning.Readings, func(inner job.Reading) bool {
		return inner.From == *r.To && f.ours(inner.From) && inner.DataHash != r.DataHash
	})
}

// stake is one holder's interest in one asset. The coin and its wrapped form are one asset, and so are the items of a collection.
type stake struct {
	holder common.Address
	asset  verdict.Asset
}

// tally is the sum of some movements.
type tally struct {
	net, minted        map[stake]verdict.Amount
	paid, got, largest map[verdict.Asset]verdict.Amount // by our accounts, and the largest single move
	tokens             map[verdict.Asset]verdict.Token
	gave               map[common.Address]bool // the holders that end with less of some asset
}

func (f Facts) tallyOf(moves []verdict.Transfer, isOurs func(common.Address) bool) tally {
	t := tally{
		net: map[stake]verdict.Amount{}, minted: map[stake]verdict.Amount{},
		paid: map[verdict.Asset]verdict.Amount{}, got: map[verdict.Asset]verdict.Amount{}, largest: map[verdict.Asset]verdict.Amount{},
		tokens: map[verdict.Asset]verdict.Token{}, gave: map[common.Address]bool{},
	}
	for _, move := range moves {
		asset := f.unwrapped(move.Asset)
		isWrap := asset != move.Asset && move.From == nobody
		if isWrap && f.Mined() != nil && !isOurs(move.To) {
			continue // a receipt shows the wrapped coin that a contract gets, but not the coin that it gives for it
		}
		if t.tokens[asset].Asset == verdict.Native {
			t.tokens[asset] = move.Token
		}
		from, to := stake{move.From, asset}, stake{move.To, asset}
		t.net[from] = t.net[from].Minus(move.Amount)
		t.net[to] = t.net[to].Plus(move.Amount)
		t.largest[asset] = t.largest[asset].Max(move.Amount)
		switch {
		case f.wraps(move) || isOurs(move.From) == isOurs(move.To):
		case isOurs(move.From):
			t.paid[asset] = t.paid[asset].Plus(move.Amount)
		default:
			t.got[asset] = t.got[asset].Plus(move.Amount)
		}
		if move.From == nobody && !isWrap {
			t.minted[to] = t.minted[to].Plus(move.Amount)
		}
	}
	for s, amount := range t.net {
		t.gave[s.holder] = t.gave[s.holder] || amount.Sign() < 0
	}
	return t
}

// traded returns how much of each asset our accounts pay, is minted, or pools give for something else.
// That is what may pass from pool to pool. A contract that gives and gets nothing is paying out on someone's behalf.
func (t tally) traded(isOurs func(common.Address) bool) map[verdict.Asset]verdict.Amount {
	gets := map[common.Address]bool{nobody: true}
	for s, amount := range t.net {
		gets[s.holder] = gets[s.holder] || amount.Sign() > 0
	}
	traded := maps.Clone(t.paid)
	for s, amount := range t.net {
		if amount.Sign() < 0 && gets[s.holder] && !isOurs(s.holder) {
			traded[s.asset] = traded[s.asset].Minus(amount)
		}
	}
	return traded
}

// payoutsIn returns what others gain in some movements beyond what our accounts pay them. With a list of recipients, it looks only at those.
func (f Facts) payoutsIn(call job.UnstatedCall, only []common.Address) []payout {
	account := call.From
	// Any other account that the request acts for could be a thief's.
	isOurs := func(address common.Address) bool { return address == account || f.ours(address) }
	t := f.tallyOf(call.Moves, isOurs)
	isTrade := len(t.paid) > 0 && len(t.got) > 0
	// Anyone can make a pool and name it to a built-in router, so there no gain is passed over.
	var traded map[verdict.Asset]verdict.Amount
	if isTrade && !f.Network.Can(call.To, chain.HoldAllowances) {
		traded = t.traded(isOurs)
	}
	gains := slices.DeleteFunc(slices.Collect(maps.Keys(t.net)), func(s stake) bool {
		isWrap := s.asset == verdict.Native && f.Network.IsWrapped(verdict.Asset(s.holder))
		return t.net[s].Sign() <= 0 || s.holder == nobody || isOurs(s.holder) || isWrap
	})
	slices.SortFunc(gains, func(a, b stake) int {
		return cmp.Or(a.holder.Cmp(b.holder), a.asset.Address().Cmp(b.asset.Address()))
	})
	unpaid := map[verdict.Asset]verdict.Amount{}
	for _, s := range gains {
		unpaid[s.asset] = unpaid[s.asset].Plus(t.net[s])
	}
	for asset, amount := range t.paid {
		unpaid[asset] = unpaid[asset].Minus(amount)
	}
	var found []payout
	credits := f.credits()
	for _, s := range gains {
		isCredited := slices.ContainsFunc(credits, func(c job.Credit) bool { return c.To == s.holder })
		if only != nil && !slices.Contains(only, s.holder) {
			continue
		}
		amount := t.net[s]
		if isPool := traded != nil && t.gave[s.holder] && !isCredited; isPool {
			passedOn := amount.Min(traded[s.asset])
			traded[s.asset], amount = traded[s.asset].Minus(passedOn), amount.Minus(passedOn)
		}
		if !f.isMintOfOurs(account, s, len(t.paid) > 0, isCredited) {
			amount = amount.Minus(t.minted[s])
		}
		if amount = amount.Min(unpaid[s.asset]); amount.Sign() <= 0 {
			continue
		}
		unpaid[s.asset] = unpaid[s.asset].Minus(amount)
		p := payout{Account: account, Token: t.tokens[s.asset], To: s.holder, Amount: amount}
		p.isPassingFee = isTrade && t.got[s.asset].Sign() == 0 && amount.Cmp(t.largest[s.asset].Share(3, 100)) <= 0
		p.isFee = p.isPassingFee || amount.Cmp(t.got[s.asset].Share(1, 3)) <= 0
		found = append(found, p)
	}
	return found
}

// isMintOfOurs tells a loan that is minted for someone else from a receipt that our accounts have paid for,
// and from the fees that a protocol mints for itself.
func (f Facts) isMintOfOurs(account common.Address, s stake, isPaidFor, isCredited bool) bool {
	_, limited := f.Policy.LimitOn(f.Network, account, s.asset)
	isMoney := limited || f.Network.IsListedToken(verdict.Asset(s.asset.Address()))
	return isMoney || !isPaidFor && (isCredited || f.spellsOut(s.holder))
}

// spellsOut reports whether an address is in the request's own bytes, so that whoever wrote the request chose it.
func (f Facts) spellsOut(address common.Address) bool {
	var texts [][]byte
	switch s := f.Subject; {
	case s.Tx != nil:
		texts = append(texts, s.Data)
	case s.SafeTx != nil:
		texts = append(texts, s.SafeTx.Data)
	case s.UserOperation != nil:
		texts = append(texts, s.UserOperation.CallData)
	}
	calls := f.Subject.Calls
	if f.Meaning.Typed != nil {
		calls = f.Meaning.Typed.Calls
	}
	for _, call := range calls {
		texts = append(texts, call.Data)
	}
	return slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, address[:]) })
}
