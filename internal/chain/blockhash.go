package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
)

// BlockHash reads the hash of one of the 255 blocks before this one. It asks the node's EVM, which unlike a
// block by number is sure to answer for this block's own chain.
func (s *State) BlockHash(ctx context.Context, number uint64) (common.Hash, error) {
	if hash, ok := s.cache.blockHashes.Get(number); ok {
		return hash, nil
	}
	var hash common.Hash
	// The hash is put after a zero byte, since a creation may not return what starts with 0xef.
	code := program.New().Push(number).Op(vm.BLOCKHASH).Push(1).Op(vm.MSTORE).Return(0, 1+wordSize)
	args := CallArgs{From: QuerySender, Gas: QueryGas, Data: code.Bytes()}
	var output hexutil.Bytes
	validate := func() error {
		if len(output) != 1+wordSize {
			return errMalformed
		}
		hash = common.Hash(output[1:])
		return nil
	}
	if err := s.Batch(ctx, &Call{Method: "eth_call", Params: []any{args, s.Param()}, Result: &output, validate: validate}); err != nil {
		return common.Hash{}, err
	}
	s.cache.blockHashes.Add(number, hash)
	return hash, nil
}

// HasBlockHash reports whether reading the hash is free.
func (s *State) HasBlockHash(number uint64) bool { return s.cache.blockHashes.Contains(number) }
