package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// namedBy returns the addresses among the arguments of a call, and of its steps. A large number that the call moves is left out.
func namedBy(call *frame, moves []verdict.Transfer) []common.Address {
	moved := map[common.Address]bool{}
	for _, move := range moves {
		if involves(move, call.From) && move.Amount.Big().BitLen() <= 8*mostBytesOfAnAmount {
			moved[common.BigToAddress(move.Amount.Big())] = true
		}
	}
	// A thief can have its own token move its address as an amount. The call then has that number a second time.
	isAmount := func(address common.Address) bool { return moved[address] && bytes.Count(call.Input, address[:]) == 1 }
	named := distinct(append(addressesIn(call.Input), namedBySteps(call)...))
	return slices.DeleteFunc(named, isAmount)
}

// namedBySteps finds what the calldata alone does not show: inside a step, an address that starts with zeros looks like a length.
func namedBySteps(call *frame) []common.Address {
	named := slices.Clone(call.storage.arguments)
	for _, inner := range call.Calls {
		named = append(named, namedBySteps(inner)...)
	}
	return named
}
