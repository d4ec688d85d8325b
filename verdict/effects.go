package verdict

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Effects is what a request does to the wallet or, for a signature, allows.
type Effects struct {
	Changes
	Control []Control `json:"control"`
	// Others are the further accounts that the request acts for, such as a Safe
	// that the wallet executes on, and the operator's other wallets.
	Others []AccountChanges `json:"others,omitempty"`
	Fee    *Fee             `json:"fee"`              // nil when nothing ran, or it is not known
	Revert string           `json:"revert,omitempty"` // why it would fail
}

// Changes is what happens to the assets of one account.
type Changes struct {
	Assets    []AssetChange `json:"assets"`
	Transfers []Transfer    `json:"transfers"`
	Approvals []Approval    `json:"approvals"`
}

// Tokens returns the contracts of the tokens that move or are approved. One may come more than once.
func (c Changes) Tokens() []common.Address {
	var tokens []common.Address
	for _, change := range c.Assets {
		tokens = append(tokens, change.Asset.Address())
	}
	for _, transfer := range c.Transfers {
		tokens = append(tokens, transfer.Asset.Address())
	}
	for _, approval := range c.Approvals {
		tokens = append(tokens, approval.Asset.Address())
	}
	return slices.DeleteFunc(tokens, func(token common.Address) bool { return Asset(token) == Native })
}

// AccountChanges is what happens to the assets of a named account.
type AccountChanges struct {
	Account common.Address `json:"account"`
	Changes
}

// AssetChange is a change of balance in base units, not counting fees. For a token it
// is what the contract itself answers before and after, not what it logs.
type AssetChange struct {
	Token
	Delta Amount `json:"delta"`
}

// Transfer is one movement of an asset. A mint comes from the zero address, and
// a burn goes to it.
type Transfer struct {
	Token
	From   common.Address `json:"from"`
	To     common.Address `json:"to"`
	Amount Amount         `json:"amount"`
}

// Fee is what sending the transaction costs, in the chain's coin.
type Fee struct {
	Token
	Gas       uint64          `json:"gas"` // the gas that is charged for
	GasPrice  Amount          `json:"gasPrice"`
	L1        Amount          `json:"l1"` // what a rollup charges beside gas
	Blobs     *Amount         `json:"blobs,omitempty"`
	Total     Amount          `json:"total"`               // the expected cost
	Max       Amount          `json:"max"`                 // what the payer must hold for it
	Paymaster *common.Address `json:"paymaster,omitempty"` // who pays, if the wallet does not
}
