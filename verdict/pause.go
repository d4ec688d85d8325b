package verdict

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Paused is the code of the finding on a request that a pause stops.
const Paused = "paused"

// Pause stops the requests of one wallet, or of all, on every chain.
type Pause struct {
	Wallet *common.Address `json:"wallet,omitempty"` // nil for all
	// Except has the wallets that have been resumed one by one, under a pause of all.
	Except []common.Address `json:"except,omitempty"`
	Since  time.Time        `json:"since"`
	// By says who or what asked for it, as in "the console".
	By string `json:"by"`
	// AlertID names the alert that told of it.
	AlertID string `json:"alertId"`
}

// Covers reports whether the pause stops a wallet.
func (p Pause) Covers(wallet common.Address) bool {
	if p.Wallet != nil {
		return *p.Wallet == wallet
	}
	return !slices.Contains(p.Except, wallet)
}

// Pauses are the pauses in force, oldest first.
type Pauses []Pause

// Covers reports whether a wallet is paused.
func (ps Pauses) Covers(wallet common.Address) bool {
	return slices.ContainsFunc(ps, func(p Pause) bool { return p.Covers(wallet) })
}

// OfAll returns the pause of all wallets, or nil.
func (ps Pauses) OfAll() *Pause {
	i := slices.IndexFunc(ps, func(p Pause) bool { return p.Wallet == nil })
	if i < 0 {
		return nil
	}
	return &ps[i]
}

// ResumeOf is the remedy for the pause of a wallet, or of all if it is nil.
func ResumeOf(wallet *common.Address) Remedy {
	if wallet == nil {
		return Remedy{Kind: Resume}
	}
	return Remedy{Kind: ResumeWallet, Value: wallet.Hex()}
}
