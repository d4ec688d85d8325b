package verdict

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
	"github.com/holiman/uint256"
)

// Request is a subject, and what its sender said about it.
type Request struct {
	Subject Subject      `json:"subject"`
	TxHash  *common.Hash `json:"txHash,omitempty"` // known once the transaction is signed
	// SigningHash is what a key signs for a serialized transaction. It covers the fees too.
	SigningHash *common.Hash `json:"signingHash,omitempty"`
	Note        string       `json:"note,omitempty"`
	Expect      *Expect      `json:"expect,omitempty"`
	X402        *X402        `json:"x402,omitempty"`
	DryRun      bool         `json:"dryRun,omitzero"`
	// WillRetry is set if the sender signs only a direct answer to its own request, and asks again once the operator has approved.
	WillRetry bool `json:"willRetry,omitzero"`
	// Remarks say how the input was read, where that is more than its sender may take for granted.
	Remarks []string `json:"remarks,omitempty"`
	// HasInexactNumber is set if typed data came with a JSON number that JavaScript rounds.
	// A wallet may then sign another nonce or order than the subject has.
	HasInexactNumber bool `json:"hasInexactNumber,omitzero"`
	// IsPermitOfQuote is set if the input also had the transaction that uses the permit. The verdict does not cover that.
	IsPermitOfQuote bool `json:"isPermitOfQuote,omitzero"`
}

// Kind is the sort of thing that a wallet is asked to sign.
type Kind string

// The kinds of subject.
const (
	Transaction   Kind = "transaction"
	Batch         Kind = "calls" // EIP-5792
	TypedData     Kind = "typedData"
	Message       Kind = "message" // personal_sign
	RawHash       Kind = "hash"    // eth_sign
	Delegation    Kind = "authorization"
	UserOp        Kind = "userOperation"
	SafeExecution Kind = "safeTx"
)

// Subject is the thing to be signed, in one form whatever form it came in.
// Among the members from Tx on, only the one that belongs to its Kind is set.
// A Safe's user operation also keeps the TypedData in which it is signed.
type Subject struct {
	Kind    Kind   `json:"kind"`
	ChainID uint64 `json:"chainId"`
	// SignsForChain is set only when what is signed names another chain than the
	// request. Zero means that it names none, and so is valid on all.
	SignsForChain *uint64         `json:"signsForChain,omitempty"`
	From          *common.Address `json:"from,omitempty"` // the account whose key signs
	// Concerns is set on someone else's transaction, and is the watched address that it touched.
	Concerns *common.Address `json:"concerns,omitempty"`

	*Tx
	Calls         []BatchCall     `json:"calls,omitempty"`
	TypedData     json.RawMessage `json:"typedData,omitempty"` // in the normal form of package abi
	Message       *hexutil.Bytes  `json:"message,omitempty"`   // also for RawHash
	Authorization *Authorization  `json:"authorization,omitempty"`
	UserOperation *UserOperation  `json:"userOperation,omitempty"`
	SafeTx        *SafeTx         `json:"safeTx,omitempty"`

	// CallOptions is empty, or has one entry for each of Calls.
	CallOptions []CallOptions `json:"callOptions,omitempty"`
}

