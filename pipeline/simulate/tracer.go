package simulate

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// What is kept of a run is bounded, since gas alone would allow gigabytes.
const (
	maxFrames      = 50_000
	maxInputBytes  = 8 << 20 // of all frames together
	maxOutputBytes = 1024    // of one frame
)

var errTraceTooLarge = fmt.Errorf("its trace is over the limit of %d calls or %d MiB", maxFrames, maxInputBytes>>20)

// tracer watches one use of the EVM. With no run, as for queries, it only meters it and looks out for native code.
type tracer struct {
	facts    *facts
	reader   *reader
	evm      *vm.EVM
	db       *state.StateDB
	gasPrice *big.Int // what contracts are shown

	run   *run
	stack []*frame // the open calls
	// originalValues has each slot as it was before its first write.
	originalValues map[chain.Slot]common.Hash
	// knownPools are those at which a built-in router has swapped.
	knownPools []common.Address

	// watch is nil unless some call needs a bound.
	watch *storageWatch

	// These count what the steps have used so far.
	frameCount int
	inputBytes int
	gasUsed    uint64
	heldBytes  int

	// caller is the scope that makes the call which is about to be entered.
	caller tracing.OpContext
	// suspendedBytes has the size of the EVM's memory in each call that waits for another.
	suspendedBytes []int
}

func (t *tracer) hooks() *tracing.Hooks {
	if t.run == nil {
		return &tracing.Hooks{OnEnter: t.onQueryEnter, OnExit: t.onQueryExit, OnOpcode: t.onQueryOpcode}
	}
	return &tracing.Hooks{OnEnter: t.onEnter, OnExit: t.onExit, OnLog: t.onLog, OnOpcode: t.onOpcode, OnStorageChange: t.onStorageChange}
}

func (t *tracer) onQueryEnter(_ int, op byte, _, to common.Address, _ []byte, _ uint64, _ *big.Int) {
	t.checkNative(op, to)
}

func (t *tracer) onQueryExit(depth int, _ []byte, gasUsed uint64, _ error, _ bool) {
	if depth > 0 {
		return
	}
	if t.reader.scout != nil {
		t.chargeScout(gasUsed)
	} else {
		t.reader.fail(t.reader.meter.charge(gasUsed, 0))
	}
}

func (t *tracer) onQueryOpcode(uint64, byte, uint64, uint64, tracing.OpContext, []byte, int, error) {
	t.keepTurn()
}

// keepTurn runs before every instruction, so its usual path is one load.
func (t *tracer) keepTurn() {
	if !t.reader.meter.hasTurn() && t.reader.ctx.Err() == nil {
		t.reader.takeTurn()
	}
}

// checkNative ends a run that reaches code which only the node has.
func (t *tracer) checkNative(op byte, address common.Address) {
	codeAddress := address
	code := t.db.GetCode(address)
	if delegate, ok := types.ParseDelegation(code); ok {
		codeAddress = delegate
		code = t.db.GetCode(delegate)
	}
	// SELFDESTRUCT pays an account without running its code.
	if vm.OpCode(op) != vm.SELFDESTRUCT && t.facts.state.Network.IsNative(codeAddress, code) {
		t.reader.fail(fmt.Errorf("it reaches %s, so %w", address, errNeedsNode))
	}
}

func (t *tracer) onEnter(depth int, op byte, from, to common.Address, input []byte, gas uint64, value *big.Int) {
	if depth == 0 {
		t.caller = nil
		// Gas is free in this run, but code that looks must see a real price.
		t.evm.GasPrice = uint256.MustFromBig(t.gasPrice)
	}
	if depth > shallowDepth {
		t.run.mayNeedSpareGas = true
	}
	t.checkNative(op, to)
	t.notePool(from, to, input)

	entered := &frame{Type: frameType(vm.OpCode(op).String()), From: from, To: to, isLocal: true}
	if value != nil {
		entered.Value = (*hexutil.Big)(new(big.Int).Set(value))
	}
	t.frameCount++
	if t.frameCount > maxFrames || t.inputBytes > maxInputBytes {
		t.reader.fail(errTraceTooLarge)
	} else if t.facts.watches(from) || t.facts.state.Network.Can(to, chain.KeepPositions) {
		// A stranger's call to a lender shows whose position it adds to.
		entered.Input = bytes.Clone(input)
		t.inputBytes += len(input)
	}
	if t.watch != nil {
		t.watchCall(entered, input)
	}
	t.suspendCaller()
	t.hold(frameBytes + len(entered.Input))

	// A precompile cannot be interrupted, so a long one must not start beside many others.
	precompile, isPrecompile := vm.PrecompiledContractsOsaka[to]
	if isPrecompile && min(gas, precompile.RequiredGas(input)) > heavyGas {
		t.becomeHeavy()
	}
	parent := t.currentFrame()
	parent.Calls = append(parent.Calls, entered)
	t.stack = append(t.stack, entered)
}

func (t *tracer) onExit(depth int, output []byte, gasUsed uint64, err error, reverted bool) {
	exited := t.currentFrame()
	t.stack = t.stack[:len(t.stack)-1]
	if reverted {
		exited.Error = err.Error()
		// A caught lack of gas means that another gas limit gives another outcome.
		if errors.Is(err, vm.ErrOutOfGas) {
			t.run.readsEnvironment = true
		}
	}
	if reverted || exited.Input != nil {
		exited.Output = bytes.Clone(output[:min(len(output), maxOutputBytes)])
	}
	t.resumeCaller()
	t.caller = nil
	t.hold(len(exited.Output))
	if depth == 0 {
		t.gasUsed += gasUsed
		t.reader.fail(t.reader.meter.charge(gasUsed, t.gasUsed))
	}
}

func (t *tracer) currentFrame() *frame { return t.stack[len(t.stack)-1] }

func (t *tracer) onLog(log *types.Log) {
	current := t.currentFrame()
	current.emitted = append(current.emitted, eventLogOf(log))
	t.hold(logBytes + len(log.Data))
}

func (t *tracer) onStorageChange(address common.Address, key, before, _ common.Hash) {
	slot := chain.Slot{Address: address, Key: key}
	if _, wasWritten := t.originalValues[slot]; !wasWritten {
		t.originalValues[slot] = before
	}
}
