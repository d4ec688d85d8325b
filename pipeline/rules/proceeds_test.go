package rules

import "github.com/ethereum/go-ethereum/common"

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