// CallOptions say how one call of a batch is to be sent. A nil field is one that is left for the wallet to fill in.
type CallOptions struct {
	// These four are for a call that is a transaction of its own, as in a Foundry file. The calls' nonces follow one another.
	// Gas may also come from the capability gasLimitOverride.
	Nonce                *uint64 `json:"nonce,omitempty,string"`
	Gas                  *uint64 `json:"gas,omitempty,string"`
	MaxFeePerGas         *Amount `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas *Amount `json:"maxPriorityFeePerGas,omitempty"`
	// IsGasOptional is set if the wallet may pass over Gas, and sign its own estimate.
	IsGasOptional bool `json:"isGasOptional,omitzero"`
	// SuffixLength is how many bytes at the end of the call's data come from the capability dataSuffix.
	SuffixLength int `json:"suffixLength,omitzero"`
}

// OptionsOf returns the options of the call at an index.
func (s Subject) OptionsOf(index int) CallOptions {
	if index >= len(s.CallOptions) {
		return CallOptions{}
	}
	return s.CallOptions[index]
}

// HasSuffix reports whether a dataSuffix was appended to any call of a batch.
func (s Subject) HasSuffix() bool {
	return slices.ContainsFunc(s.CallOptions, func(options CallOptions) bool { return options.SuffixLength > 0 })
}

// BatchCall is one call that the wallet makes.
type BatchCall struct {
	To    *common.Address `json:"to"` // nil to create a contract
	Value Amount          `json:"value"`
	Data  hexutil.Bytes   `json:"data"`
}

// Tx is a transaction. A nil field is one that is left for the wallet to fill in.
type Tx struct {
	BatchCall
	Nonce                *uint64          `json:"nonce,omitempty,string"`
	Gas                  *uint64          `json:"gas,omitempty,string"`
	GasPrice             *Amount          `json:"gasPrice,omitempty"`
	MaxFeePerGas         *Amount          `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas *Amount          `json:"maxPriorityFeePerGas,omitempty"`
	AccessList           types.AccessList `json:"accessList,omitempty"`
	AuthorizationList    []Authorization  `json:"authorizationList,omitempty"`
	BlobHashes           []common.Hash    `json:"blobVersionedHashes,omitempty"`
	MaxFeePerBlobGas     *Amount          `json:"maxFeePerBlobGas,omitempty"`
}

// Bid is the most that the transaction offers for a unit of gas.
func (tx *Tx) Bid() Amount {
	return *cmp.Or(tx.MaxFeePerGas, tx.GasPrice, new(Amount))
}

// Authorization gives an account the code of a contract, under EIP-7702.
type Authorization struct {
	ChainID uint64         `json:"chainId"` // zero for every chain
	Address common.Address `json:"address"` // zero to take the code away
	Nonce   uint64         `json:"nonce,string"`
	// Signer is nil until the authorization is signed. While it is nil, the wallet is the one who will sign.
	Signer    *common.Address `json:"signer,omitempty"`
	Signature hexutil.Bytes   `json:"signature,omitempty"` // r, s and the parity
}

// SetCode returns the authorization as a transaction carries it.
func (a Authorization) SetCode() types.SetCodeAuthorization {
	signed := types.SetCodeAuthorization{ChainID: *uint256.NewInt(a.ChainID), Address: a.Address, Nonce: a.Nonce}
	if len(a.Signature) == crypto.SignatureLength {
		signed.R.SetBytes(a.Signature[:32])
		signed.S.SetBytes(a.Signature[32:64])
		signed.V = a.Signature[64]
	}
	return signed
}

// UserOperation is an ERC-4337 operation, without its signature.
type UserOperation struct {
	EntryPoint           common.Address `json:"entryPoint"`
	Sender               common.Address `json:"sender"`
	Nonce                Amount         `json:"nonce"`
	InitCode             hexutil.Bytes  `json:"initCode"`
	CallData             hexutil.Bytes  `json:"callData"`
	CallGasLimit         Amount         `json:"callGasLimit"`
	VerificationGasLimit Amount         `json:"verificationGasLimit"`
	PreVerificationGas   Amount         `json:"preVerificationGas"`
	MaxFeePerGas         Amount         `json:"maxFeePerGas"`
	MaxPriorityFeePerGas Amount         `json:"maxPriorityFeePerGas"`
	PaymasterAndData     hexutil.Bytes  `json:"paymasterAndData"`
	Authorization        *Authorization `json:"eip7702Auth,omitempty"`
}

// SafeTx is the ten fields that the owners of a Safe sign.
type SafeTx struct {
	Safe           common.Address `json:"safe"`
	To             common.Address `json:"to"`
	Value          Amount         `json:"value"`
	Data           hexutil.Bytes  `json:"data"`
	Operation      uint8          `json:"operation"` // 1 for a delegatecall
	SafeTxGas      Amount         `json:"safeTxGas"`
	BaseGas        Amount         `json:"baseGas"`
	GasPrice       Amount         `json:"gasPrice"`
	GasToken       common.Address `json:"gasToken"`
	RefundReceiver common.Address `json:"refundReceiver"`
	Nonce          Amount         `json:"nonce"`
	// StatedHash is the hash that the request says these fields have.
	StatedHash *common.Hash `json:"statedHash,omitempty"`
}
