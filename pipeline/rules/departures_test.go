package rules

func init() {
	addTable(departures, []row{
		{name: "a transfer that does what it says", job: "send-token"},
		{name: "a transfer that takes more", job: "send-token-greedy", want: review(metadataUntrusted)},
		{name: "a trusted token's transfer that takes more", job: "send-token-greedy", change: trust(theTarget)},
		{name: "a transfer that arrives a wei short", job: "send-token-in-shares"},
		{name: "a transfer that arrives a tenth short", job: "send-token-taxed", want: review(metadataUntrusted)},
		{name: "the same, by a fee that the policy names", job: "send-token-taxed", change: allowTokenFee(1000)},
		{name: "a plain payment that sets off an old allowance", job: "send-eth-drainer", want: review(metadataUntrusted)},
		{name: "a plain payment that does no more", job: "send-eth-stranger"},
	})
}
