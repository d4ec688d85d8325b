package verdict

import "github.com/ethereum/go-ethereum/common"

// Effects is what a simulation did to the wallet.
type Effects struct {
	Assets    []AssetChange `json:"assets"`
	Transfers []Transfer    `json:"transfers"`
	Approvals []Approval    `json:"approvals"`
	Fee       *Fee          `json:"fee"`              // nil when nothing ran
	Revert    string        `json:"revert,omitempty"` // why the transaction would fail
}

// AssetChange is a change of balance in base units, fees apart. For a token it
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

// Approval is the right of a spender to take the wallet's assets.
type Approval struct {
	Token
	Kind      ApprovalKind   `json:"kind"`
	Spender   common.Address `json:"spender"`
	Amount    Amount         `json:"amount"` // 1 or 0 for the kinds that are on or off
	Previous  Amount         `json:"previous"`
	Unlimited bool           `json:"unlimited"`
}

// ApprovalKind says how an approval is recorded.
type ApprovalKind string

// The kinds of approval.
const (
	Allowance        ApprovalKind = "allowance" // ERC-20
	Permit2Allowance ApprovalKind = "permit2"
	OneNFT           ApprovalKind = "nft"
	Operator         ApprovalKind = "operator" // over a whole collection
)

// Raised reports whether the spender can take more than it could before.
func (a Approval) Raised() bool { return a.Amount.Big().Cmp(a.Previous.Big()) > 0 }

// Reach puts into words what the spender can take.
func (a Approval) Reach() string {
	switch {
	case a.Amount.Sign() == 0:
		return "no more " + a.Name()
	case a.Kind == OneNFT:
		return a.Name()
	case a.Unlimited:
		return "all the wallet's " + a.Name() + ", now and later"
	default:
		return a.Quantity(a.Amount)
	}
}

// SameRight reports whether two approvals are about one asset and one spender.
func (a Approval) SameRight(b Approval) bool {
	return a.Kind == b.Kind && a.Spender == b.Spender && a.Key() == b.Key()
}

// Fee is what sending the transaction costs, in the chain's coin.
type Fee struct {
	Token
	Gas      uint64 `json:"gas"` // the gas that is charged for
	GasPrice Amount `json:"gasPrice"`
	L1       Amount `json:"l1"`    // what a rollup charges beside gas
	Total    Amount `json:"total"` // the expected cost
	Max      Amount `json:"max"`   // what the wallet must hold for the fee
}
