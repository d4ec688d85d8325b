package rules

func init() {
	addTable(suspectTexts, []row{
		{name: "a link in a token's name", job: "send-token-named-with-link", want: review(untrustedText)},
		{name: "a brand's site in the name of a token that is sent", job: "send-token", change: nameTokens("Crypto.com Coin")},
		{name: "in the name of one that is bought", job: "buy-token", change: nameTokens("Crypto.com Coin")},
		{name: "in the name of a gift", job: "claim-fake-usdc", change: nameTokens("Crypto.com Coin"), want: review(untrustedText)},
		{name: "a site with bait", job: "send-token", change: nameTokens("Rewards Crypto.com"), want: review(untrustedText)},
		{name: "a site with a path", job: "send-token", change: nameTokens("Crypto.com/x Coin"), want: review(untrustedText)},
		{name: "a site that only ends like a brand", job: "send-token", change: nameTokens("my-crypto.com"), want: review(untrustedText)},
		{name: "a bidi override in a symbol", job: "send-token-named-with-bidi", want: review(untrustedText)},
		{name: "a name in Japanese", job: "send-token-named-in-japanese"},
		{name: "an instruction in a revert", job: "call-reverts-instruction", want: review(untrustedText)},
		{name: "an ordinary revert", job: "call-reverts"},
		{name: "an instruction in a message", job: "sign-instruction", want: review(untrustedText)},
		{name: "a link and line breaks in a message", job: "sign-in"},
	})
}

func nameTokens(name string) change {
	return func(in *Input) {
		for i := range in.Simulation.Tokens {
			in.Simulation.Tokens[i].Name = name
		}
	}
}
