package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// namedBy returns the addresses among the arguments of a call, and of its steps.
// A large number that the call moves of a known token is left out. A thief's own token can move any number.
func (f *facts) namedBy(call *frame, moves []verdict.Transfer) []common.Address {
	moved := map[common.Address]bool{}
	for _, move := range moves {
		isSmallEnough := move.Amount.Big().BitLen() <= 8*mostBytesOfAnAmount
		if involves(move, call.From) && isSmallEnough && f.isKnownToken(call.From, move.Asset) {
			moved[common.BigToAddress(move.Amount.Big())] = true
		}
	}
	// A call that both moves an address as an amount and names it has that number a second time.
	isAmount := func(address common.Address) bool { return moved[address] && bytes.Count(call.Input, address[:]) == 1 }
	named := distinct(append(addressesIn(call.Input), namedBySteps(call)...))
	return slices.DeleteFunc(named, isAmount)
}

// isKnownToken reports whether a token is listed, or the operator has named it in one of an account's limits.
func (f *facts) isKnownToken(account common.Address, token verdict.Asset) bool {
	_, isLimited := f.policy.LimitOn(f.state.Network, account, token)
	return isLimited || f.state.Network.IsListedToken(token)
}

// namedBySteps finds what the calldata alone does not show: inside a step, an address that starts with zeros looks like a length.
func namedBySteps(call *frame) []common.Address {
	named := slices.Clone(call.storage.arguments)
	for _, inner := range call.Calls {
		named = append(named, namedBySteps(inner)...)
	}
	return named
}

// namedByIdleSteps returns the addresses that are named by steps of a contract's own batch which change nothing.
func namedByIdleSteps(call *frame) []common.Address {
	// A step is a delegatecall to the contract itself. One to a library may only be a check.
	if call.isDelegatecall() && call.From == call.To && !call.changesState() {
		return namedBySteps(call)
	}
	var named []common.Address
	for _, inner := range call.Calls {
		named = append(named, namedByIdleSteps(inner)...)
	}
	return named
}
