package simulate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// plan is the transactions that stand for a request, to be run in order on one state.
type plan struct {
	steps     []step
	overrides chain.Overrides
	prices    prices
	// notes say where the plan departs from the chain.
	notes []string
	// isAheadOfTurn is set if the plan runs without the transactions that hold the nonces before its own.
	isAheadOfTurn bool

	// followsPending is set if the plan starts from the state that pending transactions leave.
	followsPending bool
	// pendingSlots are the overridden slots that those transactions have changed, by contract.
	pendingSlots map[common.Address][]common.Hash
	// nodeGas is set on the chains whose gas only the node can count.
	nodeGas *nodeGas
	// l1Gas has the gas that each call of a batch pays for its L1 data, on the chains that bill it so.
	l1Gas []uint64
	// gasCeiling is the most gas that a step names, where the node runs it.
	gasCeiling uint64
}

// step is one transaction of a plan.
type step struct {
	chain.CallArgs
	// label names the step in a failure, where there are several steps.
	label string
	// mayFail is set if the step's failure is passed over.
	mayFail bool
	// signedGas is the limit that the request names, if the step has the gas cap in its place. Otherwise it is zero.
	signedGas uint64
}

func newStep(from common.Address, call verdict.BatchCall, gas uint64) step {
	return step{CallArgs: chain.CallArgs{
		From:  from,
		To:    call.To,
		Value: (*hexutil.Big)(call.Value.Big()),
		Data:  call.Data,
		Gas:   hexutil.Uint64(gas),
	}}
}

func (s step) hasValue() bool { return s.Value.ToInt().Sign() > 0 }

// withStep returns a plan with one more step. The two do not share their list of steps.
func (p plan) withStep(last step) plan {
	p.steps = append(slices.Clone(p.steps), last)
	return p
}

// withGas returns a plan whose steps have other gas limits. The two do not share their list of steps.
func (p plan) withGas(gasOfStep func(index int) uint64) plan {
	p.steps = slices.Clone(p.steps)
	for i := range p.steps {
		p.steps[i].Gas = hexutil.Uint64(gasOfStep(i))
	}
	return p
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// override changes one account's override. It works on copies, since a derived plan shares the maps of its original.
func (p *plan) override(address common.Address, change func(*chain.Override)) {
	// geth turns a precompile off if its account is overridden. Only its balance can change, and nobody can spend that.
	if _, isPrecompile := vm.PrecompiledContractsOsaka[address]; isPrecompile {
		return
	}
	override := p.overrides[address]
	override.StateDiff = map[common.Hash]common.Hash{}
	maps.Copy(override.StateDiff, p.overrides[address].StateDiff)
	change(&override)

	overrides := chain.Overrides{}
	maps.Copy(overrides, p.overrides)
	overrides[address] = override
	p.overrides = overrides
}

func (p *plan) setSlot(address common.Address, key, value common.Hash) {
	p.override(address, func(o *chain.Override) { o.StateDiff[key] = value })
}

// withoutPendingWrites returns a plan in which some contracts have the storage that they have at the block.
// It reports whether that differs from this plan.
func (p plan) withoutPendingWrites(isReset func(contract common.Address) bool) (_ plan, differs bool) {
	for contract, slots := range p.pendingSlots {
		if !isReset(contract) {
			continue
		}
		p.override(contract, func(o *chain.Override) {
			for _, slot := range slots {
				delete(o.StateDiff, slot)
			}
		})
		differs = true
	}
	return p, differs
}

// withPlannedCode gives an account the code that the plan gives it.
func (p plan) withPlannedCode(address common.Address, account chain.Account) chain.Account {
	if code := p.overrides[address].Code; code != nil {
		account.Code = *code
	}
	return account
}
