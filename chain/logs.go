package chain

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// MinedLog is an event, and where it was emitted.
type MinedLog struct {
	Log
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	TxHash      common.Hash    `json:"transactionHash"`
}

// LogFilter selects events as eth_getLogs does. An empty list allows anything.
type LogFilter struct {
	Addresses []common.Address `json:"address,omitempty"`
	Topics    [][]common.Hash  `json:"topics,omitempty"`
}

// Matches reports whether the filter selects an event.
func (f LogFilter) Matches(log Log) bool {
	if len(f.Addresses) > 0 && !slices.Contains(f.Addresses, log.Address) || len(log.Topics) < len(f.Topics) {
		return false
	}
	for i, allowed := range f.Topics {
		if len(allowed) > 0 && !slices.Contains(allowed, log.Topics[i]) {
			return false
		}
	}
	return true
}

// Call asks for the events from block first up to and with last. Send it with [Client.Along].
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
		query.From, query.To = (*hexutil.Uint64)(&first), &last.Number
	}
	return &Call{Method: "eth_getLogs", Params: []any{query}, Result: into}
}

// LogsFrom reads the events of up to span blocks from first on, and none past this state's.
// It halves span while the node refuses it, and returns the first block that it has not read.
func (s *State) LogsFrom(ctx context.Context, filter LogFilter, first uint64, span *uint64) (logs []MinedLog, next uint64, _ error) {
	const narrowestSpan = 8
	for {
		last := s.Head
		if uint64(last.Number)-first >= *span {
			last = &Header{Number: hexutil.Uint64(first + *span - 1)}
		}
		err := s.Along(ctx, s.Head, filter.Call(first, last, &logs))
		asked := uint64(last.Number) - first + 1
		if !Refused(err) || asked <= narrowestSpan {
			return logs, first + asked, err
		}
		logs, *span = nil, max(asked/2, narrowestSpan)
	}
}
