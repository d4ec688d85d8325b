package rules

import "github.com/clearwatch/clearwatch/internal/policy"

// sanction turns the OFAC list on.
func sanction(parties ...party) change {
	return func(in *Input) {
		in.Policy.OFAC = new(policy.BlockList)
		for _, listed := range parties {
			in.Policy.OFAC.Addresses = append(in.Policy.OFAC.Addresses, listed(in))
		}
	}
}

func init() {
	addTable(missingBlockList, []row{
		{name: "on, and never fetched", job: "pay-friend", change: sanction(), want: review(blocklistMissing)},
		{name: "fetched", job: "pay-friend", change: sanction(someoneElse)},
		{name: "off", job: "pay-friend"},
		{name: "a transaction that is already sent", job: "pay-friend", change: inTurn(sanction(), seenPending)},
	})
	addTable(blockedParties, []row{
		{name: "a sanctioned recipient", job: "pay-stranger", change: sanction(theRecipient), want: reject(addressBlocked)},
		{name: "a sanctioned recipient who is trusted", job: "pay-friend", change: sanction(theRecipient), want: reject(addressBlocked)},
		{name: "another address is sanctioned", job: "pay-stranger", change: sanction(someoneElse)},
	})
}
