package rules

import "github.com/clearwatch/clearwatch/verdict"

// The payments are of 25 USDC and the approval is of 100 DAI. The swap pays 0.01 ETH for 25.62 USDC.
func init() {
	addTable(unmetExpectations, []row{
		{name: "no expect", job: "pay-friend"},
		{name: "an empty expect", job: "pay-friend", change: expectNothing, want: reject(intentMismatch)},
		{name: "the amount that is expected", job: "pay-friend", change: expectOut(usdc, "25")},
		{name: "one unit more", job: "pay-friend", change: expectOut(usdc, "24.999999"), want: reject(intentMismatch)},
		{name: "two entries that add up", job: "pay-friend", change: inTurn(expectOut(usdc, "20"), expectOut(usdc, "5"))},
		{name: "another asset", job: "pay-friend", change: expectOut(dai, "25"), want: reject(intentMismatch)},
		{name: "the recipient that is expected", job: "pay-friend", change: expectOutTo(usdc, "25", theRecipient)},
		{name: "another recipient", job: "pay-friend", change: expectOutTo(usdc, "25", someoneElse), want: reject(intentMismatch)},
		{name: "a signed payment to the expected payee", job: "signed-payment", change: expectOutTo(usdc, "6", theRecipient)},
		{
			name: "a signed payment to another", job: "signed-payment",
			change: expectOutTo(usdc, "6", someoneElse), want: reject(intentMismatch),
		},

		{name: "a swap that brings enough", job: "swap", change: inTurn(expectOut(verdict.Native, "0.01"), expectIn(usdc, "25.6"))},
		{
			name: "a swap that brings too little", job: "swap",
			change: inTurn(expectOut(verdict.Native, "0.01"), expectIn(usdc, "25.7")), want: reject(intentMismatch),
		},
		{
			name: "a swap that brings another asset", job: "swap",
			change: inTurn(expectOut(verdict.Native, "0.01"), expectIn(dai, "25")), want: reject(intentMismatch),
		},
		{
			name: "a swap whose router is named, and whose pool is paid", job: "swap-under-allowance",
			change: expectOutTo(usdc, "100", theTarget),
		},

		{name: "a payout that is expected", job: "payout-to-stranger", change: expectOut(verdict.Native, "1")},
		{name: "a payout that is not", job: "payout-to-stranger", change: expectNothing, want: reject(intentMismatch)},

		{name: "the approval that is expected", job: "approve-stranger", change: expectApproval(dai, "100", theSpender)},
		{name: "a larger approval", job: "approve-stranger", change: expectApproval(dai, "99", theSpender), want: reject(intentMismatch)},
		{name: "another spender", job: "approve-stranger", change: expectApproval(dai, "100", someoneElse), want: reject(intentMismatch)},
		{name: "revoking needs no entry", job: "revoke-blocked", change: expectNothing},

		{name: "a new owner never matches", job: "ownership-to-stranger", change: expectNothing, want: reject(intentMismatch)},
		{name: "clearing a delegate hands over nothing", job: "delegate-cleared-any-chain", change: expectNothing},
	})
}

// expectNothing gives the request an empty expect, unless it has one.
func expectNothing(in *Input) {
	if in.Expect == nil {
		in.Expect = new(verdict.Expect)
	}
}

func expectOut(asset verdict.Asset, most verdict.DecimalAmount) change {
	return func(in *Input) {
		expectNothing(in)
		in.Expect.Out = append(in.Expect.Out, verdict.Expected{Asset: asset, Max: most})
	}
}

func expectOutTo(asset verdict.Asset, most verdict.DecimalAmount, to party) change {
	return func(in *Input) {
		expectNothing(in)
		in.Expect.Out = append(in.Expect.Out, verdict.Expected{Asset: asset, Max: most, To: new(to(in))})
	}
}

func expectIn(asset verdict.Asset, least verdict.DecimalAmount) change {
	return func(in *Input) {
		expectNothing(in)
		in.Expect.In = append(in.Expect.In, verdict.Expected{Asset: asset, Min: least})
	}
}

func expectApproval(asset verdict.Asset, most verdict.DecimalAmount, spender party) change {
	return func(in *Input) {
		expectNothing(in)
		in.Expect.Approvals = append(in.Expect.Approvals, verdict.Expected{Asset: asset, Max: most, Spender: new(spender(in))})
	}
}
