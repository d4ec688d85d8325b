package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

var burnAddresses = []common.Address{
	{},
	common.HexToAddress("0x000000000000000000000000000000000000dEaD"),
	common.HexToAddress("0xdEAD000000000000000042069420694206942069"),
	common.HexToAddress("0xdead000000000000000000000000000000000000"),
	common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"), // stands for the coin in many APIs
	common.MaxAddress,
}

// directTransfers are those that the request itself orders. A burn that a
// contract makes on the way, as in a withdrawal, is not among them.
func (f Facts) directTransfers() []verdict.Transfer {
	var transfers []verdict.Transfer
	if f.Claim != nil && !f.Claim.Wraps {
		transfers = slices.Clone(f.Claim.Transfers)
	}
	// A precompile of the chain's own may take value with a call, as Monad's staking does.
	if len(f.Subject.Data) == 0 || f.Accounts[f.Subject.To].Kind != verdict.NativeCode {
		transfers = append(transfers, verdict.Transfer{Token: f.Network.NativeToken(), To: f.Subject.To, Amount: f.Subject.Value})
	}
	return slices.DeleteFunc(transfers, func(t verdict.Transfer) bool { return t.Amount.Sign() == 0 })
}

// lostRecipients flags transfers that nobody can ever undo or use.
func lostRecipients(f Facts) (found findings) {
	for _, t := range f.directTransfers() {
		switch {
		case slices.Contains(burnAddresses, t.To) || f.Network.IsPrecompile(t.To):
			found = append(found, reject("send-to-zero", "%s would go to %s, which nobody controls, and be lost; check the recipient.", t.Quantity(t.Amount), t.To)...)
		case t.Asset != verdict.Native && t.To == t.Asset.Address():
			found = append(found, reject("send-to-token", "%s would go to the token's own contract, and be lost; check the recipient.", t.Quantity(t.Amount))...)
		}
	}
	return found
}

// addressBlocked lets a revocation through: taking a right away from a blocked
// spender is what its owner should do.
func addressBlocked(f Facts) (found findings) {
	parties := []common.Address{f.Subject.To}
	for _, t := range f.directTransfers() {
		parties = append(parties, t.To)
	}
	if f.Simulation != nil {
		for _, t := range f.Simulation.Transfers {
			parties = append(parties, t.To)
		}
	}
	for _, grant := range f.grants() {
		parties = append(parties, grant.Spender)
	}
	for _, party := range parties {
		if slices.Contains(f.Policy.Blocked, party) {
			found = append(found, reject("address-blocked", "The request deals with %s, which the operator has blocked.", party)...)
		}
	}
	return found
}
