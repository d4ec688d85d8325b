package verdict

import (
	"github.com/ethereum/go-ethereum/common"
)

// Approval is the right of a spender to take the wallet's assets.
type Approval struct {
	Token
	Kind      ApprovalKind   `json:"kind"`
	Spender   common.Address `json:"spender"`
	Amount    Amount         `json:"amount"` // 1 or 0 for the kinds that are on or off
	Previous  Amount         `json:"previous"`
	Unlimited bool           `json:"unlimited"`
	Extended  bool           `json:"extended,omitzero"` // set if it now expires later than it did
}

// ApprovalKind says how an approval is recorded.
type ApprovalKind string

// The kinds of approval.
const (
	Allowance        ApprovalKind = "allowance" // ERC-20
	Permit2Allowance ApprovalKind = "permit2"
	Permit2Transfer  ApprovalKind = "permit2-transfer" // a right for one use
	OneNFT           ApprovalKind = "nft"
	Operator         ApprovalKind = "operator" // a right over a whole collection
)

// Raised reports whether the spender can take more than it could before, or for longer.
func (a Approval) Raised() bool { return a.Amount.Cmp(a.Previous) > 0 || a.Extended }

// DescribeAllowance puts into words what the spender can take.
func (a Approval) DescribeAllowance() string {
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

// IsRemainder reports whether the approval is only what is left of an earlier one, after the request has drawn on it or lowered it.
func (a Approval) IsRemainder() bool {
	return !a.Extended && a.Amount.Sign() > 0 && a.Amount.Cmp(a.Previous) < 0
}

// DescribeFor puts into words what the request does to the right of a spender that has the given name.
func (a Approval) DescribeFor(spender string) string {
	if a.IsRemainder() {
		return spender + " keeps an earlier allowance, and can still take " + a.DescribeAllowance()
	}
	return spender + " can take " + a.DescribeAllowance()
}

// IsOverItems reports whether the right is over one NFT or a whole collection, and not an amount of a token.
func (a Approval) IsOverItems() bool { return a.Kind == OneNFT || a.Kind == Operator }

// SameRight reports whether two approvals are about one asset and one spender.
func (a Approval) SameRight(other Approval) bool {
	return a.Kind == other.Kind && a.Spender == other.Spender && a.Key() == other.Key()
}
