package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// traffic is what one account gives and gets of one token.
type traffic struct {
	holder common.Address
	verdict.Token
	out, in verdict.Amount

	signed     verdict.Amount // the most that the request's words let leave, redemptions apart
	unlogged   verdict.Amount // see Spend.Unlogged
	paidOut    verdict.Amount // see Spend.PaidOut
	indirect   verdict.Amount // the part of out that is not in Spend.Direct
	paidOutFor verdict.Amount // of a share: the part of out whose asset is counted apart
}

// trafficList has one entry for each account and token.
type trafficList []traffic

// of returns an entry, which it adds if there is none. The pointer holds until the next call.
func (l *trafficList) of(holder common.Address, token verdict.Token) *traffic {
	key := token.Key()
	i := slices.IndexFunc(*l, func(t traffic) bool { return t.holder == holder && t.Asset == token.Asset && t.Key() == key })
	if i < 0 {
		i = len(*l)
		*l = append(*l, traffic{holder: holder, Token: token})
	}
	return &(*l)[i]
}

func (l *trafficList) add(holder common.Address, token verdict.Token, out verdict.Amount) {
	flow := l.of(holder, token)
	flow.out = flow.out.Plus(out)
}

// trafficOf leaves out the exempt transfers, and the burns of receipts and debts. It sets nothing
// against a payment but, with lessRefunds, a later refund from a built-in router: the net change would let a
// request withdraw, borrow or claim what it gives away.
func (f Facts) trafficOf(account verdict.AccountChanges, exempt func(verdict.Transfer) bool, lessRefunds bool) []traffic {
	settled := f.settled(account)
	leftOut := func(t verdict.Transfer) bool {
		return exempt(t) || settled[t.Key()] && (t.To == nobody || f.isRedeemedAtOnce(t))
	}
	type deal struct {
		token verdict.TokenKey
		with  common.Address
	}
	var (
		tokens       []verdict.Token
		net, out, in = map[verdict.TokenKey]verdict.Amount{}, map[verdict.TokenKey]verdict.Amount{}, map[verdict.TokenKey]verdict.Amount{}
		paid         = map[deal]verdict.Amount{}
	)
	add := func(token verdict.Token, change verdict.Amount) {
		if _, seen := net[token.Key()]; !seen {
			tokens = append(tokens, token)
		}
		net[token.Key()] = net[token.Key()].Plus(change)
	}
	for _, change := range account.Assets {
		add(change.Token, change.Delta)
	}
	for _, t := range account.Transfers {
		var none verdict.Amount
		switch key, leaves := t.Key(), t.From == account.Account; {
		case t.From == t.To:
		case leftOut(t) && leaves:
			add(t.Token, t.Amount)
		case leftOut(t):
			add(t.Token, none.Minus(t.Amount))
		case leaves:
			add(t.Token, none)
			out[key], paid[deal{key, t.To}] = out[key].Plus(t.Amount), paid[deal{key, t.To}].Plus(t.Amount)
		case !f.Network.Can(t.From, chain.RouteSwaps): // Any payee but a router could be paying out a deposit of ours.
			in[key] = in[key].Plus(t.Amount)
		default:
			refund := t.Amount.Min(paid[deal{key, t.From}])
			paid[deal{key, t.From}] = paid[deal{key, t.From}].Minus(refund)
			in[key] = in[key].Plus(t.Amount.Minus(refund))
			if lessRefunds {
				out[key] = out[key].Minus(refund)
			}
		}
	}
	var list []traffic
	for _, token := range tokens {
		// What leaves with no log shows in the balance alone.
		gone := out[token.Key()].Max(net[token.Key()].Neg())
		list = append(list, traffic{holder: account.Account, Token: token, out: gone, in: in[token.Key()]})
	}
	return list
}

// settled returns the receipts that an account redeems, and the debts that it repays.
func (f Facts) settled(account verdict.AccountChanges) map[verdict.TokenKey]bool {
	const mostExamined = 50 // any further burn counts as spent
	settled, lost := map[verdict.TokenKey]bool{}, losses(account)
	for _, loss := range lost[:min(len(lost), mostExamined)] {
		burnt := slices.ContainsFunc(f.sim().Moves, func(m verdict.Transfer) bool { return m.To == nobody && m.Key() == loss.Key() })
		if burnt && loss.Asset != verdict.Native && !f.Network.IsListedToken(verdict.Asset(loss.Asset.Address())) && (f.redeems(account, loss) || f.repays(account, loss)) {
			settled[loss.Key()] = true
		}
	}
	if len(settled) > 0 && !f.keepsProceeds() {
		return nil
	}
	return settled
}

