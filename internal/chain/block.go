package chain

import (
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
)

// Header is the part of a block header that clearwatch uses. The hash is taken
// as given: every chain computes it over different fields.
type Header struct {
	Hash          common.Hash          `json:"hash"`
	ParentHash    common.Hash          `json:"parentHash"`
	Number        hexutil.Uint64       `json:"number"`
	Time          hexutil.Uint64       `json:"timestamp"`
	GasLimit      hexutil.Uint64       `json:"gasLimit"`
	GasUsed       hexutil.Uint64       `json:"gasUsed"`
	Coinbase      common.Address       `json:"miner"`
	Random        common.Hash          `json:"mixHash"`
	BaseFee       *hexutil.Big         `json:"baseFeePerGas"`
	ExcessBlobGas *math.HexOrDecimal64 `json:"excessBlobGas"`
	SlotNumber    *math.HexOrDecimal64 `json:"slotNumber"`    // since Amsterdam
	L1BlockNumber *math.HexOrDecimal64 `json:"l1BlockNumber"` // on Arbitrum

	// UnknownFields names the fields that a fork unknown to clearwatch has added. Only [Client.Head] sets it.
	UnknownFields string `json:"unknownFields,omitempty"`
}

func (h *Header) checkComplete() error {
	if h.Hash == (common.Hash{}) || h.GasLimit == 0 {
		return errors.New("it sent an incomplete block")
	}
	return nil
}

func (h *Header) isNewerThan(other *Header) bool {
	if h.Number != other.Number {
		return h.Number > other.Number
	}
	return h.Time > other.Time
}

// age is negative for a block that is dated in the future.
func (h *Header) age() time.Duration {
	// The seconds are capped because time.Unix overflows near the end of int64.
	const latestTime = 1 << 40
	seconds := int64(min(h.Time, latestTime))
	return time.Since(time.Unix(seconds, 0))
}

// Block is a block with its transactions. go-ethereum's own type refuses every
// block of a rollup, because each opens with a transaction of an unknown type.
type Block struct {
	Header
	Transactions []Transaction `json:"transactions"`
}

// BlockByNumber reads a block with its transactions.
func (c *Client) BlockByNumber(ctx context.Context, number uint64) (*Block, error) {
	var block Block
	err := c.Batch(ctx, &Call{
		Method:   "eth_getBlockByNumber",
		Params:   []any{hexutil.Uint64(number), true},
		Result:   &block,
		validate: block.checkComplete,
	})
	return &block, err
}

// HeaderByNumber reads a header.
func (c *Client) HeaderByNumber(ctx context.Context, number uint64) (*Header, error) {
	return c.readHeader(ctx, "eth_getBlockByNumber", hexutil.Uint64(number))
}

// HeaderByHash reads a header.
func (c *Client) HeaderByHash(ctx context.Context, hash common.Hash) (*Header, error) {
	return c.readHeader(ctx, "eth_getBlockByHash", hash)
}

func (c *Client) readHeader(ctx context.Context, method string, numberOrHash any) (*Header, error) {
	var header Header
	err := c.Batch(ctx, &Call{Method: method, Params: []any{numberOrHash, false}, Result: &header, validate: header.checkComplete})
	return &header, err
}

// HeaderCall asks for a header.
func HeaderCall(number uint64, into *Header) *Call {
	return &Call{
		Method:   "eth_getBlockByNumber",
		Params:   []any{hexutil.Uint64(number), false},
		Result:   into,
		validate: func() error { return into.checkIsBlock(number) },
	}
}

// BlockCall asks for a block with its transactions.
func BlockCall(number uint64, into *Block) *Call {
	return &Call{
		Method:   "eth_getBlockByNumber",
		Params:   []any{hexutil.Uint64(number), true},
		Result:   into,
		validate: func() error { return into.checkIsBlock(number) },
	}
}

// checkIsBlock refuses a header that has another number, or is incomplete.
func (h *Header) checkIsBlock(number uint64) error {
	if uint64(h.Number) != number {
		return errors.New("it sent another block than was asked for")
	}
	return h.checkComplete()
}
