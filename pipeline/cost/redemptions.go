package cost

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// settledTokens returns the receipts that an account redeems, and the debts that it repays. Their burns are no loss.
func settledTokens(f job.Facts, account verdict.AccountChanges) map[verdict.TokenKey]bool {
	// Any further burn counts as spent.
	const mostExamined = 50
	settled := map[verdict.TokenKey]bool{}
	losses := job.Losses(account)
	for _, loss := range losses[:min(len(losses), mostExamined)] {
		isBurnt := f.Moved(loss.Token, func(move verdict.Transfer) bool { return move.To == nobody }).Sign() > 0
		_, isShare := f.Run().Backings[loss.Asset]
		isMoney := loss.Asset == verdict.Native || f.Network.IsListedToken(loss.Asset) && !isShare
		if !isBurnt || isMoney || redemptionEscapesLimit(f, account.Account, loss.Token) {
			continue
		}
		causes := causesOfBurn(f, loss.Token)
		if causes.isOnlyLender() || closesPosition(f, account, loss) || isPaidFor(causes, account, loss) {
			settled[loss.Key()] = true
		}
	}
	if len(settled) > 0 && !keepsProceeds(f, account.Account) {
		return nil
	}
	return settled
}

// isPaidFor reports whether a burn comes with a payment that redeems or repays it.
func isPaidFor(causes burnCauses, account verdict.AccountChanges, burnt verdict.AssetChange) bool {
	f := causes.Facts
	if !causes.isOneCall() && !causes.burnsOnlyForWorth() {
		return false
	}
	if mayBeBurntByStranger(f, account.Account, burnt.Token) || !causes.isAskedFor(account.Account) {
		return false
	}
	return redeems(f, account, burnt) || repays(f, account, burnt)
}

// isEstablished keeps a token that is minted for the occasion from passing for the asset behind a receipt.
func isEstablished(f job.Facts, asset verdict.Asset, counterparty common.Address) bool {
	isMoney := asset == verdict.Native || f.Network.IsListedToken(asset) || f.IsListed(asset.Address())
	return counterparty != nobody && (isMoney || f.IsListed(counterparty))
}

// redeems reports whether a token that is burnt is a receipt, whose own contract, or a trusted one, pays out for it.
func redeems(f job.Facts, account verdict.AccountChanges, receipt verdict.AssetChange) bool {
	return slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		isFromIssuer := t.From == receipt.Asset.Address() || f.TrustsSpender(t.From)
		return t.To == account.Account && t.Asset != receipt.Asset && isFromIssuer && isEstablished(f, t.Asset, t.From)
	})
}

// repays reports whether a token that is burnt is a debt: as much of another is paid, and counts in its place.
func repays(f job.Facts, account verdict.AccountChanges, debt verdict.AssetChange) bool {
	return slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		hasSameUnits := t.Decimals != nil && debt.Decimals != nil && *t.Decimals == *debt.Decimals
		isAsMuch := hasSameUnits && t.Amount.Cmp(debt.Delta.Abs().Share(99, 100)) >= 0
		return t.From == account.Account && t.Asset != debt.Asset && !f.IsOurs(t.To) && isAsMuch && isEstablished(f, t.Asset, t.To)
	})
}

// keepsProceeds reports whether others get no more than the account and the operator's others pay them,
// and a small fee. If they do, something of the account's was redeemed in their favour.
func keepsProceeds(f job.Facts, account common.Address) bool {
	if slices.ContainsFunc(f.Credits(), func(credit job.Credit) bool { return !f.IsOurs(credit.To) && credit.To != credit.Payer }) {
		return false
	}
	isOurs := ownersWith(f, account)
	gained := map[Stake]verdict.Amount{}
	allowed := map[verdict.Asset]verdict.Amount{}
	for _, move := range f.Run().Moves {
		from, to := StakesOf(f, move)
		gained[from] = gained[from].Minus(move.Amount)
		if move.From != nobody {
			gained[to] = gained[to].Plus(move.Amount)
		}
		if isOurs(move.From) {
			allowed[to.Asset] = allowed[to.Asset].Plus(move.Amount)
		} else if isOurs(move.To) {
			allowed[to.Asset] = allowed[to.Asset].Plus(move.Amount.Share(3, 100))
		}
	}
	for stake, gain := range gained {
		if gain.Sign() <= 0 || stake.Holder == nobody || isOurs(stake.Holder) || f.Network.IsWrapped(verdict.Asset(stake.Holder)) {
			continue
		}
		allowed[stake.Asset] = allowed[stake.Asset].Minus(gain)
		if allowed[stake.Asset].Sign() < 0 {
			return false
		}
	}
	return true
}

// redeemedPart returns how many of the shares that leave were burnt for their asset, which is then counted by where it goes.
func redeemedPart(f job.Facts, shares outflow, payouts []Payout) verdict.Amount {
	backing, isShare := f.Run().Backings[shares.Asset]
	isLeftOut := func(account verdict.AccountChanges) bool {
		return account.Account == shares.holder && settledTokens(f, account)[shares.Key()]
	}
	if !isShare || backing.Worth.Sign() == 0 || slices.ContainsFunc(f.Run().Accounts, isLeftOut) {
		return verdict.Amount{}
	}
	paid := paidForShares(causesOfBurn(f, shares.Token), shares.holder, backing)
	for _, payout := range payouts {
		if payout.Account == shares.holder && f.Network.Unwrapped(payout.Asset) == f.Network.Unwrapped(backing.Asset.Asset) {
			paid = paid.Plus(payout.Amount)
		}
	}
	burnt := f.MovedBetween(shares.Token, shares.holder, nobody)
	return burnt.Min(paid.Times(backing.Shares).Over(backing.Worth))
}

// paidForShares returns how much of their asset the operator's accounts get for one holder's shares.
func paidForShares(causes burnCauses, holder common.Address, backing chain.Backing) verdict.Amount {
	f := causes.Facts
	shares := outflow{holder: holder, Token: causes.token}
	if mayBeBurntByStranger(f, shares.holder, shares.Token) {
		return verdict.Amount{}
	}
	isPaidToUs := func(t verdict.Transfer) bool { return f.IsOurs(t.To) && !f.IsOurs(t.From) }
	if causes.isRedeemedByOnlyCall(holder) {
		return f.Moved(backing.Asset, isPaidToUs)
	}
	if !causes.burnsOnlyForWorth() {
		return verdict.Amount{}
	}
	// Another call can have the issuer pay for something else, such as another holder's shares.
	paid := f.Moved(backing.Asset, func(t verdict.Transfer) bool { return isPaidToUs(t) && t.From == shares.Asset.Address() })
	return paid.Min(statedProceeds(f, shares, backing))
}

// statedProceeds returns how much of its asset a vault is told to pay the operator's accounts for one holder's shares.
func statedProceeds(f job.Facts, shares outflow, backing chain.Backing) verdict.Amount {
	var proceeds verdict.Amount
	for _, exchange := range f.Meaning.Exchanges {
		if exchange.Sort != job.Vault || exchange.Payer != shares.holder || exchange.Via != shares.Asset.Address() {
			continue
		}
		outlay := exchange.Gives[0]
		receipt := exchange.Gets[0]
		if outlay.Asset != shares.Asset || !f.IsOurs(receipt.To) {
			continue
		}
		// A redemption names its shares, and a withdrawal its proceeds.
		if outlay.Most != nil {
			proceeds = proceeds.Plus(backing.Of(*outlay.Most))
		} else {
			proceeds = proceeds.Plus(receipt.Least)
		}
	}
	return proceeds
}
