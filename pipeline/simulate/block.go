package simulate

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// nextBlock is the block that a plan would land in if it were sent now.
func (f *facts) nextBlock(p plan) vm.BlockContext {
	head := f.state.Head
	block := vm.BlockContext{
		CanTransfer:      core.CanTransfer,
		Transfer:         core.Transfer,
		Coinbase:         head.Coinbase,
		GasLimit:         uint64(head.GasLimit),
		Random:           &head.Random,
		Difficulty:       new(big.Int),
		BlockNumber:      new(big.Int).SetUint64(nextBlockNumber(f.state)),
		Time:             f.nextBlockTime(),
		BaseFee:          p.prices.base,
		BlobBaseFee:      blobPrice(f.state),
		CostPerStateByte: params.CostPerStateByte,
	}
	if head.SlotNumber != nil {
		block.SlotNum = uint64(*head.SlotNumber) + 1
	}
	if f.state.Network.Stack.ShowsL1Blocks {
		block.Random = new(common.BigToHash(common.Big1))
	}
	return block
}

func (f *facts) nextBlockTime() uint64 {
	headTime := uint64(f.state.Head.Time)
	if f.state.Network.KeepsOwnTime {
		return headTime
	}
	return max(headTime+1, uint64(max(f.now.Unix(), 0)))
}

// nextBlockNumber returns the number that contracts are shown in the next block.
func nextBlockNumber(state *chain.State) uint64 {
	head := state.Head
	if state.Network.Stack.ShowsL1Blocks && head.L1BlockNumber != nil {
		return uint64(*head.L1BlockNumber)
	}
	return uint64(head.Number) + 1
}

// blocksSkipped returns how many blocks lie between the head and the given one. The head's own
// number would not do, since contracts on Arbitrum are shown the number of an L1 block.
func blocksSkipped(state *chain.State, block vm.BlockContext) uint64 {
	return block.BlockNumber.Uint64() - nextBlockNumber(state)
}

// blockOverrides tells a node which block to run in. Left to itself, it makes up one that a contract can tell from a real block.
func blockOverrides(state *chain.State, block vm.BlockContext) *chain.BlockOverrides {
	overrides := &chain.BlockOverrides{
		// A node takes no block that is as old as its parent.
		Time:         max(hexutil.Uint64(block.Time), state.Head.Time+1),
		FeeRecipient: &block.Coinbase,
		PrevRandao:   block.Random,
		BaseFee:      (*hexutil.Big)(block.BaseFee),
	}
	if block.GasLimit != uint64(state.Head.GasLimit) {
		overrides.GasLimit = hexutil.Uint64(block.GasLimit)
	}
	return overrides
}
