package store

import (
	"maps"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// counterparties returns the addresses that a verdict's wallet deals with: those that it pays, is paid by, allows or calls,
// and those that its calls name. An audit holds the index to this, so what it returns is part of the file format.
func counterparties(v *verdict.Verdict) map[common.Address]bool {
	parties := map[common.Address]bool{}
	addCalled(parties, v.Calls)
	changes := []verdict.Changes{v.Effects.Changes}
	for _, other := range v.Effects.Others {
		changes = append(changes, other.Changes)
	}
	// A token's contract is called only to move the token.
	for _, change := range changes {
		for _, token := range change.Tokens() {
			delete(parties, token)
		}
	}
	for _, change := range changes {
		for _, transfer := range change.Transfers {
			parties[transfer.From] = true
			parties[transfer.To] = true
		}
		for _, approval := range change.Approvals {
			parties[approval.Spender] = true
		}
	}
	maps.DeleteFunc(parties, func(party common.Address, _ bool) bool {
		return party == common.Address{} || v.Wallet != nil && party == *v.Wallet
	})
	return parties
}

// addCalled also reads the calls' arguments, since a request that would fail has no effects to name its payee.
func addCalled(parties map[common.Address]bool, calls []verdict.Call) {
	for _, call := range calls {
		if call.To != nil {
			parties[*call.To] = true
		}
		for _, field := range call.Fields {
			if len(field.Raw) == len("0x")+2*common.AddressLength && common.IsHexAddress(field.Raw) {
				parties[common.HexToAddress(field.Raw)] = true
			}
		}
		addCalled(parties, call.Calls)
	}
}
