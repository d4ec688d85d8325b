package metadata

import (
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// Container is the transaction or the signing request around the arguments.
type Container struct {
	ChainID uint64
	From    *common.Address // nil if unknown, and then shown as "Sender"
	To      common.Address  // for typed data, the verifying contract
	Value   *big.Int        // nil means none

	// EnvTokensOnly ignores what a descriptor's metadata.token says of its own
	// contract, as the registry's test cases do. Otherwise that is the fallback.
	EnvTokensOnly bool
}

// Rendering is a call or a message in words.
type Rendering struct {
	Intent             string
	InterpolatedIntent string // empty if the format has none, or it could not be filled in
	Owner              string
	Fields             []Field
}

// Sentence returns the fullest intent that there is.
func (r *Rendering) Sentence() string {
	if r.InterpolatedIntent != "" {
		return r.InterpolatedIntent
	}
	return r.Intent
}

// Field is one line of a rendering.
type Field struct {
	Label     string
	Value     string
	Nested    *Rendering // an embedded call that the Env could read; Value is then its sentence
	Format    string     // such as "tokenAmount"
	Path      string     // of the argument, if it shows one
	Argument  abi.Value
	Group     string // the label of the enclosing group
	Separator string // to be shown before an item of an array

	// Address is what the field names: the account of an addressName, the token
	// of an amount or a ticker, the collection of an NFT, or an embedded callee.
	Address *common.Address
	// UnknownToken says that Value came from [Env.UnknownAmount].
	UnknownToken bool
}

// Env answers a rendering's questions about the world. When it has no answer,
// the value is shown raw.
type Env interface {
	Token(chainID uint64, token common.Address) (TokenInfo, bool)
	Native(chainID uint64) (TokenInfo, bool)
	// UnknownAmount words an amount whose decimals are unknown. The token is nil
	// if the descriptor does not say which it is, and for the chain's own coin.
	UnknownAmount(amount *big.Int, token *common.Address) string
	AddressName(chainID uint64, address common.Address, filter NameFilter) (string, bool)
	CollectionName(chainID uint64, collection common.Address) (string, bool)
	BlockTime(chainID, height uint64) (time.Time, bool)
	ChainName(chainID uint64) (string, bool)
	// Embedded reads a call inside a call. It hears of each exactly once, in
	// order, even if the data is empty or the field is hidden. Only an empty call
	// of no value to the zero address, the usual way to say "none", is left out.
	// It must bound the depth to which it renders.
	Embedded(call EmbeddedCall) (*Rendering, bool)
}

// TokenInfo is what is needed to show an amount.
type TokenInfo struct {
	Symbol   string
	Decimals uint8
}

// NameFilter is a descriptor's restriction on names. A nil list allows all.
type NameFilter struct {
	Types   []string // wallet, eoa, contract, token or collection
	Sources []string // such as local or ens
}

// Allows reports whether a name may come from that source.
func (f NameFilter) Allows(source string) bool {
	return f.Sources == nil || slices.Contains(f.Sources, source)
}

// EmbeddedCall is what a field of the format "calldata" holds.
type EmbeddedCall struct {
	ChainID uint64
	From    *common.Address // nil unless the descriptor names a spender
	To      common.Address
	Value   *big.Int // zero unless the descriptor names an amount
	Data    []byte   // with the selector
}

// EmptyEnv is an Env that knows nothing. Embed it to answer only some questions.
type EmptyEnv struct{}

// Token knows none.
func (EmptyEnv) Token(uint64, common.Address) (TokenInfo, bool) { return TokenInfo{}, false }

// Native knows none.
func (EmptyEnv) Native(uint64) (TokenInfo, bool) { return TokenInfo{}, false }

// UnknownAmount gives the bare integer.
func (EmptyEnv) UnknownAmount(amount *big.Int, _ *common.Address) string { return amount.String() }

// AddressName knows none.
func (EmptyEnv) AddressName(uint64, common.Address, NameFilter) (string, bool) { return "", false }

// CollectionName knows none.
func (EmptyEnv) CollectionName(uint64, common.Address) (string, bool) { return "", false }

// BlockTime knows none.
func (EmptyEnv) BlockTime(uint64, uint64) (time.Time, bool) { return time.Time{}, false }

// ChainName knows none.
func (EmptyEnv) ChainName(uint64) (string, bool) { return "", false }

// Embedded reads none.
func (EmptyEnv) Embedded(EmbeddedCall) (*Rendering, bool) { return nil, false }
