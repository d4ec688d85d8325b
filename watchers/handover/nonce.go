package handover

import (
	"bytes"
	"context"
	"errors"
	"reflect"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// findByNonce returns the mined transaction that has used a sender's nonce, or nil. It searches the blocks after unusedAt.
func findByNonce(ctx context.Context, client *chain.Client, sender common.Address, nonce, unusedAt uint64) (*chain.Transaction, error) {
	isUsedAt := func(block uint64) (bool, error) {
		var next hexutil.Uint64
		err := client.Try(ctx, &chain.Call{Method: "eth_getTransactionCount", Params: []any{sender, hexutil.Uint64(block)}, Result: &next})
		return uint64(next) > nonce, err
	}
	head, err := client.Head(ctx)
	if err != nil {
		return nil, err
	}
	usedAt := uint64(head.Number)
	if isUsed, err := isUsedAt(usedAt); !isUsed {
		return nil, err
	}
	// The steps back start short, because a node soon forgets old state, and the nonce was most likely used since the last look.
	for step := uint64(1); usedAt > unusedAt+1; step *= 2 {
		probe := usedAt - min(step, (usedAt-unusedAt)/2)
		isUsed, err := isUsedAt(probe)
		if err != nil {
			return nil, err
		}
		if isUsed {
			usedAt = probe
		} else {
			unusedAt = probe
		}
	}
	block, err := client.BlockByNumber(ctx, usedAt)
	if err != nil {
		return nil, err
	}
	for _, tx := range block.Transactions {
		if tx.From == sender && tx.Nonce != nil && uint64(*tx.Nonce) == nonce {
			return &tx, nil
		}
	}
	return nil, errors.New("no transaction of the sender has used its nonce")
}

func makesCall(tx *chain.Transaction, call verdict.BatchCall) bool {
	hasValue := tx.Value != nil && tx.Value.ToInt().Cmp(call.Value.Big()) == 0
	return hasValue && reflect.DeepEqual(tx.To, call.To) && bytes.Equal(tx.Input, call.Data)
}
