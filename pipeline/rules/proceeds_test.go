package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(foreignRecipients, []row{
		{name: "a swap for the wallet", job: "swap"},
		{name: "a swap for a stranger", job: "swap-for-stranger", want: reject(foreignRecipient)},
		{name: "a swap for a trusted address", job: "swap-for-stranger", change: trust(theBeneficiary)},
		{name: "a swap for an earlier payee", job: "swap-for-stranger", change: paidBefore(theBeneficiary), want: reject(foreignRecipient)},
		{name: "a swap whose output stays in the router", job: "swap-left-in-router", want: reject(foreignRecipient)},
		{name: "a router pays a fee of 0.25%", job: "swap-fee-to-blocked"},
		{name: "a router pays a fee of 26%", job: "swap-fee-26-percent", want: reject(foreignRecipient)},
		{name: "only the run shows a fee of 24%", job: "swap-fee-24-percent", change: nameNoBeneficiary},
		{name: "only the run shows a fee of 26%", job: "swap-fee-26-percent", change: nameNoBeneficiary, want: reject(foreignRecipient)},
		{name: "a router takes 45% for a party of its own", job: "swap", change: paidBeside(someoneElse, 45, 55)},
		{name: "it takes 55%", job: "swap", change: paidBeside(someoneElse, 55, 45), want: reject(foreignRecipient)},
		{
			name: "it takes 60% for two parties", job: "swap",
			change: inTurn(paidBeside(someoneElse, 30, 40), paidBeside(yetAnother, 30, 40)), want: reject(foreignRecipient),
		},
		{name: "a token keeps most of what is bought", job: "buy-token", change: paidBeside(theBoughtToken, 60, 40)},
		{name: "a stranger gets as much", job: "buy-token", change: paidBeside(someoneElse, 60, 40), want: reject(foreignRecipient)},
		{name: "a deposit for the wallet", job: "vault-deposit"},
		{name: "a deposit for a stranger", job: "vault-deposit-for-stranger", want: reject(foreignRecipient)},
		{name: "a withdrawal to the wallet", job: "vault-redeem"},
		{name: "a withdrawal to a stranger", job: "vault-redeem-for-stranger", want: reject(foreignRecipient)},
		{name: "a bridge to the wallet", job: "bridge-to-wallet"},
		{name: "a bridge to a stranger", job: "bridge-to-stranger", want: reject(foreignRecipient)},
		{name: "an order for the wallet", job: "order"},
		{name: "an order for a stranger", job: "order-pays-stranger", want: reject(foreignRecipient)},
		{name: "a position's fees for the wallet", job: "collect-to-wallet"},
		{name: "a position's fees stay in its manager", job: "collect-into-manager", want: reject(foreignRecipient)},
	})
}

func init() {
	addTable(foreignPayouts, []row{
		{name: "a contract is told to pay a stranger", job: "payout-to-stranger", want: reject(foreignRecipient)},
		{name: "a contract is told to pay the wallet", job: "payout-to-wallet"},
		{name: "a contract is told to pay a trusted address", job: "payout-to-stranger", change: trust(thePayee)},
		{name: "a payment out of the wallet's own balance", job: "send-eth-stranger"},
	})
}

// nameNoBeneficiary makes a request like one to a contract whose calls cannot be read, so that only its effects are known.
func nameNoBeneficiary(in *Input) { in.Meaning.Credits = nil }

// theBeneficiary is whom the request names to get its proceeds.
func theBeneficiary(in *Input) common.Address { return in.Credits()[0].To }

// thePayee is who is paid first in the run.
func thePayee(in *Input) common.Address { return in.Simulation.Moves[0].To }

func yetAnother(*Input) common.Address { return common.Address{0x44, 0x55, 0x66} }

func theBoughtToken(in *Input) common.Address {
	return job.Gains(in.Simulation.Accounts[0])[0].Asset.Address()
}

// paidBeside has a pool pay a party some of what the wallet buys: so many parts, for so many of the wallet's.
func paidBeside(payee party, parts, walletsParts int64) change {
	return func(in *Input) {
		bought := job.Gains(in.Simulation.Accounts[0])[0]
		pool := common.Address{0x77}
		move := verdict.Transfer{Token: bought.Token, From: pool, To: payee(in), Amount: bought.Delta.Share(parts, walletsParts)}
		in.Simulation.Moves = append(in.Simulation.Moves, move)
	}
}
