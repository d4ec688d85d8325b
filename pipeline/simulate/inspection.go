package simulate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxInspected bounds the holders of the coin, and the contracts, that are inspected after one run.
const maxInspected = 200

var (
	balanceProbe = probeCode(vm.BALANCE)
	storageProbe = probeCode(vm.SLOAD)
	// balanceProbeAddress is an address that nobody has a key to.
	balanceProbeAddress = common.BytesToAddress(crypto.Keccak256([]byte("clearwatch balance probe")))

	// controlSlots are the slots at fixed places that say who controls a contract.
	controlSlots = slices.Concat(
		slices.SortedFunc(maps.Keys(proxySlots), common.Hash.Cmp),
		slices.SortedFunc(maps.Keys(safeSlots), common.Hash.Cmp),
		[]common.Hash{safe.ThresholdSlot},
	)
)

// probeCode returns a contract that applies one instruction to each word of its input, and returns the results.
func probeCode(read vm.OpCode) hexutil.Bytes {
	const loopStart = 1 // the offset of the JUMPDEST
	instructions := []vm.OpCode{
		vm.CALLDATASIZE,
		// Step back one word.
		vm.JUMPDEST, vm.PUSH1, wordSize, vm.SWAP1, vm.SUB,
		// Keep its result at the same offset in memory.
		vm.DUP1, vm.CALLDATALOAD, read, vm.DUP2, vm.MSTORE,
		// Go on until the offset is zero.
		vm.DUP1, vm.PUSH1, loopStart, vm.JUMPI,
		vm.CALLDATASIZE, vm.PUSH0, vm.RETURN,
	}
	var code hexutil.Bytes
	for _, op := range instructions {
		code = append(code, byte(op))
	}
	return code
}

// addProbe gives an account a probe's code, and calls it. The account keeps its balance and its storage.
func (b *simulatedBlock) addProbe(at common.Address, code hexutil.Bytes, words []common.Hash) {
	// This is ample for a cold read on any chain.
	const (
		gasPerCall = 100_000
		gasPerWord = 15_000
	)
	call := chain.CallArgs{From: chain.QuerySender, To: &at, Gas: hexutil.Uint64(gasPerCall + gasPerWord*len(words))}
	for _, word := range words {
		call.Data = append(call.Data, word[:]...)
	}
	b.Overrides[at] = chain.Override{Code: &code}
	b.Calls = append(b.Calls, call)
}

// inspect reads balances of the coin and slots of control before and after a run, and sets its payments and writes by them.
func (e *simulateV1) inspect(ctx context.Context, r *run) error {
	holders := e.holdersOfCoin(r)
	r.knownContracts = e.knownContracts(r)
	// The chain's own code cannot be replaced by a probe, and is no proxy.
	network := e.facts.state.Network
	contracts := slices.DeleteFunc(slices.Clone(r.knownContracts), func(address common.Address) bool {
		return network.IsPrecompile(address) || network.IsNative(address, nil)
	})
	if len(holders) > maxInspected || len(contracts) > maxInspected {
		return fmt.Errorf("it reaches more than the limit of %d accounts, and %w", maxInspected, errNeedsTrace)
	}
	before, after, err := e.probe(ctx, holders, contracts)
	if err != nil {
		return err
	}

	changes := map[common.Address]verdict.Amount{}
	for i, holder := range holders {
		balanceBefore := amountOf(before[0].word(i).Bytes())
		balanceAfter := amountOf(after[0].word(i).Bytes())
		changes[holder] = balanceAfter.Minus(balanceBefore)
	}
	e.settlePayments(r, changes)
	for i, contract := range contracts {
		for j, slot := range controlSlots {
			change := write{before: before[i+1].word(j), after: after[i+1].word(j)}
			if change.before != change.after {
				r.addWrite(contract, slot, change)
			}
		}
	}
	return nil
}

// probe returns, for each side of the run, one call with the holders' balances and then one with each contract's controlSlots.
// The probes have a block of their own, so that the plan's contracts cannot notice them.
func (e *simulateV1) probe(ctx context.Context, holders, contracts []common.Address) (before, after []simulatedCall, err error) {
	without := e.blocks(nil, nil)
	with := e.blocks(e.plan.steps, nil)
	header := &chain.BlockOverrides{Time: with[len(with)-1].Header.Time + 1, BaseFee: new(hexutil.Big)}
	probes := simulatedBlock{Header: header, Overrides: chain.Overrides{}}
	var holderWords []common.Hash
	for _, holder := range holders {
		holderWords = append(holderWords, common.BytesToHash(holder[:]))
	}
	probes.addProbe(balanceProbeAddress, balanceProbe, holderWords)
	for _, contract := range contracts {
		probes.addProbe(contract, storageProbe, controlSlots)
	}

	before, after, err = e.beforeAndAfter(ctx, append(without, probes), append(with, probes))
	if err != nil {
		return nil, nil, err
	}
	for i, call := range probes.Calls {
		if len(before[i].ReturnData) != len(call.Data) || len(after[i].ReturnData) != len(call.Data) {
			return nil, nil, errors.New("the node's simulation does not tell balances and storage")
		}
	}
	return before, after, nil
}

// holdersOfCoin returns the request's accounts, and all that the logs say paid or were paid.
func (e *simulateV1) holdersOfCoin(r *run) []common.Address {
	holders := append([]common.Address{e.facts.wallet}, e.facts.job.Meaning.Actors...)
	for _, top := range r.frames {
		for _, payment := range top.payments {
			holders = append(holders, payment.From, payment.To)
		}
	}
	return distinct(holders)
}

// knownContracts returns what the request calls and what logs, which is all that is known to have run.
func (e *simulateV1) knownContracts(r *run) []common.Address {
	var contracts []common.Address
	for _, next := range e.plan.steps {
		if next.To != nil {
			contracts = append(contracts, *next.To)
		}
	}
	for _, reading := range e.facts.job.Meaning.Readings {
		if reading.To != nil && !reading.Delegate {
			contracts = append(contracts, *reading.To)
		}
	}
	for _, log := range r.logs {
		if !log.isOfCoin() {
			contracts = append(contracts, log.Address)
		}
	}
	return distinct(contracts)
}

// distinct sorts addresses in place, and drops the repeats.
func distinct(addresses []common.Address) []common.Address {
	slices.SortFunc(addresses, common.Address.Cmp)
	return slices.Compact(addresses)
}
