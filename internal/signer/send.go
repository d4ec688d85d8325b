package signer

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"regexp"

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
			return c.broadcast(ctx, q, earlier)
		}
		tx, err := c.fillAndSign(ctx, q, args)
		if err != nil {
			return common.Hash{}, err
		}
		return c.broadcast(ctx, q, c.outbox.add(c, args, tx))
	})
}

// broadcast hands a transaction to the node, unless that has it. A retry sends the same bytes, which can be mined only once.
// It goes on if the caller leaves, so that a retry finds out what became of the transaction.
func (c *caller) broadcast(ctx context.Context, q *queue, s *sending) (common.Hash, error) {
	if s.isAccepted {
		return s.tx.Hash(), nil
	}
	err := c.submit(context.WithoutCancel(ctx), s.tx)
	if err == nil {
		s.isAccepted = true
		q.markSent(s.tx.Nonce())
		return s.tx.Hash(), nil
	}
	if _, mayBeSent := errors.AsType[*maybeSentError](err); !mayBeSent {
		c.outbox.remove(s)
	}
	return common.Hash{}, err
}

// alreadyKnown matches the words with which geth, reth, Erigon, Besu, Nethermind and anvil refuse a transaction that they have.
var alreadyKnown = regexp.MustCompile(`(?i)already ?known|already imported|^known transaction`)

// submit returns nil if the node has a transaction, a *maybeSentError if that is not known, and otherwise the refusal.
func (c *caller) submit(ctx context.Context, tx *types.Transaction) error {
	raw, err := tx.MarshalBinary()
	if err != nil {
		return err
	}
	// The gate judges it once more. If that needs review, it must not wait for the operator while the queue waits for it.
	gate := c.gate
	gate.prefer = jsonrpc.PreferNoHold
	sendErr := gate.call(ctx, new(common.Hash), "eth_sendRawTransaction", hexutil.Bytes(raw))
	if sendErr == nil {
		return nil
	}
	refusal, isAnswered := errors.AsType[*jsonrpc.Error](sendErr)
	if !isAnswered {
		return &maybeSentError{hash: tx.Hash(), cause: sendErr}
	}
	if alreadyKnown.MatchString(refusal.Message) {
		return nil
	}

	// A refusal, such as of a used nonce, may be due to this very transaction: an endpoint can take it and keep silent.
	var found *struct{}
	lookUpErr := gate.call(ctx, &found, "eth_getTransactionByHash", tx.Hash())
	switch {
	case found != nil:
		return nil
	case lookUpErr != nil || refusal.Code == jsonrpc.InternalError:
		return &maybeSentError{hash: tx.Hash(), cause: sendErr}
	default:
		return refusal
	}
}

// maybeSentError reports a transaction that was handed to the gate, with no word on what became of it.
type maybeSentError struct {
	hash  common.Hash
	cause error
}

func (e *maybeSentError) Error() string {
	return fmt.Sprintf("the node may have transaction %s (%v). Make the same request again: nothing will be sent twice.", e.hash, e.cause)
}
