package signer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

// The error codes of EIP-5792.
const (
	unsupportedCapability = 5700
	unsupportedChain      = 5710
	duplicateID           = 5720
	unknownBatch          = 5730
	batchTooLarge         = 5740
	atomicityUnsupported  = 5760
)

const (
	// maxCalls is the number of pending transactions on top of which the daemon can still judge one.
	maxCalls = 32
	// maxIDLength is the longest id that EIP-5792 allows.
	maxIDLength = 8194
)

// batchArgs is the parameter of wallet_sendCalls.
type batchArgs struct {
	Version        string          `json:"version"`
	ID             string          `json:"id"`
	From           *common.Address `json:"from"`
	ChainID        *hexutil.Big    `json:"chainId"`
	AtomicRequired bool            `json:"atomicRequired"`
	Capabilities   capabilities    `json:"capabilities"`
	Calls          []struct {
		To           *recipient     `json:"to"`
		Value        *hexutil.Big   `json:"value"`
		Data         *hexutil.Bytes `json:"data"`
		Capabilities capabilities   `json:"capabilities"`
	} `json:"calls"`
}

// capabilities are the extensions that a batch asks for. The signer has none.
type capabilities map[string]map[string]any

func (asked capabilities) checkOptional() error {
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if asked[name]["optional"] != true {
			return jsonrpc.NewError(unsupportedCapability, "%s: the signer does not have the capability %s", notSent, verdict.Quote(name))
		}
	}
	return nil
}

func (c *caller) capabilities(context.Context, []jsontext.Value) (any, error) {
	atomic := map[string]any{"atomic": map[string]string{"status": "unsupported"}}
	return map[string]any{hexutil.EncodeUint64(c.chainID): atomic}, nil
}

// sendCalls sends a batch as one transaction for each call. It fails only if the same request can safely be made again.
// Why a later call was stopped is in the answer, and in the batch's status.
func (c *caller) sendCalls(ctx context.Context, params []jsontext.Value) (any, error) {
	var args batchArgs
	if err := readParams(params, &args); err != nil {
		return nil, err
	}
	calls, err := c.callsOf(args)
	if err != nil {
		return nil, err
	}
	random := uuid.New()
	id := batchID{token: c.token, chainID: c.chainID, id: cmp.Or(args.ID, hexutil.Encode(random[:]))}
	if isTaken, _ := c.batches.ContainsOrAdd(id, &batch{isUnderWay: true}); isTaken {
		return nil, jsonrpc.NewError(duplicateID, "%s: there is a batch with this id already", notSent)
	}
	hashes, err := c.sendAll(ctx, calls)
	if _, mayBeSent := errors.AsType[*maybeSentError](err); mayBeSent || len(hashes) == 0 {
		c.outbox.keepForRetry(hashes)
		c.batches.Remove(id)
		return nil, err
	}
	sent := &batch{hashes: hashes}
	if err != nil {
		sent.stop = &batchStop{Call: len(hashes), Error: asReply(notSent, err)}
	}
	c.batches.Add(id, sent)
	return batchAnswer{ID: id.id, Capabilities: sent.remarks()}, nil
}

// callsOf refuses what a key cannot do, and returns the calls as transactions.
func (c *caller) callsOf(args batchArgs) ([]txArgs, error) {
	switch {
	case args.AtomicRequired:
		return nil, jsonrpc.NewError(atomicityUnsupported, "%s: a key cannot make a batch atomic", notSent)
	case args.ChainID != nil && !c.isChain(args.ChainID.ToInt()):
		return nil, jsonrpc.NewError(unsupportedChain, "%s: this URL is for chain %d", notSent, c.chainID)
	case len(args.Calls) > maxCalls:
		return nil, jsonrpc.NewError(batchTooLarge, "%s: a batch may have at most %d calls", notSent, maxCalls)
	case len(args.Calls) == 0:
		return nil, invalid("the batch has no calls")
	case len(args.ID) > maxIDLength:
		return nil, invalid("the id is longer than %d characters", maxIDLength)
	}
	var calls []txArgs
	for _, call := range args.Calls {
		tx, err := c.checked(txArgs{From: args.From, To: call.To, Value: call.Value, Data: call.Data})
		if err := cmp.Or(err, call.Capabilities.checkOptional()); err != nil {
			return nil, err
		}
		calls = append(calls, tx)
	}
	return calls, args.Capabilities.checkOptional()
}

// sendAll judges the calls together, and then sends each under a verdict of its own. It returns the hashes of those that were sent.
func (c *caller) sendAll(ctx context.Context, calls []txArgs) ([]common.Hash, error) {
	hashes, err := c.sentEarlier(ctx, calls)
	if err != nil {
		return hashes, err
	}
	rest := calls[len(hashes):]
	if len(rest) > 1 {
		if err := c.judgeTogether(ctx, rest); err != nil {
			return hashes, err
		}
	}
	for _, call := range rest {
		hash, err := c.send(ctx, call)
		if err != nil {
			return hashes, err
		}
		hashes = append(hashes, hash)
	}
	return hashes, nil
}

// sentEarlier returns the hashes of the first calls of a batch, if they went out for a caller that did not stay for the answer.
func (c *caller) sentEarlier(ctx context.Context, calls []txArgs) (hashes []common.Hash, _ error) {
	q, err := c.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer q.endTurn()
	for _, call := range calls {
		earlier := c.outbox.claim(c, call)
		if earlier == nil {
			break
		}
		hash, err := c.broadcast(ctx, q, earlier)
		if err != nil {
			return hashes, err
		}
		hashes = append(hashes, hash)
	}
	return hashes, nil
}

// judgeTogether asks about a batch as a dry run. Each call reserves its own share later, and would otherwise count twice.
func (c *caller) judgeTogether(ctx context.Context, calls []txArgs) error {
	request := client.Request{ChainID: c.chainID, From: c.Key.Address(), DryRun: true}
	for _, call := range calls {
		value := verdict.NewAmount(call.Value.ToInt())
		request.Calls = append(request.Calls, verdict.BatchCall{To: (*common.Address)(call.To), Value: value, Data: *call.Data})
	}
	v, err := c.daemon.Check(ctx, request)
	if err != nil {
		return err
	}
	switch v.Decision {
	case verdict.Safe:
		return nil
	case verdict.Review:
		// An approval of the whole could not cover the calls, so the operator is not asked for one.
		stop := jsonrpc.Stopped(notSent, v)
		stop.Message = strings.TrimSuffix(stop.Message, verdict.NextStep(v)) +
			"To have the operator decide, send the calls one at a time with eth_sendTransaction."
		return stop
	default:
		// A dry run raises no alert, and the operator should hear of a rejected batch.
		request.DryRun = false
		if reported, err := c.daemon.Check(ctx, request); err == nil && reported.Decision == verdict.Reject {
			v = reported
		}
		return &client.StopError{Verdict: v}
	}
}
