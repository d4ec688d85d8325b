package rules

func init() {
	addTable(drains, []row{
		{name: "a little of two assets to a stranger", job: "batch-two-assets-to-stranger", want: review(batchDrain)},
		{name: "half of each", job: "batch-two-assets-to-stranger", change: sendPercent(50), want: review(batchDrain)},
		{name: "over half of each", job: "batch-two-assets-to-stranger", change: sendPercent(51), want: reject(batchDrain)},
		{
			name: "all of each, to a payee of its own", job: "batch-two-assets-to-stranger",
			change: inTurn(sendPercent(100), redirectFirstTransfer), want: review(batchDrain),
		},
		{name: "one asset twice to a stranger", job: "batch-one-asset-to-stranger"},
		{
			name: "two assets to an earlier payee", job: "batch-two-assets-to-stranger",
			change: inTurn(sendPercent(100), paidBefore(theRecipient)), want: review(batchDrain),
		},
		{name: "two assets to a trusted payee", job: "batch-two-assets-to-stranger", change: trust(theRecipient)},
		{name: "two approvals for a stranger", job: "batch-two-approvals", want: reject(batchDrain)},
		{name: "two approvals for a trusted spender", job: "batch-two-approvals", change: trust(theSpender)},
		{name: "an approval and its swap", job: "batch-approve-and-swap"},
		{name: "one asset to a stranger, and a Safe's refund in another", job: "safe-refund", change: forget(theRecipient)},
	})
}

// sendPercent sets each balance that falls, so that what leaves is that much of it.
func sendPercent(percent int64) change {
	return func(in *Input) {
		for i, held := range in.Simulation.Holdings {
			if held.Delta.Sign() < 0 {
				in.Simulation.Holdings[i].Before = held.Delta.Neg().Share(100, percent)
			}
		}
	}
}

func redirectFirstTransfer(in *Input) { in.Simulation.Accounts[0].Transfers[0].To = someoneElse(in) }
