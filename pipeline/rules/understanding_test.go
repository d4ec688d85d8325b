package rules

import (
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(malformedCalls, []row{
		{name: "arguments that are cut short", job: "pay-cut-short", want: review(calldataNoncanonical)},
		{name: "whole arguments", job: "pay-friend"},
		{name: "bytes after the arguments", job: "pay-with-suffix"},
	})
}

func init() {
	addTable(unreadCalls, []row{
		{name: "an unknown function", job: "call-unknown-function", change: bind(job.Bound{}), want: note(callUndescribed)},
		{
			name: "the same, under the strict policy", job: "call-unknown-function",
			change: inTurn(bind(job.Bound{}), reviewUnknownCalls), want: review(metadataUntrusted),
		},
		{
			name: "the same, with no bound found", job: "call-unknown-function",
			change: func(in *Input) { in.Simulation.Bounds = nil }, want: review(metadataUntrusted),
		},
		{
			name: "the same, with a fault", job: "call-unknown-function",
			change: bind(job.Bound{Fault: "it fails"}), want: review(metadataUntrusted),
		},
		{
			name: "the same, where it may be a step of a built-in multicall", job: "call-unknown-function",
			change: inTurn(bind(job.Bound{}), func(in *Input) {
				step := in.Meaning.Readings[0]
				multicall := job.Reading{From: step.From, To: step.To, Trust: verdict.TrustBuiltin, Wraps: true}
				in.Meaning.Readings = append(in.Meaning.Readings, multicall)
			}),
			want: review(metadataUntrusted),
		},
		{name: "with standing", job: "call-unknown-function", change: bind(job.Bound{Standing: "it has"}), want: note(callUndescribed)},
		{name: "naming another", job: "call-unknown-function", change: bind(job.Bound{Involves: "it names"}), want: note(callUndescribed)},
		{
			name: "with standing, and naming another", job: "call-unknown-function",
			change: bind(job.Bound{Standing: "it has", Involves: "it names"}), want: review(metadataUntrusted),
		},
		{
			name: "with standing, and paying another", job: "payout-to-stranger",
			change: inTurn(forget(theTarget), bind(job.Bound{Standing: "it has"})), want: review(metadataUntrusted),
		},
		{
			name: "with standing, and paying the wallet", job: "payout-to-wallet",
			change: inTurn(forget(theTarget), bind(job.Bound{Standing: "it has"})), want: note(callUndescribed),
		},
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

// bind gives the request's first call a bound.
func bind(bound job.Bound) change {
	return func(in *Input) {
		bound.CallID = in.Meaning.Readings[0].ID()
		in.Simulation.Bounds = []job.Bound{bound}
	}
}

func reviewUnknownCalls(in *Input) { in.Policy.ReviewsUnknownCalls = true }
