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

// idleAmong returns the addresses for which a call shows no use. A write that does not record one, such as a lock or a
// counter, says nothing of what it is named for. A call that moves assets shows its use, and may well name a referrer.
func idleAmong(named []common.Address, call *frame) []common.Address {
	if call.movesAssets() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(named), call.actsOn)
}

// idleInSteps is idleAmong for each step of a contract's own batch, since the other steps say nothing of an idle one.
func idleInSteps(call *frame) []common.Address {
	// A step is a delegatecall to the contract itself. One to a library may only be a check.
	var idle []common.Address
	if call.isDelegatecall() && call.From == call.To {
		idle = idleAmong(call.storage.arguments, call)
	}
	for _, inner := range call.Calls {
		idle = append(idle, idleInSteps(inner)...)
	}
	return idle
}

func (f *frame) movesAssets() bool { return f.paysCoin() || f.logsAsToken() }

func (f *frame) paysCoin() bool { return f.pays() || slices.ContainsFunc(f.Calls, (*frame).paysCoin) }

// actsOn reports whether a frame, or one under it, records an address, uses it as a token or has it change something.
func (f *frame) actsOn(address common.Address) bool {
	records := func(written slotWrite) bool {
		// A contract that takes a message or a proof files it under its hash, which stands for all that it names.
		isFiled := written.key.isHash && !written.key.hasOwner && written.before == common.Hash{}
		return isFiled || slices.Contains(written.key.addresses, address) || bytes.Contains(written.after[:], address[:])
	}
	isUsed := f.To == address && (f.changesState() || isTokenFunction(f))
	if isUsed || slices.ContainsFunc(f.storage.writes, records) {
		return true
	}
	return slices.ContainsFunc(f.Calls, func(inner *frame) bool { return inner.actsOn(address) })
}
