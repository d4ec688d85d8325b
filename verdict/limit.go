package verdict

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// The codes of the findings that say that a request is over a limit.
const (
	SpendLimit   = "spend-limit"
	FeeExcessive = "fee-excessive"
)

// ExceededLimit is a limit that a request is over, and what is left of it.
// Its amounts are in base units of Token, or in millionths of a dollar.
type ExceededLimit struct {
	Wallet common.Address `json:"wallet"`
	Kind   LimitKind      `json:"kind"`
	// Token is nil for a limit in dollars.
	Token  *Token `json:"token,omitempty"`
	Period Period `json:"period"`
	// Hard is set for a hard cap, which no approval lifts.
	Hard  bool   `json:"hard,omitzero"`
	Limit Amount `json:"limit"`
	// Needed is what this request would take of the limit, and Left is the most that it could take now.
	Needed Amount `json:"needed"`
	Left   Amount `json:"left"`
	// FitsAt is a time by which enough is free for the whole request, if nothing else is spent.
	// It is zero if that time is not known, or will never come.
	FitsAt time.Time `json:"fitsAt,omitzero"`
}

// BudgetAfter is a daily or weekly limit as it would stand if a review were approved.
// Its amounts are in base units of Token, or in millionths of a dollar.
type BudgetAfter struct {
	Wallet common.Address `json:"wallet"`
	Kind   LimitKind      `json:"kind"`
	// Token is nil for a limit in dollars.
	Token  *Token `json:"token,omitempty"`
	Period Period `json:"period"`
	Hard   bool   `json:"hard,omitzero"`
	Limit  Amount `json:"limit"`
	// Needed is what the request would take of the limit.
	Needed Amount `json:"needed"`
	// Left is negative if the request is over the limit.
	Left Amount `json:"left"`
}

// LimitKind says what a limit counts.
type LimitKind string

// The kinds of limit.
const (
	// AssetLimit counts all that leaves of one asset.
	AssetLimit LimitKind = "asset"
	// DefaultLimit counts what is lost of an asset that has no daily limit of its own.
	DefaultLimit LimitKind = "default"
	// DollarLimit counts what is lost of all assets that have a price.
	DollarLimit LimitKind = "usd"
	// FeeLimit counts fees.
	FeeLimit LimitKind = "fees"
)

// Period is what a limit adds up over.
type Period string

// The periods. A day and a week are the 24 hours and the 7 days that end now.
const (
	PerRequest Period = "request"
	PerDay     Period = "day"
	PerWeek    Period = "week"
)

// leftInWords never rounds up, so that an agent can ask for exactly what it says.
func (l ExceededLimit) leftInWords() string {
	if l.Token != nil {
		return l.Token.Quantity(l.Left)
	}
	cent := AmountOf(millionthsInCent)
	return Dollars(l.Left.Over(cent).Times(cent))
}
