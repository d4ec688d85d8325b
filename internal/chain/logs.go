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

// LogsFrom reads the events of up to span blocks from first on, and none past this state's.
// It halves span while the node refuses it, and returns the first block that it has not read.
// A narrower span is kept only if it was answered, since a refusal can have another cause.
func (s *State) LogsFrom(ctx context.Context, filter LogFilter, first uint64, span *uint64) (_ []MinedLog, next uint64, _ error) {
	// This is narrow enough for QuickNode's trial, which allows five blocks.
	const narrowestSpan = 4
	width := *span
	for {
		last := s.Head
		if uint64(last.Number)-first >= width {
			last = &Header{Number: hexutil.Uint64(first + width - 1)}
		}
		var logs []MinedLog
		err := s.BatchAnchored(ctx, s.Head, filter.Call(first, last, &logs))
		asked := uint64(last.Number) - first + 1
		if err == nil {
			*span = width
			return logs, first + asked, nil
		}
		if !IsRefusal(err) || asked <= narrowestSpan {
			return nil, first, err
		}
		width = max(asked/2, narrowestSpan)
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
