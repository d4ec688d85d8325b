package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
)

// GasEstimate is the node's answer to eth_estimateGas.
type GasEstimate struct {
	Gas uint64
	// Failed is why the node says that the call fails, or nil.
	Failed *NodeError
}

// EstimateGas has the node count a call's gas. The answer is kept with the block, so that it can be asked for ahead.
func (s *State) EstimateGas(ctx context.Context, args CallArgs, overrides Overrides) (GasEstimate, error) {
	args.Gas = 0
	var gas hexutil.Uint64
	call := s.CallAt("eth_estimateGas", args, overrides, &gas)
	// Encoding cannot fail for these types.
	params, _ := json.Marshal(call.Params)
	key := crypto.Keccak256Hash(params)
	if estimate, isCached := s.cache.estimates.Get(key); isCached {
		return estimate, nil
	}
	if err := s.Batch(ctx, call); err != nil {
		return GasEstimate{}, err
	}
	estimate := GasEstimate{Gas: uint64(gas), Failed: call.Failed}
	s.cache.estimates.Add(key, estimate)
	return estimate, nil
}

// CallAt returns a call of a method that runs a transaction at the state's block, as eth_call does.
func (s *State) CallAt(method string, args CallArgs, overrides Overrides, result any) *Call {
	call := &Call{Method: method, Params: []any{args, s.Param()}, Result: result, Executes: true}
	if len(overrides) > 0 {
		call.Params = append(call.Params, overrides)
	}
	return call
}
