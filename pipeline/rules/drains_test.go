package rules

func init() {
	addTable(drains, []row{
		{name: "two assets to a stranger", job: "batch-two-assets-to-stranger", want: reject(batchDrain)},
		{name: "one asset twice to a stranger", job: "batch-one-asset-to-stranger"},
		{
			name: "two assets to an earlier payee", job: "batch-two-assets-to-stranger",
			change: paidBefore(theRecipient), want: review(batchDrain),
		},
		{name: "two assets to a trusted payee", job: "batch-two-assets-to-stranger", change: trust(theRecipient)},
		{name: "two approvals for a stranger", job: "batch-two-approvals", want: reject(batchDrain)},
		{name: "two approvals for a trusted spender", job: "batch-two-approvals", change: trust(theSpender)},
		{name: "an approval and its swap", job: "batch-approve-and-swap"},
		{name: "one asset to a stranger, and a Safe's refund in another", job: "safe-refund", change: forget(theRecipient)},
	})
}
