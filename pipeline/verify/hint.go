package verify

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// maxHinted bounds the calls of one request that the node is asked about.
const maxHinted = 4

// hintFor asks the node what the request's calls of contracts touch.
func hintFor(ctx context.Context, client *chain.Client, j *job.Job) chain.Hint {
	wallet := j.Wallet()
	if wallet == nil || j.Mined() != nil {
		return chain.Hint{}
	}
	var calls []chain.CallArgs
	for _, call := range request.Calls(j.Subject) {
		if len(call.Data) > 0 && len(calls) < maxHinted {
			calls = append(calls, chain.CallArgs{From: *wallet, To: call.To, Value: (*hexutil.Big)(call.Value.Big()), Data: call.Data})
		}
	}
	if len(calls) == 0 {
		return chain.Hint{}
	}
	// Code is most of a tracer's answer, and is only worth having where a contract may be new to us.
	isNew := func(address common.Address) bool {
		_, wasSeen := client.LastCode(address)
		return !wasSeen
	}
	return client.Hint(ctx, j.CallKind(), calls, slices.ContainsFunc(j.NamedAddresses(), isNew))
}
