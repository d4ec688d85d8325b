package rules

import "github.com/clearwatch/clearwatch/verdict"

func init() {
	addTable(malformedCalls, []row{
		{name: "arguments that are cut short", job: "pay-cut-short", want: review(calldataNoncanonical)},
		{name: "whole arguments", job: "pay-friend"},
		{name: "bytes after the arguments", job: "pay-with-suffix"},
	})
}

func init() {
	addTable(unreadCalls, []row{
		{name: "an unknown function", job: "call-unknown-function", want: review(metadataUntrusted)},
		{name: "an unknown function of a trusted contract", job: "call-unknown-function", change: trust(theTarget)},
		{name: "a standard call of an unlisted token", job: "send-token"},
		{
			name: "the same, where min_trust is higher", job: "send-token",
			change: minTrust(verdict.TrustBuiltin), want: review(metadataUntrusted),
		},
		{name: "a listed token, where min_trust is builtin", job: "pay-friend", change: minTrust(verdict.TrustBuiltin)},
		{
			name: "a listed token, where min_trust is attested", job: "pay-friend",
			change: minTrust(verdict.TrustAttested), want: review(metadataUntrusted),
		},
		{name: "a call to no code", job: "send-token-no-code", want: review(metadataUntrusted)},
		{
			name: "a call to a trusted address with no code", job: "send-token-no-code",
			change: trust(theTarget), want: review(metadataUntrusted),
		},
		{name: "a plain payment to no code", job: "send-eth-stranger"},
		{name: "typed data, which has a rule of its own", job: "typed-vote"},
	})
}

func minTrust(level verdict.Trust) change {
	return func(in *Input) { in.Policy.MinTrust = level }
}
