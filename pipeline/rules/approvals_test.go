package rules

import "github.com/clearwatch/clearwatch/verdict"

func init() {
	addTable(riskyGrants, []row{
		{name: "a bounded amount for an unknown contract", job: "approve-stranger", want: review(approvalUnknownSpender)},
		{name: "a bounded amount for a trusted contract", job: "approve-stranger", change: trust(theSpender)},
		{name: "a bounded amount for a built-in router", job: "approve-router"},

		{name: "the maximum for an unknown contract", job: "approve-unlimited-stranger", want: review(approvalUnlimited)},
		{
			name: "the maximum for a trusted contract", job: "approve-unlimited-stranger",
			change: trust(theSpender), want: note(approvalUnlimited),
		},
		{name: "the maximum for Permit2", job: "approve-unlimited-permit2", want: note(approvalUnlimited)},

		{name: "an approval for a key", job: "approve-key", want: reject(approvalToEOA)},
		{name: "an approval for a trusted key", job: "approve-key", change: trust(theSpender)},
		{name: "revoking a key", job: "revoke-key"},

		{name: "an approval for Multicall3", job: "approve-multicall3", want: reject(approvalOpenExecutor)},
		{
			name: "trust does not excuse Multicall3", job: "approve-multicall3",
			change: trust(theSpender), want: reject(approvalOpenExecutor),
		},
		{name: "a collection for SwapRouter02", job: "approve-all-nfts-router", want: reject(approvalOpenExecutor)},

		{name: "a collection for an unknown contract", job: "approve-all-nfts-stranger", want: review(approvalForAll)},
		{
			name: "a collection for a trusted contract", job: "approve-all-nfts-stranger",
			change: trust(theSpender), want: note(approvalForAll),
		},
		{name: "a collection for a key", job: "approve-all-nfts-key", want: reject(approvalForAll).and(reject(approvalToEOA))},

		{name: "a permit for an unknown contract", job: "permit-stranger", want: review(permitUntrusted)},
		{name: "a permit for a trusted contract", job: "permit-stranger", change: trust(theSpender)},
		{name: "a permit for a key", job: "permit-key", want: reject(permitUntrusted)},

		{name: "Permit2 for an unknown contract", job: "permit2-stranger", want: review(permit2Untrusted)},
		{name: "Permit2 for a built-in router", job: "permit2-router"},
		{name: "Permit2 for a key", job: "permit2-key", want: reject(permit2Untrusted)},
		{name: "Permit2 for several tokens", job: "permit2-several-tokens", want: reject(permit2Untrusted)},
		{name: "Permit2 for several tokens and a trusted contract", job: "permit2-several-tokens", change: trust(theSpender)},
	})
}

func init() {
	addTable(hiddenApprovals, []row{
		{name: "an allowance behind a claim", job: "claim-hidden-approval", want: reject(approvalHidden)},
		{
			name: "a trusted spender's allowance behind a claim", job: "claim-hidden-approval",
			change: trust(theSpender), want: review(approvalHidden),
		},
		{name: "an allowance that rises as far as its call says", job: "approve-stranger"},
		{
			name: "an allowance that rises one unit further", job: "approve-stranger",
			change: raiseAllowanceByOne, want: reject(approvalHidden),
		},
		{name: "a plain approve on an unrecognised token", job: "approve-stranger", change: recogniseNoToken},
		{name: "the maximum on one", job: "approve-unlimited-stranger", change: recogniseNoToken},
		{name: "a plain setApprovalForAll on one", job: "approve-all-nfts-stranger", change: recogniseNoToken},
		{
			name: "one that gives a unit more than it is told to", job: "approve-stranger",
			change: inTurn(recogniseNoToken, raiseAllowanceByOne), want: reject(approvalHidden),
		},
		{
			name: "one that gives the right to another", job: "approve-all-nfts-stranger",
			change: inTurn(recogniseNoToken, swapTheSpender), want: reject(approvalHidden),
		},
		{name: "an allowance that a swap lowers", job: "swap-under-allowance"},
	})
}

func raiseAllowanceByOne(in *Input) {
	seen := &in.Simulation.Accounts[0].Approvals[0]
	seen.Amount = seen.Amount.Plus(verdict.AmountOf(1))
}

// recogniseNoToken makes a request like one whose target does not answer as a token, so that its call is not decoded.
func recogniseNoToken(in *Input) { in.Meaning.Grants = nil }

func swapTheSpender(in *Input) { in.Simulation.Accounts[0].Approvals[0].Spender = someoneElse(in) }
