package verdict

import "github.com/ethereum/go-ethereum/common"

// Account is what an address turned out to be at the pinned block.
type Account struct {
	Address  common.Address `json:"address"`
	Kind     AccountKind    `json:"kind"`
	CodeHash *common.Hash   `json:"codeHash,omitempty"`
	Proxy    *Proxy         `json:"proxy,omitempty"`
	Standard Standard       `json:"standard,omitempty"`
	// Underlying is the asset of a token that answers as an ERC-4626 vault.
	Underlying *common.Address `json:"underlying,omitempty"`
	// OpenExecutor marks a contract that makes any call for anyone.
	OpenExecutor bool `json:"openExecutor,omitzero"`
}

// AccountKind says what runs when an address is called.
type AccountKind string

// The kinds of account.
const (
	EOA        AccountKind = "eoa" // held by a key, delegated or not, or not deployed yet
	Contract   AccountKind = "contract"
	NativeCode AccountKind = "native" // implemented by the node itself
)

// Proxy says whose code an account runs.
type Proxy struct {
	Pattern        string         `json:"pattern"`
	Implementation common.Address `json:"implementation"`
}

// Standard is a token interface that a contract answers to. It is the
// contract's own word, and proves nothing about its behaviour.
type Standard string

// The token interfaces that clearwatch recognises.
const (
	ERC20   Standard = "erc20"
	ERC721  Standard = "erc721"
	ERC1155 Standard = "erc1155"
)

// Upgradeable reports whether the account's code can be swapped.
func (a Account) Upgradeable() bool { return a.Proxy != nil && a.Proxy.Pattern != "eip-1167" }
