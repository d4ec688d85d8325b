package rules

func init() {
	addTable(suspectTexts, []row{
		{name: "a link in a token's name", job: "send-token-named-with-link", want: review(untrustedText)},
		{name: "a bidi override in a symbol", job: "send-token-named-with-bidi", want: review(untrustedText)},
		{name: "a name in Japanese", job: "send-token-named-in-japanese"},
		{name: "an instruction in a revert", job: "call-reverts-instruction", want: review(untrustedText)},
		{name: "an ordinary revert", job: "call-reverts"},
		{name: "an instruction in a message", job: "sign-instruction", want: review(untrustedText)},
		{name: "a link and line breaks in a message", job: "sign-in"},
	})
}
