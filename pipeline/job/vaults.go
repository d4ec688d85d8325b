package job

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// vaultRounding is how many base units a vault's payout can lose by rounding.
var vaultRounding = verdict.AmountOf(10)

// IsRedemption reports whether an exchange gives a vault its own shares back, by withdraw or by redeem.
func (e Exchange) IsRedemption() bool {
	return e.Sort == Vault && e.Gives[0].Asset.Address() == e.Via
}

// isCappedInRun reports whether a vault pays another account less in a run than the request asks for.
// Some vaults cap a request at what the owner has, or at what they can pay. Both can grow before it is mined.
func (f Facts) isCappedInRun(exchange Exchange) bool {
	if !exchange.IsRedemption() || exchange.Gets[0].To == exchange.Payer || !f.WasRun() || f.Mined() != nil {
		return false
	}
	if f.burnsAllNamedShares(exchange) {
		return false
	}
	return !f.paysAllThatIsNamed(exchange.Gets[0]) || !f.takesSharesForAllThatIsNamed(exchange)
}

// takesSharesForAllThatIsNamed reports whether a vault takes shares of about the worth that their owner asks it to pay.
// A payment alone does not show that, since any other call's contract can make up what the vault does not pay.
func (f Facts) takesSharesForAllThatIsNamed(redemption Exchange) bool {
	shares := redemption.Gives[0].Token
	backing, hasRate := f.Run().Backings[shares.Asset]
	if !hasRate {
		return false
	}
	var named verdict.Amount
	for _, other := range f.Meaning.Exchanges {
		if other.IsRedemption() && other.Via == redemption.Via && other.Payer == redemption.Payer {
			proceeds, _ := f.proceedsNamedBy(other, other.Gets[0])
			named = named.Plus(proceeds)
		}
	}
	var nobody common.Address
	taken := f.MovedBetween(shares, redemption.Payer, nobody).Plus(f.MovedBetween(shares, redemption.Payer, redemption.Via))
	for _, stated := range f.Meaning.Transfers {
		if stated.From == redemption.Payer && stated.Key() == shares.Key() && (stated.To == nobody || stated.To == redemption.Via) {
			taken = taken.Minus(stated.Amount)
		}
	}
	// The rate is from before the run, in which the vault may add interest.
	interest := named.Share(1, 1000)
	return backing.Of(taken).Plus(interest).Plus(vaultRounding).Cmp(named) >= 0
}

// burnsAllNamedShares is false if the owner also withdraws from the vault, since those shares could pass for the named ones.
func (f Facts) burnsAllNamedShares(redemption Exchange) bool {
	var named verdict.Amount
	for _, other := range f.Meaning.Exchanges {
		if !other.IsRedemption() || other.Via != redemption.Via || other.Payer != redemption.Payer {
			continue
		}
		if other.Gives[0].Most == nil {
			return false
		}
		named = named.Plus(*other.Gives[0].Most)
	}
	var nobody common.Address
	return f.MovedBetween(redemption.Gives[0].Token, redemption.Payer, nobody).Cmp(named) >= 0
}

// paysAllThatIsNamed reports whether a recipient gets as much of a token as all of the request's exchanges name for it.
// What our accounts pay it, and what an unstated call does, makes up for none of that.
func (f Facts) paysAllThatIsNamed(like Receipt) bool {
	var named verdict.Amount
	for _, exchange := range f.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			if receipt.To != like.To || receipt.Key() != like.Key() {
				continue
			}
			amount, isKnown := f.proceedsNamedBy(exchange, receipt)
			if !isKnown {
				return false
			}
			named = named.Plus(amount)
		}
	}
	isPayment := func(move verdict.Transfer) bool {
		return move.To == like.To && move.Key() == like.Key() && !f.IsOurs(move.From)
	}
	paid := f.Moved(like.Token, isPayment)
	for _, call := range f.Run().Unstated {
		for _, move := range call.Moves {
			if isPayment(move) {
				paid = paid.Minus(move.Amount)
			}
		}
	}
	return paid.Plus(vaultRounding).Cmp(named) >= 0
}

// proceedsNamedBy returns the worth of the shares that a redemption names, and the minimum of any other exchange.
func (f Facts) proceedsNamedBy(exchange Exchange, receipt Receipt) (_ verdict.Amount, isKnown bool) {
	if !exchange.IsRedemption() || exchange.Gives[0].Most == nil {
		return receipt.Least, true
	}
	backing, hasRate := f.Run().Backings[exchange.Gives[0].Asset]
	if !hasRate {
		return verdict.Amount{}, false
	}
	return backing.Of(*exchange.Gives[0].Most), true
}
