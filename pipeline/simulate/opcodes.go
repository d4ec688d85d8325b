package simulate

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// onOpcode notes what the code looks at, and what it makes the run keep.
func (t *tracer) onOpcode(pc uint64, op byte, _, _ uint64, scope tracing.OpContext, _ []byte, _ int, _ error) {
	t.keepTurn()
	if t.watch != nil {
		t.watchOpcode(vm.OpCode(op), scope)
	}
	if pc == 0 && !t.run.runsUntrustedCode {
		t.run.runsUntrustedCode = !t.isPredictable(scope.Address())
	}
	switch vm.OpCode(op) {
	case vm.CALL, vm.CALLCODE, vm.DELEGATECALL, vm.STATICCALL, vm.CREATE, vm.CREATE2:
		t.caller = scope
	case vm.SSTORE, vm.TSTORE:
		t.hold(writeBytes)
	case vm.KECCAK256:
		t.keepPreimage(scope)
	case vm.TIMESTAMP:
		t.noteTimeRead(scope.Address())
	case vm.GAS:
		// Every call passes on the gas that is left, and learns nothing from it.
		if !isCallAt(scope.ContractCode(), pc+1) {
			t.run.mayNeedSpareGas = true
			t.noteEnvironmentRead(scope.Address())
		}
	case vm.COINBASE, vm.GASPRICE, vm.GASLIMIT, vm.PREVRANDAO, vm.NUMBER, vm.SLOTNUM, vm.BASEFEE, vm.BLOBBASEFEE, vm.BLOCKHASH:
		t.noteEnvironmentRead(scope.Address())
	case vm.BALANCE:
		if stack := scope.StackData(); len(stack) > 0 {
			t.noteBalanceRead(scope.Address(), stack[len(stack)-1].Bytes20())
		}
	case vm.SELFBALANCE:
		t.noteBalanceRead(scope.Address(), scope.Address())
	}
}

func isCallAt(code []byte, pc uint64) bool {
	if pc >= uint64(len(code)) {
		return false
	}
	op := vm.OpCode(code[pc])
	return op == vm.CALL || op == vm.STATICCALL || op == vm.DELEGATECALL || op == vm.CALLCODE
}

func (t *tracer) noteEnvironmentRead(contract common.Address) {
	if !t.run.readsEnvironment {
		t.run.readsEnvironment = !t.facts.trustsCode(contract) || t.hasUntrustedCaller(contract)
	}
}

// noteBalanceRead takes the sender's balance for its gas limit and price, since the chain has already taken their product from it.
func (t *tracer) noteBalanceRead(contract, holder common.Address) {
	if holder == t.evm.Origin {
		t.noteEnvironmentRead(contract)
	}
}

func (t *tracer) noteTimeRead(contract common.Address) {
	if !t.run.readsTime {
		t.run.readsTime = !t.isPredictable(contract) || t.hasUntrustedCaller(contract)
	}
}

func (t *tracer) isPredictable(contract common.Address) bool {
	return t.facts.trustsCode(contract) || slices.Contains(t.knownPools, contract)
}

// hasUntrustedCaller reports whether untrusted code waits for the call that is running at a contract. It can learn what that
// call reads, as from Multicall3's getBlockNumber.
func (t *tracer) hasUntrustedCaller(contract common.Address) bool {
	// The stack starts with an empty root and the step's own frame, which no code has called.
	const stepFrame = 1
	// A lender's own tokens call it back for their interest, so only the callers outside its first frame count.
	isLender := t.facts.state.Network.Can(contract, chain.IssueReceipts)
	for depth := stepFrame; depth < len(t.stack); depth++ {
		call := t.stack[depth]
		if depth > stepFrame && !t.isPredictable(call.From) {
			return true
		}
		if isLender && call.To == contract {
			return false
		}
	}
	return false
}

var poolSwapSelectors = [][]byte{
	chain.Selector("swap(uint256,uint256,address,bytes)"),
	chain.Selector("swap(address,bool,int256,uint160,bytes)"),
}

// notePool remembers where a built-in router swaps. It works a pool's address out from the pool's code,
// so that code is known. Every pool reads the time, and running each swap again for that would find nothing.
func (t *tracer) notePool(from, to common.Address, input []byte) {
	if startsWithAny(input, poolSwapSelectors) && t.facts.state.Network.Can(from, chain.RouteSwaps) {
		t.knownPools = append(t.knownPools, to)
	}
}
