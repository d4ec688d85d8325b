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

// actsInOneCall reports whether one call is the cause of all that a request moves, so that its payments belong to its burn of a token.
func actsInOneCall(f job.Facts, token verdict.Token) bool {
	return len(actingCalls(f, token)) <= 1 && len(f.Meaning.Refunds) == 0
}

// actingCalls leaves out the calls that only hold others, and approvals of the token or of a listed one, which move nothing.
func actingCalls(f job.Facts, token verdict.Token) []job.Reading {
	return slices.DeleteFunc(slices.Clone(f.Meaning.Readings), func(r job.Reading) bool {
		target := verdict.Asset(r.ID().To)
		isApproval := !r.IsOpen() && bytes.Equal(r.Selector, approveSelector)
		movesNothing := isApproval && (target == token.Asset || f.Network.IsListedToken(target))
		return r.Wraps || onlyDrives(f, r) || movesNothing
	})
}

// isBurntOnlyForItsWorth reports whether none of a request's calls could burn a token without paying for it.
// That holds of a lender's receipts and debts, and of a vault's shares while built-in code reads every call.
func isBurntOnlyForItsWorth(f job.Facts, token verdict.Token) bool {
	if isLendersToken(f, token) {
		return true
	}
	callsVault := slices.ContainsFunc(f.Meaning.Exchanges, func(exchange job.Exchange) bool {
		return exchange.Sort == job.Vault && exchange.Via == token.Asset.Address()
	})
	return callsVault && !hasUnreadCall(f, token)
}

// isLendersToken reports whether a token records a deposit or a debt at a lender. No allowance lets a spender burn one.
func isLendersToken(f job.Facts, token verdict.Token) bool {
	return f.Run().Backings[token.Asset].IsReceipt || f.Network.Can(token.Asset.Address(), chain.KeepPositions)
}

func hasUnreadCall(f job.Facts, token verdict.Token) bool {
	return slices.ContainsFunc(actingCalls(f, token), func(r job.Reading) bool {
		return r.IsOpen() && cmp.Or(r.Ours, r.Trust) != verdict.TrustBuiltin
	})
}

// mayBeBurntByStranger reports whether someone else could have chosen where the proceeds of a burn go.
// No run can clear such a burn: a thief can pay dust for it, and hide the rest as new shares, or as coin that leaves no log.
func mayBeBurntByStranger(f job.Facts, holder common.Address, token verdict.Token) bool {
	return f.Subject.Concerns != nil || SignedMaximum(f, holder, token).Sign() > 0
}

// isAskedFor reports whether a request's own calls account for all that it burns of a token. Any other call, even one
// that built-in code reads, can run a thief's token, which then burns more under an allowance that no receipt need show.
func isAskedFor(f job.Facts, holder common.Address, token verdict.Token) bool {
	return isLendersToken(f, token) || isRedeemedByOnlyCall(f, holder, token) || isPaidInFull(f, holder, token)
}

// isRedeemedByOnlyCall reports whether a request has one call, which no stranger can make burn more of a token.
func isRedeemedByOnlyCall(f job.Facts, holder common.Address, token verdict.Token) bool {
	asksToRedeem := func(r job.Reading) bool {
		return r.IsTo(token.Asset.Address()) || f.IsListed(r.ID().To) || withdrawsFromPool(f, r, holder, token)
	}
	return actsInOneCall(f, token) && (isLendersToken(f, token) || slices.ContainsFunc(actingCalls(f, token), asksToRedeem))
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

// isPaidInFull reports whether the operator's accounts get the whole worth of the shares that one of them burns at a vault.
func isPaidInFull(f job.Facts, holder common.Address, shares verdict.Token) bool {
	backing, isShare := f.Run().Backings[shares.Asset]
	if !isShare || backing.Worth.Sign() == 0 {
		return false
	}
	burnt := f.MovedBetween(shares, holder, nobody)
	paid := paidForShares(f, outflow{holder: holder, Token: shares}, backing)
	return burnt.Sign() > 0 && paid.Plus(receiptRounding).Cmp(backing.Of(burnt)) >= 0
}

// burntBesideTerms returns the burns that no signed maximum takes in, because another call may have made them.
// Any other burn is a token's tax on a transfer, and so is part of that transfer's amount.
func burntBesideTerms(f job.Facts, flow outflow) verdict.Amount {
	if flow.burnt.Sign() == 0 || actsInOneCall(f, flow.Token) {
		return verdict.Amount{}
	}
	if hasUnreadCall(f, flow.Token) || isBurntOnlyForItsWorth(f, flow.Token) {
		return flow.burnt
	}
	return verdict.Amount{}
}

// isRedeemedAtOnce reports whether a transfer hands a pool its own token, which it burns in the request's only call.
// Shares that wait in a pool for another call go to whoever burns them first.
func isRedeemedAtOnce(f job.Facts, t verdict.Transfer) bool {
	return t.To == t.Asset.Address() && actsInOneCall(f, t.Token) && f.IsBurntAtOnce(t)
}
