package chain

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/core/types"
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

func (h *Header) complete() error {
	if h.Hash == (common.Hash{}) || h.GasLimit == 0 {
		return errors.New("it sent an incomplete block")
	}
	return nil
}

// Block is a block with its transactions. go-ethereum's own type refuses every
// block of a rollup, because each opens with a transaction of an unknown type.
type Block struct {
	Header
	Transactions []Transaction `json:"transactions"`
}

// Transaction is a transaction as a node reports it.
type Transaction struct {
	Hash  common.Hash     `json:"hash"`
	Type  hexutil.Uint64  `json:"type"`
	From  common.Address  `json:"from"`
	To    *common.Address `json:"to"`
	Nonce *hexutil.Uint64 `json:"nonce"` // a deposit may have none
	Value *hexutil.Big    `json:"value"`
	Input hexutil.Bytes   `json:"input"`

	Gas                  *hexutil.Uint64              `json:"gas,omitempty"`
	GasPrice             *hexutil.Big                 `json:"gasPrice,omitempty"`
	MaxFeePerGas         *hexutil.Big                 `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas *hexutil.Big                 `json:"maxPriorityFeePerGas,omitempty"`
	MaxFeePerBlobGas     *hexutil.Big                 `json:"maxFeePerBlobGas,omitempty"`
	BlobHashes           []common.Hash                `json:"blobVersionedHashes,omitempty"`
	AccessList           types.AccessList             `json:"accessList,omitempty"`
	Authorizations       []types.SetCodeAuthorization `json:"authorizationList,omitempty"`
}

// UnmarshalJSON keeps only the hash, type and sender of a transaction whose
// type is not Ethereum's and whose other fields have an unknown shape.
func (tx *Transaction) UnmarshalJSON(text []byte) error {
	type plain Transaction
	err := json.Unmarshal(text, (*plain)(tx))
	if err == nil {
		return nil
	}
	var core struct {
		Hash common.Hash    `json:"hash"`
		Type hexutil.Uint64 `json:"type"`
		From common.Address `json:"from"`
	}
	if json.Unmarshal(text, &core) != nil || core.Type <= types.SetCodeTxType {
		return err
	}
	*tx = Transaction{Hash: core.Hash, Type: core.Type, From: core.From}
	return nil
}

// BlockByNumber reads a block with its transactions.
func (c *Client) BlockByNumber(ctx context.Context, number uint64) (*Block, error) {
	var block Block
	call := &Call{Method: "eth_getBlockByNumber", Params: []any{hexutil.Uint64(number), true}, Result: &block, accept: block.complete}
	return &block, c.Batch(ctx, call)
}

// HeaderByNumber reads a header.
func (c *Client) HeaderByNumber(ctx context.Context, number uint64) (*Header, error) {
	return c.header(ctx, "eth_getBlockByNumber", hexutil.Uint64(number))
}

// HeaderByHash reads a header.
func (c *Client) HeaderByHash(ctx context.Context, hash common.Hash) (*Header, error) {
	return c.header(ctx, "eth_getBlockByHash", hash)
}

func (c *Client) header(ctx context.Context, method string, id any) (*Header, error) {
	var header Header
	return &header, c.Batch(ctx, &Call{Method: method, Params: []any{id, false}, Result: &header, accept: header.complete})
}
