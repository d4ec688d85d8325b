package simulate

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// pointEvaluationAddress is that of the precompile which checks a proof about a blob, under EIP-4844.
var pointEvaluationAddress = common.BytesToAddress([]byte{0x0a})

// pointEvaluationInputSize is the size of every input that can be valid.
const pointEvaluationInputSize = 192

// nodePointEvaluation has the node check the proof, because geth takes seconds to load the keys for it.
// Nodes word a refusal in many ways, so whatever the node does not accept is left to geth after all.
type nodePointEvaluation struct {
	vm.PrecompiledContract
	reader *reader
}

// Run implements vm.PrecompiledContract.
func (p nodePointEvaluation) Run(input []byte) ([]byte, error) {
	r := p.reader
	if r.scout != nil {
		return nil, vm.ErrExecutionReverted
	}
	if len(input) != pointEvaluationInputSize {
		return p.PrecompiledContract.Run(input)
	}
	query := chain.QueryOf(pointEvaluationAddress, input)
	isCached := func() bool {
		_, ok := r.state.CachedAnswer(query)
		return ok
	}
	if !r.mayFetch(isCached) {
		return nil, r.err
	}
	r.state.Warm(r.ctx, chain.Reads{Queries: []chain.Query{query}})
	if answer, _ := r.state.CachedAnswer(query); len(answer) == 2*wordSize {
		return answer, nil
	}
	return p.PrecompiledContract.Run(input)
}
