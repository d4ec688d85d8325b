package cost

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// isOnlyLender reports whether nothing but a built-in lender can have burnt the token, which is then a receipt or a debt.
// That holds whatever its asset is, and also where a receipt pays for a debt and nothing else moves.
func (b burnCauses) isOnlyLender() bool {
	isLenders := func(r job.Reading) bool {
		return r.To != nil && b.Network.Can(*r.To, chain.IssueReceipts) && r.Trust != verdict.TrustNone && r.IsOpen()
	}
	// An unlisted token's own code could burn whatever it likes, whichever of its functions is called.
	mayBurn := func(r job.Reading) bool {
		return !isLenders(r) && !r.Wraps && (r.IsOpen() || r.IsTo(b.token.Asset.Address()))
	}
	// Even a plain transfer can run the code of a spender, who can burn any token but a lender's.
	isOtherCall := func(r job.Reading) bool { return !isLenders(r) }
	if !isLendersToken(b.Facts, b.token) && slices.ContainsFunc(b.calls, isOtherCall) {
		return false
	}
	isTraded := slices.ContainsFunc(b.Meaning.Exchanges, func(exchange job.Exchange) bool {
		return slices.ContainsFunc(exchange.Gives, func(outlay job.Outlay) bool { return outlay.Asset == b.token.Asset })
	})
	return slices.ContainsFunc(b.Meaning.Readings, isLenders) && !slices.ContainsFunc(b.Meaning.Readings, mayBurn) && !isTraded
}
