package simulate

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// What is kept of a run is bounded, since gas alone would allow gigabytes.
const (
	maxFrames    = 50_000
	maxKept      = 8 << 20 // bytes of input
	maxOutput    = 1024
	maxPreimages = 50_000
	maxPreimage  = 96 // a mapping's key and slot
)

// maxHeld bounds the memory of one run: its trace, its logs, its writes, and the EVM's memory in the calls that are open.
// A job holds two runs at a time, the first and a further one.
const maxHeld = 48 << 20

// These are about how many bytes each thing takes, beside its data.
const (
	frameBytes    = 320
	logBytes      = 512
	writeBytes    = 200
	preimageBytes = 200
)

var errTooMuchMemory = fmt.Errorf("running it takes more than the limit of %d MiB of memory", maxHeld>>20)

var errTooLarge = fmt.Errorf("its trace is over the limit of %d calls or %d MiB", maxFrames, maxKept>>20)

// tracer watches one use of the EVM. With no run, as for queries, it only meters it and looks out for native code.
type tracer struct {
	*local
	evm *vm.EVM
	db  *state.StateDB

	run          *run
	stack        []*frame
	slots        map[chain.Slot]common.Hash // as they were before their first write
	frames, kept int
	pools        []common.Address // that a built-in router has swapped at

	gas       uint64            // of the steps so far
	held      int               // bytes
	caller    tracing.OpContext // of the call that is about to be entered
	suspended []int             // the size of the EVM's memory in each call that waits for another
}

func (t *tracer) hooks() *tracing.Hooks {
	if t.run == nil {
		return &tracing.Hooks{OnEnter: t.enterQuery, OnExit: t.exitQuery, OnOpcode: t.queryOpcode}
	}
	return &tracing.Hooks{OnEnter: t.enter, OnExit: t.exit, OnLog: t.log, OnOpcode: t.opcode, OnStorageChange: t.storageChange}
}

func (t *tracer) enterQuery(_ int, op byte, _, to common.Address, _ []byte, _ uint64, _ *big.Int) {
	t.checkNative(op, to)
}

func (t *tracer) exitQuery(depth int, _ []byte, gasUsed uint64, _ error, _ bool) {
	if depth == 0 {
		t.reader.fail(t.reader.meter.charge(gasUsed, 0))
	}
}

func (t *tracer) queryOpcode(uint64, byte, uint64, uint64, tracing.OpContext, []byte, int, error) {
	t.keepTurn()
}

// keepTurn runs before every instruction, so its usual path is one load.
func (t *tracer) keepTurn() {
	if !t.reader.meter.hasTurn() && t.reader.ctx.Err() == nil {
		t.reader.takeTurn()
	}
}

// hold counts memory that the run has taken.
func (t *tracer) hold(size int) {
	t.held += size
	if t.held > maxHeld {
		t.reader.fail(errTooMuchMemory)
	} else if t.held > heavyBytes {
		t.becomeHeavy()
	}
}

func (t *tracer) becomeHeavy() {
	if t.reader.err == nil {
		t.reader.fail(t.reader.meter.becomeHeavy(t.reader.ctx))
	}
}

// suspendCaller counts the memory of the call that waits for the one being entered. Gas bounds that of the innermost.
func (t *tracer) suspendCaller() {
	size := 0
	if t.caller != nil {
		size = len(t.caller.MemoryData())
	}
	t.caller = nil
	t.suspended = append(t.suspended, size)
	t.hold(size)
}

func (t *tracer) resumeCaller() {
	last := len(t.suspended) - 1
	t.held -= t.suspended[last]
	t.suspended = t.suspended[:last]
}

func (t *tracer) checkNative(op byte, address common.Address) {
	running, code := address, t.db.GetCode(address)
	if delegate, ok := types.ParseDelegation(code); ok {
		running, code = delegate, t.db.GetCode(delegate)
	}
	if vm.OpCode(op) != vm.SELFDESTRUCT && t.sim.state.Network.IsNative(running, code) {
		t.reader.fail(fmt.Errorf("it reaches %s, so %w", address, errNeedsNode))
	}
}

func (t *tracer) enter(depth int, op byte, from, to common.Address, input []byte, gas uint64, value *big.Int) {
	if depth == 0 {
		t.caller = nil
		// Gas is free in this run, but code that looks must see a real price.
		t.evm.GasPrice = uint256.MustFromBig(t.plan.prices.seen)
	}
	t.checkNative(op, to)
	f := &frame{Type: vm.OpCode(op).String(), From: from, To: to, isLocal: true}
	t.notePool(from, to, input)
	if value != nil {
		f.Value = (*hexutil.Big)(new(big.Int).Set(value))
	}
	if t.frames++; t.frames > maxFrames || t.kept > maxKept {
		t.reader.fail(errTooLarge)
	} else if t.sim.watches(from) {
		f.Input, t.kept = bytes.Clone(input), t.kept+len(input)
	}
	t.suspendCaller()
	t.hold(frameBytes + len(f.Input))
	// A precompile cannot be interrupted, so a long one must not start beside many others.
	precompile, isPrecompile := vm.PrecompiledContractsOsaka[to]
	if isPrecompile && min(gas, precompile.RequiredGas(input)) > heavyGas {
		t.becomeHeavy()
	}
	parent := t.stack[len(t.stack)-1]
	parent.Calls, t.stack = append(parent.Calls, f), append(t.stack, f)
}

