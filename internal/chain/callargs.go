package chain

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
)

// Override replaces part of an account for one simulation, in the form that nodes take.
type Override struct {
	Balance   *hexutil.Big                `json:"balance,omitempty"`
	Nonce     *hexutil.Uint64             `json:"nonce,omitempty"`
	Code      *hexutil.Bytes              `json:"code,omitempty"`
	StateDiff map[common.Hash]common.Hash `json:"stateDiff,omitempty"`
}

// Overrides are the overrides of one simulation.
type Overrides map[common.Address]Override

// BlockOverrides replace parts of the block that a simulation runs in, in the form that nodes take.
type BlockOverrides struct {
	Number       hexutil.Uint64  `json:"number,omitzero"`
	Time         hexutil.Uint64  `json:"time"`
	GasLimit     hexutil.Uint64  `json:"gasLimit,omitzero"`
	FeeRecipient *common.Address `json:"feeRecipient,omitempty"`
	PrevRandao   *common.Hash    `json:"prevRandao,omitempty"`
	BaseFee      *hexutil.Big    `json:"baseFeePerGas,omitempty"`
}

// CallArgs is the transaction object of eth_call and its relatives.
type CallArgs struct {
	From       common.Address   `json:"from"`
	To         *common.Address  `json:"to,omitempty"`
	Gas        hexutil.Uint64   `json:"gas,omitempty"`
	Value      *hexutil.Big     `json:"value,omitempty"`
	Data       hexutil.Bytes    `json:"data"`
	AccessList types.AccessList `json:"accessList,omitempty"`

	// There is no gasPrice: Monad takes a call that has one for a legacy transaction, and drops its lists.
	MaxFee *hexutil.Big `json:"maxFeePerGas,omitempty"`
	MaxTip *hexutil.Big `json:"maxPriorityFeePerGas,omitempty"`

	Authorizations []types.SetCodeAuthorization `json:"authorizationList,omitempty"`
	BlobHashes     []common.Hash                `json:"blobVersionedHashes,omitempty"`
}

// Tracer is the options object of debug_traceCall.
type Tracer struct {
	Name      string       `json:"tracer"`
	Config    TracerConfig `json:"tracerConfig"`
	Overrides Overrides    `json:"stateOverrides,omitempty"`

	Block *BlockOverrides `json:"blockOverrides,omitempty"`
}

// TracerConfig holds the settings of geth's built-in tracers.
type TracerConfig struct {
	WithLog  bool `json:"withLog,omitempty"`
	DiffMode bool `json:"diffMode,omitempty"`
	// DisableCode leaves the contracts' code out of a prestate.
	DisableCode bool `json:"disableCode,omitempty"`
}

// TracedAccount is an account as prestateTracer reports it.
type TracedAccount struct {
	Balance *hexutil.Big                `json:"balance"`
	Nonce   uint64                      `json:"nonce"`
	Code    hexutil.Bytes               `json:"code"`
	Storage map[common.Hash]common.Hash `json:"storage"`
}