// returns leaves out of an account's gains what it only wraps or unwraps.
func (f Facts) returns(account verdict.AccountChanges) []verdict.AssetChange {
	return slices.DeleteFunc(gains(account), func(gain verdict.AssetChange) bool {
		wrapped := f.flow(gain.Token, func(t verdict.Transfer) bool { return t.To == account.Account && f.wraps(t) })
		return gain.Delta.Cmp(wrapped) <= 0
	})
}

// wraps reports whether a transfer is one side of wrapping or unwrapping the coin. For one of our accounts the other
// side must be there too, since the wrapped coin can also be sent to the zero address, or be minted for someone else.
func (f Facts) wraps(t verdict.Transfer) bool {
	moved := func(asset verdict.Asset, from, to common.Address) verdict.Amount {
		return f.flow(verdict.Token{Asset: asset}, func(move verdict.Transfer) bool { return move.From == from && move.To == to })
	}
	switch isWrapped := f.Network.IsWrapped(t.Asset); {
	case isWrapped && t.To == nobody:
		return !f.guarded(t.From) || moved(t.Asset, t.From, nobody).Cmp(moved(verdict.Native, t.Asset.Address(), t.From)) <= 0
	case t.Asset == verdict.Native && f.Network.IsWrapped(verdict.Asset(t.To)):
		return !f.guarded(t.From) || moved(t.Asset, t.From, t.To).Cmp(moved(verdict.Asset(t.To), nobody, t.From)) <= 0
	default:
		return isWrapped && t.From == nobody || t.Asset == verdict.Native && f.Network.IsWrapped(verdict.Asset(t.From))
	}
}

// isEstablished keeps a token that is minted for the occasion from passing for the asset behind a receipt.
func (f Facts) isEstablished(asset verdict.Asset, other common.Address) bool {
	return other != nobody && (asset == verdict.Native || f.Network.IsListedToken(verdict.Asset(asset.Address())) || f.trusted(other) || f.trusted(asset.Address()))
}

// redeems reports whether a token that is burnt is a receipt, whose own contract, or a trusted one, pays out for it.
func (f Facts) redeems(account verdict.AccountChanges, receipt verdict.AssetChange) bool {
	return slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		return t.To == account.Account && t.Asset != receipt.Asset && (t.From == receipt.Asset.Address() || f.trustsSpender(t.From)) && f.isEstablished(t.Asset, t.From)
	})
}

// repays reports whether a token that is burnt is a debt: as much of another is paid, and counts in its place.
func (f Facts) repays(account verdict.AccountChanges, debt verdict.AssetChange) bool {
	return slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		sameUnits := t.Decimals != nil && debt.Decimals != nil && *t.Decimals == *debt.Decimals
		return t.From == account.Account && t.Asset != debt.Asset && !f.ours(t.To) && f.isEstablished(t.Asset, t.To) &&
			sameUnits && t.Amount.Cmp(debt.Delta.Abs().Share(99, 100)) >= 0
	})
}

// keepsProceeds reports whether others get no more than our accounts pay them,
// and a small fee. If they do, something of ours was redeemed in their favour.
func (f Facts) keepsProceeds() bool {
	if slices.ContainsFunc(f.credits(), func(c job.Credit) bool { return !f.ours(c.To) && c.To != c.Payer }) {
		return false
	}
	gained, allowed := map[stake]verdict.Amount{}, map[verdict.Asset]verdict.Amount{}
	for _, move := range f.sim().Moves {
		from, to := stake{move.From, f.unwrapped(move.Asset)}, stake{move.To, f.unwrapped(move.Asset)}
		if gained[from] = gained[from].Minus(move.Amount); move.From != nobody {
			gained[to] = gained[to].Plus(move.Amount)
		}
		switch {
		case f.guarded(move.From):
			allowed[to.asset] = allowed[to.asset].Plus(move.Amount)
		case f.guarded(move.To):
			allowed[to.asset] = allowed[to.asset].Plus(move.Amount.Share(3, 100))
		}
	}
	for s, gain := range gained {
		if gain.Sign() > 0 && s.holder != nobody && !f.guarded(s.holder) && !f.Network.IsWrapped(verdict.Asset(s.holder)) {
			if allowed[s.asset] = allowed[s.asset].Minus(gain); allowed[s.asset].Sign() < 0 {
				return false
			}
		}
	}
	return true
}
