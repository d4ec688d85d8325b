package chain

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
)

// Transaction is a transaction as a node reports it.
type Transaction struct {
	Hash  common.Hash     `json:"hash"`
	Type  hexutil.Uint64  `json:"type"`
	From  common.Address  `json:"from"`
	To    *common.Address `json:"to"`
	Nonce *hexutil.Uint64 `json:"nonce"` // nil for a deposit that has none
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
	// The new type has no methods, so decoding it does not come back here.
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
