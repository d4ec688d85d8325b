package chain

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
)

// MinedLog is an event, and where it was emitted.
type MinedLog struct {
	Log
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	TxHash      common.Hash    `json:"transactionHash"`
	Index       hexutil.Uint64 `json:"logIndex"`
}

// LogFilter selects events as eth_getLogs does. An empty list allows anything.
type LogFilter struct {
	Addresses []common.Address `json:"address,omitempty"`
	Topics    [][]common.Hash  `json:"topics,omitempty"`
}

// Matches reports whether the filter selects an event.
func (f LogFilter) Matches(log Log) bool {
	if len(f.Addresses) > 0 && !slices.Contains(f.Addresses, log.Address) {
		return false
	}
	if len(log.Topics) < len(f.Topics) {
		return false
	}
	for i, allowed := range f.Topics {
		if len(allowed) > 0 && !slices.Contains(allowed, log.Topics[i]) {
			return false
		}
	}
	return true
}

// Call asks for the events from block first up to and including last. Send it with [Client.BatchAnchored].
func (f LogFilter) Call(first uint64, last *Header, into *[]MinedLog) *Call {
	query := struct {
		LogFilter
		From *hexutil.Uint64 `json:"fromBlock,omitempty"`
		To   *hexutil.Uint64 `json:"toBlock,omitempty"`
		Hash *common.Hash    `json:"blockHash,omitempty"`
	}{LogFilter: f}
	if first == uint64(last.Number) {
		query.Hash = &last.Hash
	} else {
		query.From = new(hexutil.Uint64(first))
		query.To = &last.Number
	}
	return &Call{Method: "eth_getLogs", Params: []any{query}, Result: into}
}

// NarrowestSpan is narrow enough for QuickNode's trial, which allows five blocks.
const NarrowestSpan = 4

// LogsFrom reads the events of up to span blocks from first on, and none past this state's.
// It halves span while the node refuses it, and returns the first block that it has not read.
// A narrower span is kept only if it was answered, since a refusal can have another cause.
func (s *State) LogsFrom(ctx context.Context, filter LogFilter, first uint64, span *uint64) (_ []MinedLog, next uint64, _ error) {
	left := uint64(s.Head.Number) - first + 1
	logs, count, err := s.logsOfWidest(ctx, filter, left, span, func(uint64) uint64 { return first })
	return logs, first + count, err
}

// LogsBefore is LogsFrom going backwards: it reads up to span blocks that come before end, and returns the first of them.
func (s *State) LogsBefore(ctx context.Context, filter LogFilter, end uint64, span *uint64) (_ []MinedLog, first uint64, _ error) {
	// A single block is asked for by its hash, which is not known here. The genesis block has no events.
	if end <= 1 {
		return nil, 0, nil
	}
	logs, count, err := s.logsOfWidest(ctx, filter, end, span, func(count uint64) uint64 { return end - count })
	return logs, end - count, err
}

// logsOfWidest reads as many of the blocks that are left as the node takes at once. firstOf says where a number of them starts.
func (s *State) logsOfWidest(
	ctx context.Context, filter LogFilter, left uint64, span *uint64, firstOf func(count uint64) uint64,
) (logs []MinedLog, count uint64, _ error) {
	width := *span
	for {
		count = min(width, left)
		first := firstOf(count)
		last := &Header{Number: hexutil.Uint64(first + count - 1)}
		if last.Number == s.Head.Number {
			last = s.Head
		}
		err := s.BatchAnchored(ctx, s.Head, filter.Call(first, last, &logs))
		if err == nil {
			*span = width
			return logs, count, nil
		}
		if !IsRefusal(err) || count <= NarrowestSpan {
			return nil, 0, err
		}
		width = max(count/2, NarrowestSpan)
	}
}

// Logs returns the contracts' logs that have the given topics, up to this block.
// It tries once, as many endpoints refuse so wide a search.
func (s *State) Logs(ctx context.Context, contracts []common.Address, topics ...common.Hash) ([]types.Log, error) {
	filter := struct {
		From      hexutil.Uint64   `json:"fromBlock"`
		To        hexutil.Uint64   `json:"toBlock"`
		Addresses []common.Address `json:"address"`
		Topics    []common.Hash    `json:"topics"`
	}{From: 0, To: s.Head.Number, Addresses: contracts, Topics: topics}
	var logs []types.Log
	err := s.Try(ctx, &Call{Method: "eth_getLogs", Params: []any{filter}, Result: &logs, Optional: true})
	return logs, err
}
