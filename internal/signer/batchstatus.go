package signer

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/jsonrpc"
)

// The states of a batch in EIP-5792.
const (
	batchPending      = 100
	batchConfirmed    = 200
	batchReverted     = 500
	batchPartlyFailed = 600
)

// batchID keeps one agent's ids apart from another's.
type batchID struct {
	token   string
	chainID uint64
	id      string
}

// batch is what became of a wallet_sendCalls. It is replaced, never changed.
type batch struct {
	isUnderWay bool
	hashes     []common.Hash
	stop       *batchStop // nil if every call was sent
}

// batchStop says which call was not sent, counted from 0. Nor was any after it.
type batchStop struct {
	Call  int            `json:"call"`
	Error *jsonrpc.Error `json:"error"`
}

// remarks go under capabilities, which is where EIP-5792 lets a wallet add to an answer.
func (b *batch) remarks() map[string]*batchStop {
	if b.stop == nil {
		return nil
	}
	return map[string]*batchStop{"clearwatch": b.stop}
}

type batchAnswer struct {
	ID           string                `json:"id"`
	Capabilities map[string]*batchStop `json:"capabilities,omitzero"`
}

type batchStatus struct {
	batchAnswer
	Version  string         `json:"version"`
	ChainID  hexutil.Uint64 `json:"chainId"`
	Status   int            `json:"status"`
	Atomic   bool           `json:"atomic"`
	Receipts []receipt      `json:"receipts"`
}

// receipt has the members of a node's receipt that EIP-5792 asks for.
type receipt struct {
	Status          hexutil.Uint64 `json:"status"`
	TransactionHash jsontext.Value `json:"transactionHash"`
	BlockHash       jsontext.Value `json:"blockHash"`
	BlockNumber     jsontext.Value `json:"blockNumber"`
	GasUsed         jsontext.Value `json:"gasUsed"`
	Logs            jsontext.Value `json:"logs"`
}

func (c *caller) callsStatus(ctx context.Context, params []jsontext.Value) (any, error) {
	var id string
	if err := readParams(params, &id); err != nil {
		return nil, err
	}
	sent, isKnown := c.batches.Get(batchID{token: c.token, chainID: c.chainID, id: id})
	if !isKnown {
		return nil, jsonrpc.NewError(unknownBatch, "no batch with this id has been sent since the signer started")
	}
	receipts, err := c.receiptsOf(ctx, sent.hashes)
	if err != nil {
		return nil, err
	}
	return batchStatus{
		batchAnswer: batchAnswer{ID: id, Capabilities: sent.remarks()},
		Version:     "2.0.0",
		ChainID:     hexutil.Uint64(c.chainID),
		Status:      sent.state(receipts),
		Receipts:    receipts,
	}, nil
}

// receiptsOf leaves out the transactions that are not mined yet.
func (c *caller) receiptsOf(ctx context.Context, hashes []common.Hash) (receipts []receipt, _ error) {
	var calls []*jsonrpc.Call
	for _, hash := range hashes {
		calls = append(calls, newCall("eth_getTransactionReceipt", hash))
	}
	c.forward(ctx, calls)
	for _, call := range calls {
		var mined *receipt
		if err := resultOf(call, &mined); err != nil {
			return nil, err
		}
		if mined != nil {
			receipts = append(receipts, *mined)
		}
	}
	return receipts, nil
}

func (b *batch) state(receipts []receipt) int {
	succeeded := 0
	for _, mined := range receipts {
		if uint64(mined.Status) == types.ReceiptStatusSuccessful {
			succeeded++
		}
	}
	switch {
	case b.isUnderWay || len(receipts) < len(b.hashes):
		return batchPending
	case succeeded == 0:
		return batchReverted
	case succeeded < len(receipts) || b.stop != nil:
		return batchPartlyFailed
	default:
		return batchConfirmed
	}
}
