package verdict

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Filter selects a page of verdicts. A zero field selects everything.
type Filter struct {
	Wallet       *common.Address
	ChainID      uint64
	Decision     Decision
	Source       Source
	Finding      string
	TxHash       *common.Hash // the hash of its request, or of any transaction that was seen for it
	Agent        string
	Counterparty *common.Address
	State        PresentState
	Since        time.Time // inclusive
	Until        time.Time // exclusive
	Paging
}

// AlertFilter selects a page of alerts. A zero field selects everything.
type AlertFilter struct {
	Wallet   *common.Address
	ChainID  uint64
	Severity AlertSeverity
	Code     AlertCode
	Agent    string
	Open     bool      // only those that are neither acknowledged nor resolved
	Stopped  *bool     // only those whose Stopped is this
	Since    time.Time // inclusive
	Until    time.Time // exclusive
	Paging
}

// Paging selects one page of a list that runs from newest to oldest.
type Paging struct {
	Before uint64 // only entries with a lower sequence number; zero starts at the newest
	Limit  int
}

// Page is one page of a list. Next is the cursor of the following page, and is
// empty on the last.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"`
}
