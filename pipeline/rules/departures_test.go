package rules

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(departures, []row{
		{name: "a transfer that does what it says", job: "send-token"},
		{name: "a transfer that takes more", job: "send-token-greedy", want: review(metadataUntrusted)},
		{name: "a trusted token's transfer that takes more", job: "send-token-greedy", change: trust(theTarget)},
		{name: "a transfer that arrives a wei short", job: "send-token-in-shares"},
		{name: "a lender's receipt that rounds a small amount", job: "send-token", change: roundedAs(chain.Backing{IsReceipt: true})},
		{name: "another token that does", job: "send-token", change: roundedAs(chain.Backing{}), want: review(metadataUntrusted)},
		{name: "a transfer that arrives a tenth short", job: "send-token-taxed", want: review(metadataUntrusted)},
		{name: "the same, by a fee that the policy names", job: "send-token-taxed", change: allowTokenFee(1000)},
		{name: "a plain payment that sets off an old allowance", job: "send-eth-drainer", want: review(metadataUntrusted)},
		{name: "a plain payment that does no more", job: "send-eth-stranger"},
	})
}

// roundedAs has a transfer of a million base units take one more, as a lender's receipt can.
func roundedAs(backing chain.Backing) change {
	return func(in *Input) {
		sent := &in.Meaning.Transfers[0]
		sent.Amount = verdict.AmountOf(1e6)
		in.Simulation.Moves = []verdict.Transfer{*sent}
		in.Simulation.Backings = map[verdict.Asset]chain.Backing{sent.Asset: backing}
		change := verdict.AssetChange{Token: sent.Token, Delta: verdict.AmountOf(1e6 + 1).Neg()}
		in.Simulation.Holdings = []job.Holding{{Holder: sent.From, AssetChange: change}}
	}
}
