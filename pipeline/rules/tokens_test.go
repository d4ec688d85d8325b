package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(impostors, []row{
		{name: "a false USDC is bought", job: "buy-token-fake-usdc", want: reject(tokenImpersonation)},
		{name: "one with a Cyrillic letter is bought", job: "buy-token-cyrillic-usdc", want: reject(tokenImpersonation)},
		{name: "a token with a name of its own is bought", job: "buy-token"},
		{name: "a false USDC is sent", job: "send-token-fake-usdc", want: review(tokenImpersonation)},
		{name: "a variant that the config lists is sent", job: "send-token-fake-usdc", change: listTargetAsToken},
		{name: "a false USDC arrives for free", job: "claim-fake-usdc"},
	})
}

func init() {
	addTable(honeypots, []row{
		{name: "a token that cannot be sold is bought", job: "buy-token-honeypot", want: reject(tokenUnsellable)},
		{name: "a token that can be sold is bought", job: "buy-token"},
	})
}

// The taxed token keeps a tenth of each transfer, and logs the whole.
func init() {
	addTable(dishonestTokens, []row{
		{name: "an honest token", job: "send-token"},
		{name: "a hidden fee", job: "send-token-taxed", want: review(tokenAmountMismatch)},
		{name: "a fee that the policy names", job: "send-token-taxed", change: allowTokenFee(1000)},
		{name: "a fee above what the policy names", job: "send-token-taxed", change: allowTokenFee(999), want: review(tokenAmountMismatch)},
		{name: "the rest is taken with no log", job: "send-token-greedy", want: review(tokenAmountMismatch)},
		{name: "a swap whose input is logged less its tax", job: "swap-under-allowance", change: logLess, want: note(tokenAmountMismatch)},
		{name: "a swap that takes more than its input", job: "swap-under-allowance", change: takeMore, want: review(tokenAmountMismatch)},
		{name: "a wei of rounding", job: "send-token-in-shares"},
		{name: "a wrap, which logs no Transfer", job: "wrap"},
	})
}

func listTargetAsToken(in *Input) {
	in.Network.Contracts[theTarget(in)] = chain.Canonical{Role: chain.ListedToken, Symbol: "USDC.e"}
}

func allowTokenFee(basisPoints int64) change {
	return func(in *Input) {
		in.Policy.TokenFees = []policy.TokenFee{{Token: verdict.Asset(theTarget(in)), BasisPoints: basisPoints}}
	}
}

// theSoldBalance is the wallet's balance of what a swap gives.
func theSoldBalance(in *Input) *job.Holding {
	sold := in.Meaning.Exchanges[0].Gives[0]
	i := slices.IndexFunc(in.Simulation.Holdings, func(held job.Holding) bool {
		return held.Holder == theWallet(in) && held.Asset == sold.Asset
	})
	return &in.Simulation.Holdings[i]
}

func logLess(in *Input) {
	held := theSoldBalance(in)
	held.Logged = new(held.Delta.Share(96, 100))
}

func takeMore(in *Input) {
	held := theSoldBalance(in)
	held.Delta = held.Delta.Share(104, 100)
}
