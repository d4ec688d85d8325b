package verdict

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
)

// Request is a subject, and what its sender said about it.
type Request struct {
	Subject Subject      `json:"subject"`
	TxHash  *common.Hash `json:"txHash,omitempty"` // known once the transaction is signed
	Note    string       `json:"note,omitempty"`
	DryRun  bool         `json:"dryRun,omitempty"`
}

// Kind is the sort of thing that a wallet is asked to sign.
type Kind string

// Transaction is a call that the wallet sends itself.
const Transaction Kind = "transaction"

// Subject is the thing to be signed, in one form whatever form it came in.
// A nil field is one that the request left for the wallet to fill in.
type Subject struct {
	Kind    Kind   `json:"kind"`
	ChainID uint64 `json:"chainId"`
	// SignsForChain is set only when the transaction itself names another chain
	// than the request. Zero means that it names none, and so is valid on all.
	SignsForChain *uint64 `json:"signsForChain,omitempty"`

	From  *common.Address `json:"from,omitempty"`
	To    common.Address  `json:"to"`
	Value Amount          `json:"value"`
	Data  hexutil.Bytes   `json:"data"`

	Nonce                *uint64          `json:"nonce,omitempty,string"`
	Gas                  *uint64          `json:"gas,omitempty,string"`
	GasPrice             *Amount          `json:"gasPrice,omitempty"`
	MaxFeePerGas         *Amount          `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas *Amount          `json:"maxPriorityFeePerGas,omitempty"`
	AccessList           types.AccessList `json:"accessList,omitempty"`
}

// Digest identifies what a verdict covers. It leaves gas and fees out, so that
// a fee bump is still the same request.
func (s Subject) Digest() common.Hash {
	covered := struct {
		ChainID        uint64
		From           *common.Address
		To             common.Address
		Value          *big.Int
		Data           []byte
		Authorizations []types.SetCodeAuthorization
		Nonce          []uint64 // a list, so that no nonce differs from nonce 0
	}{ChainID: s.ChainID, From: s.From, To: s.To, Value: s.Value.Big(), Data: s.Data}
	if s.Nonce != nil {
		covered.Nonce = []uint64{*s.Nonce}
	}
	encoded, err := rlp.EncodeToBytes(covered)
	if err != nil {
		panic(err) // only a negative value cannot be encoded, and the parser admits none
	}
	return crypto.Keccak256Hash(encoded)
}
