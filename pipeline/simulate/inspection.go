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
	balanceProbeAddress = common.BytesToAddress(topic("clearwatch balance probe").Bytes())

	// controlSlots are the slots at fixed places that say who controls a contract.
	controlSlots = slices.Concat(
		slices.SortedFunc(maps.Keys(proxySlots), common.Hash.Cmp),
		slices.SortedFunc(maps.Keys(safeSlots), common.Hash.Cmp),
		[]common.Hash{safe.ThresholdSlot},
	)
)

// probeCode returns a contract that applies one instruction to each word of its input, and returns the results.
func probeCode(read vm.OpCode) hexutil.Bytes {
	const loop = 1 // the offset of the JUMPDEST
	var code hexutil.Bytes
	for _, op := range []vm.OpCode{
		vm.CALLDATASIZE,
		vm.JUMPDEST, vm.PUSH1, 32, vm.SWAP1, vm.SUB, // Step back one word.
		vm.DUP1, vm.CALLDATALOAD, read, vm.DUP2, vm.MSTORE, // Keep its result at the same offset in memory.
		vm.DUP1, vm.PUSH1, loop, vm.JUMPI,
		vm.CALLDATASIZE, vm.PUSH0, vm.RETURN,
	} {
		code = append(code, byte(op))
	}
	return code
}

// addProbe gives an account a probe's code, and calls it. The account keeps its balance and its storage.
func (b *simulatedBlock) addProbe(at common.Address, code hexutil.Bytes, words []common.Hash) {
	const gasPerCall, gasPerWord = 100_000, 15_000 // ample for a cold read on any chain
	call := chain.CallArgs{From: chain.Asker, To: &at, Gas: hexutil.Uint64(gasPerCall + gasPerWord*len(words))}
	for _, word := range words {
		call.Data = append(call.Data, word[:]...)
	}
	b.Overrides[at] = chain.Override{Code: &code}
	b.Calls = append(b.Calls, call)
}

func (c simulatedCall) word(i int) common.Hash {
	return common.Hash(c.ReturnData[i*common.HashLength:])
}

// inspect reads balances of the coin and slots of control before and after a run, and sets its payments and writes by them.
// The probes have a block of their own, so that the plan's contracts cannot notice them.
func (e *simulateV1) inspect(ctx context.Context, r *run) error {
	holders := e.holdersOfCoin(r)
	r.named = e.contractsNamed(r)
	// The chain's own code cannot be replaced by a probe, and is no proxy.
	network := e.sim.state.Network
	contracts := slices.DeleteFunc(slices.Clone(r.named), func(address common.Address) bool {
		return network.IsPrecompile(address) || network.IsNative(address, nil)
	})
	if len(holders) > maxInspected || len(contracts) > maxInspected {
		return fmt.Errorf("it reaches more than the limit of %d accounts, and %w", maxInspected, errNeedsTrace)
	}

	without, with := e.blocks(nil, nil), e.blocks(e.plan.steps, nil)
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
	before, after, err := e.beforeAndAfter(ctx, append(without, probes), append(with, probes))
	if err != nil {
		return err
	}
	for i, call := range probes.Calls {
		if len(before[i].ReturnData) != len(call.Data) || len(after[i].ReturnData) != len(call.Data) {
			return errors.New("the node's simulation does not tell balances and storage")
		}
	}

	changes := map[common.Address]verdict.Amount{}
	for i, holder := range holders {
		changes[holder] = amountOf(after[0].word(i).Bytes()).Minus(amountOf(before[0].word(i).Bytes()))
	}
	e.settlePayments(r, changes)
	for i, contract := range contracts {
		for j, slot := range controlSlots {
			w := write{before[i+1].word(j), after[i+1].word(j)}
			if w.before != w.after {
				r.wrote(contract, slot, w)
			}
		}
	}
	return nil
}

// holdersOfCoin returns the request's accounts, and all that the logs say paid or were paid.
func (e *simulateV1) holdersOfCoin(r *run) []common.Address {
	holders := append([]common.Address{e.sim.wallet}, e.sim.job.Meaning.Actors...)
	for _, top := range r.frames {
		for _, payment := range top.payments {
			holders = append(holders, payment.From, payment.To)
		}
	}
	return distinct(holders)
}

// contractsNamed returns what the request calls and what logs, which is all that is known to have run.
func (e *simulateV1) contractsNamed(r *run) []common.Address {
	var contracts []common.Address
	for _, next := range e.plan.steps {
		if next.To != nil {
			contracts = append(contracts, *next.To)
		}
	}
	for _, reading := range e.sim.job.Meaning.Readings {
		if reading.To != nil && !reading.Delegate {
			contracts = append(contracts, *reading.To)
		}
	}
	for _, log := range r.logs {
		if !slices.Contains(coinLoggers, log.Address) {
			contracts = append(contracts, log.Address)
		}
	}
	return distinct(contracts)
}

func distinct(addresses []common.Address) []common.Address {
	slices.SortFunc(addresses, common.Address.Cmp)
	return slices.Compact(addresses)
}
