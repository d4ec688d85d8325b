package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

const payForNothing code = "pay-for-nothing"

// lures are the selectors of the functions that payable scams hide behind.
var lures = selectorsOf(
	"claim", "Claim", "claimReward", "claimRewards", "ClaimReward", "ClaimRewards", "claimAirdrop", "ClaimAirdrop",
	"claimTokens", "claimToken", "airdrop", "Airdrop", "getReward", "getRewards", "Rewards",
	"connect", "Connect", "ConnectWallet", "confirm", "Confirm", "verify", "Verify",
	"SecurityUpdate", "securityUpdate", "NetworkMerge", "Execute", "mint", "Mint", "freeMint",
)

func selectorsOf(names ...string) map[string]bool {
	selectors := map[string]bool{}
	for _, name := range names {
		for _, parameters := range []string{"()", "(address)", "(uint256)"} {
			selectors[string(chain.Selector(name+parameters))] = true
		}
	}
	return selectors
}

// payingForNothing finds coin that is sent to a function which promises a reward, and gives none.
func payingForNothing(in Input) (found findings) {
	getsSomething := func(account verdict.AccountChanges) bool { return len(in.Returns(account)) > 0 }
	if !in.Simulation.Succeeded() || slices.ContainsFunc(in.Run().Accounts, getsSomething) {
		return nil
	}
	for _, r := range in.AllReadings() {
		if r.To != nil && r.Value.Sign() > 0 && !isUnderstood(in, r) && lures[string(r.Selector)] {
			found = append(found, payForNothing.reject("The wallet would pay %s to the unknown contract %s "+
				"through a function that promises a reward, and get nothing; do not sign it.",
				in.Network.NativeToken().Quantity(r.Value), r.To))
		}
	}
	return found
}
