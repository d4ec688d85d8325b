package cost

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A burn is excused by a payment only if the two belong together. Anyone can add a call that makes such a payment,
// and a receipt does not say which call did what. So the functions here go by the request's words.

var approveSelector = chain.Selector("approve(address,uint256)")

// burnCauses are the calls of a request that could burn one token.
type burnCauses struct {
	job.Facts
	token verdict.Token
	calls []job.Reading
}

// causesOfBurn leaves out the calls that only hold others, and approvals of the token or of a listed one, which move nothing.
func causesOfBurn(f job.Facts, token verdict.Token) burnCauses {
	calls := slices.DeleteFunc(slices.Clone(f.Meaning.Readings), func(r job.Reading) bool {
		target := verdict.Asset(r.ID().To)
		isApproval := !r.IsOpen() && bytes.Equal(r.Selector, approveSelector)
		movesNothing := isApproval && (target == token.Asset || f.Network.IsListedToken(target))
		return r.Wraps || onlyDrives(f, r) || movesNothing
	})
	return burnCauses{Facts: f, token: token, calls: calls}
}

// isOneCall reports whether one call is the cause of all that a request moves, so that its payments belong to its burn.
func (b burnCauses) isOneCall() bool {
	return len(b.calls) <= 1 && len(b.Meaning.Refunds) == 0
}

// burnsOnlyForWorth reports whether none of the calls could burn the token without paying for it.
// That holds of a lender's receipts and debts, and of a vault's shares while built-in code reads every call.
func (b burnCauses) burnsOnlyForWorth() bool {
	if isLendersToken(b.Facts, b.token) {
		return true
	}
	callsVault := slices.ContainsFunc(b.Meaning.Exchanges, func(exchange job.Exchange) bool {
		return exchange.Sort == job.Vault && exchange.Via == b.token.Asset.Address()
	})
	return callsVault && !b.hasUnreadCall()
}

func (b burnCauses) hasUnreadCall() bool {
	return slices.ContainsFunc(b.calls, func(r job.Reading) bool {
		return r.IsOpen() && cmp.Or(r.Ours, r.Trust) != verdict.TrustBuiltin
	})
}

// isAskedFor reports whether a request's own calls account for all that it burns of the token. Any other call, even one
// that built-in code reads, can run a thief's token, which then burns more under an allowance that no receipt need show.
func (b burnCauses) isAskedFor(holder common.Address) bool {
	return isLendersToken(b.Facts, b.token) || b.isRedeemedByOnlyCall(holder) || b.isPaidInFull(holder)
}

// isRedeemedByOnlyCall reports whether a request has one call, which no stranger can make burn more of the token.
func (b burnCauses) isRedeemedByOnlyCall(holder common.Address) bool {
	asksToRedeem := func(r job.Reading) bool {
		return r.IsTo(b.token.Asset.Address()) || b.IsListed(r.ID().To) || withdrawsFromPool(b.Facts, r, holder, b.token)
	}
	return b.isOneCall() && (isLendersToken(b.Facts, b.token) || slices.ContainsFunc(b.calls, asksToRedeem))
}

// isPaidInFull reports whether the operator's accounts get the whole worth of the shares that one of them burns at a vault.
func (b burnCauses) isPaidInFull(holder common.Address) bool {
	backing, isShare := b.Run().Backings[b.token.Asset]
	if !isShare || backing.Worth.Sign() == 0 {
		return false
	}
	burnt := b.MovedBetween(b.token, holder, nobody)
	paid := paidForShares(b, holder, backing)
	return burnt.Sign() > 0 && paid.Plus(receiptRounding).Cmp(backing.Of(burnt)) >= 0
}

// isLendersToken reports whether a token records a deposit or a debt at a lender. No allowance lets a spender burn one.
func isLendersToken(f job.Facts, token verdict.Token) bool {
	return f.Run().Backings[token.Asset].IsReceipt || f.Network.Can(token.Asset.Address(), chain.KeepPositions)
}

// mayBeBurntByStranger reports whether someone else could have chosen where the proceeds of a burn go.
// No run can clear such a burn: a thief can pay dust for it, and hide the rest as new shares, or as coin that leaves no log.
func mayBeBurntByStranger(f job.Facts, holder common.Address, token verdict.Token) bool {
	return f.Subject.Concerns != nil || SignedMaximum(f, holder, token).Sign() > 0
}

// withdrawsFromPool reports whether a call names the pool that issues some shares, by the tokens that this pays out.
// No code but that of the pool's own tokens then runs in the call.
func withdrawsFromPool(f job.Facts, r job.Reading, holder common.Address, shares verdict.Token) bool {
	// A pool burns only the shares that it has been sent.
	if len(r.PoolTokens) == 0 || f.MovedBetween(shares, holder, nobody).Sign() > 0 {
		return false
	}
	return !slices.ContainsFunc(f.Run().Moves, func(t verdict.Transfer) bool {
		return t.From == shares.Asset.Address() && t.Asset != shares.Asset && !slices.Contains(r.PoolTokens, t.Asset)
	})
}

// burntBesideTerms returns the burns that no signed maximum takes in, because another call may have made them.
// Any other burn is a token's tax on a transfer, and so is part of that transfer's amount.
func burntBesideTerms(f job.Facts, flow outflow) verdict.Amount {
	if flow.burnt.Sign() == 0 {
		return verdict.Amount{}
	}
	causes := causesOfBurn(f, flow.Token)
	if !causes.isOneCall() && (causes.hasUnreadCall() || causes.burnsOnlyForWorth()) {
		return flow.burnt
	}
	return verdict.Amount{}
}

// isRedeemedAtOnce reports whether a transfer hands a pool its own token, which it burns in the request's only call.
// Shares that wait in a pool for another call go to whoever burns them first.
func isRedeemedAtOnce(f job.Facts, t verdict.Transfer) bool {
	return t.To == t.Asset.Address() && causesOfBurn(f, t.Token).isOneCall() && f.IsBurntAtOnce(t)
}
