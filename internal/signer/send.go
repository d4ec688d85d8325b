package signer

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
)

// signTransaction does not keep the nonce that it fills in, because the agent may never send the result.
func (c *caller) signTransaction(ctx context.Context, params []jsontext.Value) (any, error) {
	args, err := c.readTransaction(params)
	if err != nil {
		return nil, err
	}
	tx, err := holding(ctx, c, func() (*types.Transaction, error) {
		q, err := c.takeTurn(ctx)
		if err != nil {
			return nil, err
		}
		defer q.endTurn()
		return c.fillAndSign(ctx, q, args)
	})
	if err != nil {
		return nil, err
	}
	raw, err := tx.MarshalBinary()
	return hexutil.Bytes(raw), err
}

func (c *caller) fillAndSign(ctx context.Context, q *queue, args txArgs) (*types.Transaction, error) {
	tx, err := c.fill(ctx, q, args)
	if err != nil {
		return nil, err
	}
	signature, err := c.sign(ctx, client.Request{Tx: tx})
	if err != nil {
		return nil, err
	}
	return tx.WithSignature(types.LatestSignerForChainID(new(big.Int).SetUint64(c.chainID)), signature)
}

func (c *caller) sendTransaction(ctx context.Context, params []jsontext.Value) (any, error) {
	args, err := c.readTransaction(params)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, args)
}

// send sends a transaction, unless it repeats one whose answer the agent never got.
func (c *caller) send(ctx context.Context, args txArgs) (common.Hash, error) {
	return holding(ctx, c, func() (common.Hash, error) {
		q, err := c.takeTurn(ctx)
		if err != nil {
			return common.Hash{}, err
		}
		defer q.endTurn()
		if earlier := c.outbox.claim(c, args); earlier != nil {
			return c.resend(ctx, q, earlier)
		}
		tx, err := c.fillAndSign(ctx, q, args)
		if err != nil {
			return common.Hash{}, err
		}
		return c.broadcast(ctx, q, c.outbox.add(c, args, tx))
	})
}

// resend answers a retry. If it is not known whether the node got the transaction, it sends the same bytes, which can be mined only once.
func (c *caller) resend(ctx context.Context, q *queue, s *sending) (common.Hash, error) {
	if s.isAccepted {
		return s.tx.Hash(), nil
	}
	var found *struct{}
	if err := c.gate.call(ctx, &found, "eth_getTransactionByHash", s.tx.Hash()); err != nil {
		return common.Hash{}, &maybeSentError{hash: s.tx.Hash(), cause: err}
	}
	if found == nil {
		return c.broadcast(ctx, q, s)
	}
	s.isAccepted = true
	return s.tx.Hash(), nil
}

// broadcast goes on if the caller leaves, so that a retry finds out what became of the transaction.
func (c *caller) broadcast(ctx context.Context, q *queue, s *sending) (common.Hash, error) {
	raw, err := s.tx.MarshalBinary()
	if err != nil {
		return common.Hash{}, err
	}
	// The gate judges it once more. If that needs review, it must not wait for the operator while the queue waits for it.
	gate := c.gate
	gate.prefer = jsonrpc.PreferNoHold
	err = gate.call(context.WithoutCancel(ctx), new(common.Hash), "eth_sendRawTransaction", hexutil.Bytes(raw))
	if err == nil {
		s.isAccepted = true
		q.markSent(s.tx.Nonce())
		return s.tx.Hash(), nil
	}
	refusal, isAnswered := errors.AsType[*jsonrpc.Error](err)
	if isAnswered && refusal.Code != jsonrpc.InternalError {
		c.outbox.remove(s)
		return common.Hash{}, err
	}
	return common.Hash{}, &maybeSentError{hash: s.tx.Hash(), cause: err}
}

// maybeSentError reports a transaction that was handed to the gate, with no word on what became of it.
type maybeSentError struct {
	hash  common.Hash
	cause error
}

func (e *maybeSentError) Error() string {
	return fmt.Sprintf("the node may have transaction %s (%v). Make the same request again: nothing will be sent twice.", e.hash, e.cause)
}
