package rules

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const batchDrain code = "batch-drain"

// drains finds several assets going to strangers at once, with nothing in return. That may be a
// payroll, which the operator must be able to approve, so only what no payroll does is rejected.
func drains(in Input) (found findings) {
	for _, account := range in.Run().Accounts {
		takings := takenFrom(in, account)
		assets := map[verdict.Asset]bool{}
		var payees []*common.Address
		for _, taken := range takings {
			assets[taken.Asset] = true
			payees = append(payees, &taken.Holder)
		}
		if len(assets) > 1 {
			found = append(found, batchDrain.with(rejectIf(isSweep(in, takings)),
				"%d different assets of %s would go at once to unknown parties, who give nothing back, as with a drainer.",
				len(assets), in.Name(account.Account)).WithTrustIn(verdict.TrustPayee, payees...))
		}
	}
	return found
}

// taking is what a stranger gets, or may take, of one asset of an account's.
type taking struct {
	cost.Stake
	// share is the part of the account's balance that is sent.
	share *big.Rat
	// isStanding marks a right that outlasts the request.
	isStanding bool
}

// isSweep reports whether parties that were never paid keep rights over several assets, or one of them gets the bulk of several.
func isSweep(in Input, takings []taking) bool {
	half := big.NewRat(1, 2)
	granted := map[verdict.Asset]bool{}
	shares := map[cost.Stake]*big.Rat{}
	seized := map[common.Address]verdict.Asset{}
	for _, taken := range takings {
		if in.Paid[taken.Holder] {
			continue
		}
		if taken.isStanding {
			granted[taken.Asset] = true
		}
		share := new(big.Rat).Add(cmp.Or(shares[taken.Stake], new(big.Rat)), taken.share)
		shares[taken.Stake] = share
		if !taken.isStanding && share.Cmp(half) <= 0 {
			continue
		}
		if other, hasOther := seized[taken.Holder]; hasOther && other != taken.Asset {
			return true
		}
		seized[taken.Holder] = taken.Asset
	}
	return len(granted) > 1
}

// takenFrom returns what strangers get, or may take, of an account's.
func takenFrom(in Input, account verdict.AccountChanges) []taking {
	// Where something comes back, pools that are paid on the way cannot be told from thieves.
	isTrade := len(in.Returns(account)) > 0
	transfers := slices.DeleteFunc(slices.Clone(account.Transfers), func(t verdict.Transfer) bool { return isAddedToPosition(in, t) })
	if isTrade {
		transfers = in.DirectTransfers()
	}
	var takings []taking
	for _, t := range transfers {
		if t.From != account.Account || t.Amount.Sign() == 0 || isSafeRefund(in, t) || isFeeOfDeposit(in, account, t) {
			continue
		}
		held, _ := in.Run().Holding(t.From, t.Token)
		share := new(big.Rat).Quo(t.Amount.Rat(), held.Before.Max(t.Amount).Rat())
		takings = append(takings, taking{Stake: cost.Stake{Holder: t.To, Asset: t.Asset}, share: share})
	}
	for _, grant := range in.Grants() {
		if grant.Owner == account.Account && (!isTrade || in.IsEOA(grant.Spender)) {
			stake := cost.Stake{Holder: grant.Spender, Asset: grant.Asset}
			takings = append(takings, taking{Stake: stake, share: new(big.Rat), isStanding: !isUsedUp(account, grant)})
		}
	}
	return slices.DeleteFunc(takings, func(taken taking) bool { return !isStrangerTo(in, account, taken.Holder) })
}

// isFeeOfDeposit reports whether a transfer is the coin that a call carries to a contract which also takes a token.
// Bridges charge their fee in this way. Beside a payment that the account orders itself, it is one more asset that leaves.
func isFeeOfDeposit(in Input, account verdict.AccountChanges, t verdict.Transfer) bool {
	if t.Asset != verdict.Native || in.IsEOA(t.To) {
		return false
	}
	held, _ := in.Run().Holding(t.From, t.Token)
	isCarried := slices.ContainsFunc(in.AllReadings(), func(r job.Reading) bool {
		return r.From == t.From && r.IsTo(t.To) && len(r.Selector) > 0 && r.Value.Cmp(t.Amount) == 0
	})
	if !isCarried || t.Amount.Cmp(held.Before.Share(1, 2)) > 0 {
		return false
	}
	return !slices.ContainsFunc(in.DirectTransfers(), func(other verdict.Transfer) bool {
		return other.From == t.From && other.Asset != verdict.Native && isStrangerTo(in, account, other.To)
	})
}

// isUsedUp reports whether nothing is left of an allowance when the request ends.
func isUsedUp(account verdict.AccountChanges, grant job.Grant) bool {
	return !grant.Signed && slices.ContainsFunc(account.Approvals, func(left verdict.Approval) bool {
		return left.SameRight(grant.Approval) && left.Amount.Sign() == 0
	})
}

// isStrangerTo reports whether a party is unknown, and gives an account nothing.
func isStrangerTo(in Input, account verdict.AccountChanges, party common.Address) bool {
	givesBack := slices.ContainsFunc(account.Transfers, func(t verdict.Transfer) bool {
		return t.To == account.Account && (t.From == party || t.Asset.Address() == party)
	})
	if holdsForLender(in, party) {
		return false
	}
	return party != nobody && !in.IsKnown(party) && !in.TrustsSpender(party) && !in.Network.Can(party, chain.TakePayments) && !givesBack
}
