package rules

import "github.com/clearwatch/clearwatch/pipeline/job"

func init() {
	addTable(wrongChain, []row{
		{name: "a permit for another chain", job: "permit-other-chain", want: reject(chainMismatch)},
		{name: "a permit for this chain", job: "permit-stranger"},
		{name: "a chain that trusted_messages names", job: "permit-other-chain", change: trustMessage("Permit", baseID)},
		{
			name: "a trusted message that names no chain", job: "permit-other-chain",
			change: trustMessage("Permit", 0), want: reject(chainMismatch),
		},
		{
			name: "an unknown message for another chain and no contract", job: "permit-other-chain",
			change: inTurn(forgetTheType, nameNoContract), want: review(chainMismatch),
		},
		{name: "an unknown message for a contract there", job: "permit-other-chain", change: forgetTheType, want: reject(chainMismatch)},
		{name: "a permit for no contract there", job: "permit-other-chain", change: nameNoContract, want: reject(chainMismatch)},
		{name: "a transaction with no chain", job: "raw-no-chain", want: reject(chainMismatch)},
		{name: "an authorisation for another chain", job: "delegate-other-chain", want: reject(chainMismatch)},
		{name: "an authorisation for this chain", job: "delegate"},
		{name: "an authorisation for every chain, which has a code of its own", job: "delegate-any-chain"},
		{name: "a sign-in text for another chain", job: "sign-in-other-chain", want: reject(chainMismatch)},
		{name: "a sign-in text for this chain", job: "sign-in"},
		{name: "an old Safe, whose domain has no chain", job: "safe-payment-version-1.1"},
	})
}

func init() {
	addTable(replayableSafe, []row{
		{
			name: "an old Safe that also stands on another chain", job: "safe-payment-version-1.1",
			change: safeOnBase(""), want: review(chainMismatch),
		},
		{name: "an old Safe that stands only here", job: "safe-payment-version-1.1"},
		{
			name: "the other chain does not answer", job: "safe-payment-version-1.1",
			change: safeOnBase("timeout"), want: review(simulationFailed),
		},
		{
			name: "a chain on which it is not guarded does not answer", job: "safe-payment-version-1.1",
			change: inTurn(safeOnBase("timeout"), guardOnlyOn(ethereumID)),
		},
	})
}

func init() {
	addTable(offTestnet, []row{
		{name: "a mainnet, with testnet_only", job: "pay-friend", change: testnetOnly, want: reject(notTestnet)},
		{name: "a mainnet, without it", job: "pay-friend"},
		{name: "a testnet, with it", job: "pay-friend", change: inTurn(testnetOnly, func(in *Input) { in.Network.Testnet = true })},
		{name: "at the gate", job: "pay-friend", change: inTurn(testnetOnly, atTheGate), want: reject(notTestnet)},
		{name: "mined already", job: "mined-payment", change: testnetOnly},
	})
}

func init() {
	addTable(unknownSender, []row{
		{name: "no sender", job: "send-eth-no-sender", want: review(senderUnknown)},
		{name: "a guarded wallet", job: "pay-own-wallet"},
		{name: "none of the guarded wallets", job: "pay-own-wallet", change: forget(theWallet), want: review(senderUnknown)},
		{
			name: "a wallet that is guarded on another chain", job: "pay-own-wallet",
			change: guardOnlyOn(baseID), want: review(senderUnknown),
		},
		{name: "any sender, while the config has no wallet", job: "pay-own-wallet", change: func(in *Input) { in.Policy.Wallets = nil }},
	})

	shareSignature := func(in *Input) { in.Simulation.SharedWith = append(in.Simulation.SharedWith, someoneElse(in)) }
	addTable(sharedSignature, []row{
		{name: "an order that another account would accept", job: "order", change: shareSignature, want: review(signatureShared)},
		{name: "an order that holds the wallet alone", job: "order"},
	})
}

// safeOnBase stands for a look-up of the Safe on another chain. With no failure, the Safe was found there.
func safeOnBase(failure string) change {
	return func(in *Input) {
		in.SafeElsewhere = []job.Elsewhere{{Address: theWallet(in), ChainID: baseID, Chain: "base", Failure: failure}}
	}
}

func testnetOnly(in *Input) { in.Policy.TestnetOnly = true }

func forgetTheType(in *Input)  { in.Meaning.Typed.Known = false }
func nameNoContract(in *Input) { in.Meaning.Readings[0].To = nil }

func init() {
	addTable(remarks, []row{
		{name: "a plain request", job: "pay-friend"},
		{name: "a remark", job: "pay-friend", change: func(in *Input) { in.Remarks = []string{"It is so."} }, want: note(requestRemark)},
	})
}
