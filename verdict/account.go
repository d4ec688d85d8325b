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
	// EOA is held by a key, delegated or not. An address whose contract is not deployed yet is one too.
	EOA AccountKind = "eoa"
	// Contract runs EVM code.
	Contract AccountKind = "contract"
	// NativeCode is implemented by the node itself.
	NativeCode AccountKind = "native"
)

// Proxy says whose code an account runs.
type Proxy struct {
	Pattern        ProxyPattern   `json:"pattern"`
	Implementation common.Address `json:"implementation"`
}

// ProxyPattern is the way in which an account names the code that it runs.
type ProxyPattern string

// The patterns that clearwatch recognises. Only the implementation of a Clone can never change.
const (
	Clone         ProxyPattern = "eip-1167"
	SlotProxy     ProxyPattern = "eip-1967"
	BeaconProxy   ProxyPattern = "eip-1967-beacon"
	ZeppelinProxy ProxyPattern = "zeppelinos"
	NamedProxy    ProxyPattern = "eip-897"
	Diamond       ProxyPattern = "eip-2535"
	DelegatedKey  ProxyPattern = "eip-7702"
	SafeProxy     ProxyPattern = "safe"
)

// IsSafeProxy reports whether the account answers as the proxy of a Safe. Only its code can show that it is an official one.
func (a Account) IsSafeProxy() bool { return a.Proxy != nil && a.Proxy.Pattern == SafeProxy }

// Upgradeable reports whether the account's code can be swapped.
func (a Account) Upgradeable() bool { return a.Proxy != nil && a.Proxy.Pattern != Clone }

// Standard is a token interface that a contract answers to. It is the
// contract's own word, and proves nothing about its behaviour.
type Standard string

// The token interfaces that clearwatch recognises.
const (
	ERC20   Standard = "erc20"
	ERC721  Standard = "erc721"
	ERC1155 Standard = "erc1155"
)
