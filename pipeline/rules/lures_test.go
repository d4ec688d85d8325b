package rules

func init() {
	addTable(payingForNothing, []row{
		{name: "a claim that takes coin", job: "claim-paying", want: reject(payForNothing)},
		{name: "a claim that takes none", job: "claim-free"},
		{name: "a claim that takes coin, at a trusted contract", job: "claim-paying", change: trust(theTarget)},
		{name: "a paid mint that gives an NFT", job: "mint-nft"},
		{name: "a plain payment", job: "send-eth-stranger"},
	})
}