func (t *tracer) exit(depth int, output []byte, gasUsed uint64, err error, reverted bool) {
	f := t.stack[len(t.stack)-1]
	t.stack = t.stack[:len(t.stack)-1]
	if reverted {
		f.Error = err.Error()
		// A caught lack of gas means that another gas limit gives another outcome.
		t.run.sensitive = t.run.sensitive || errors.Is(err, vm.ErrOutOfGas)
	}
	if reverted || f.Input != nil {
		f.Output = bytes.Clone(output[:min(len(output), maxOutput)])
	}
	t.resumeCaller()
	t.caller = nil
	t.hold(len(f.Output))
	if depth == 0 {
		t.gas += gasUsed
		t.reader.fail(t.reader.meter.charge(gasUsed, t.gas))
	}
}

func (t *tracer) log(log *types.Log) {
	f := t.stack[len(t.stack)-1]
	f.emitted = append(f.emitted, eventLog{Address: log.Address, Topics: log.Topics, Data: log.Data})
	t.hold(logBytes + len(log.Data))
}

var poolSwaps = [][]byte{
	chain.Selector("swap(uint256,uint256,address,bytes)"),
	chain.Selector("swap(address,bool,int256,uint160,bytes)"),
}

// notePool remembers where a built-in router swaps. It works a pool's address out from the pool's code,
// so that code is known. Every pool reads the time, and running each swap again for that would find nothing.
func (t *tracer) notePool(from, to common.Address, input []byte) {
	isSwap := slices.ContainsFunc(poolSwaps, func(selector []byte) bool { return bytes.HasPrefix(input, selector) })
	if isSwap && t.sim.state.Network.Can(from, chain.RouteSwaps) {
		t.pools = append(t.pools, to)
	}
}

func (t *tracer) storageChange(address common.Address, key, before, _ common.Hash) {
	if slot := (chain.Slot{Address: address, Key: key}); !has(t.slots, slot) {
		t.slots[slot] = before
	}
}

func has[K comparable, V any](m map[K]V, key K) bool {
	_, ok := m[key]
	return ok
}

func (t *tracer) opcode(pc uint64, op byte, _, _ uint64, scope tracing.OpContext, _ []byte, _ int, _ error) {
	t.keepTurn()
	switch vm.OpCode(op) {
	case vm.CALL, vm.CALLCODE, vm.DELEGATECALL, vm.STATICCALL, vm.CREATE, vm.CREATE2:
		t.caller = scope
	case vm.SSTORE, vm.TSTORE:
		t.hold(writeBytes)
	case vm.KECCAK256:
		t.keepPreimage(scope)
	case vm.TIMESTAMP:
		t.run.readsTime = t.run.readsTime || !t.sim.trusts(scope.Address()) && !slices.Contains(t.pools, scope.Address())
	case vm.GAS:
		// Every call passes on the gas that is left, and learns nothing from it.
		if code := scope.ContractCode(); pc+1 < uint64(len(code)) && isCall(vm.OpCode(code[pc+1])) {
			return
		}
		fallthrough
	case vm.COINBASE, vm.GASPRICE, vm.GASLIMIT, vm.PREVRANDAO, vm.NUMBER, vm.BASEFEE, vm.BLOBBASEFEE, vm.BLOCKHASH:
		t.run.sensitive = t.run.sensitive || !t.sim.trusts(scope.Address())
	}
}

func isCall(op vm.OpCode) bool {
	return op == vm.CALL || op == vm.STATICCALL || op == vm.DELEGATECALL || op == vm.CALLCODE
}

// keepPreimage lets a changed slot be traced back to the key of its mapping.
func (t *tracer) keepPreimage(scope tracing.OpContext) {
	stack, memory := scope.StackData(), scope.MemoryData()
	if len(stack) < 2 {
		return
	}
	offset, size := &stack[len(stack)-1], &stack[len(stack)-2]
	if !size.LtUint64(maxPreimage+1) || !offset.LtUint64(uint64(len(memory))) {
		return
	}
	if len(t.run.preimages) >= maxPreimages {
		t.reader.fail(errTooLarge)
		return
	}
	preimage := make([]byte, size.Uint64())
	copy(preimage, memory[offset.Uint64():])
	hash := crypto.Keccak256Hash(preimage)
	if !has(t.run.preimages, hash) {
		t.run.preimages[hash] = preimage
		t.hold(preimageBytes)
	}
}
