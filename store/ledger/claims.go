package ledger

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Claim is what a verdict lets others take later, in a transaction of their own: a signed payment, an order or an allowance.
// It explains an outflow, and takes nothing from a budget.
type Claim struct {
	Key       Key            `json:"key"`
	VerdictID string         `json:"verdictId"`
	Digest    common.Hash    `json:"digest"`
	Amount    verdict.Amount `json:"amount"` // the amount that is left to take
	Until     time.Time      `json:"until"`
	// Allowance is set if the claim's party is a spender, and not a payee.
	Allowance bool `json:"allowance,omitzero"`
	Unlimited bool `json:"unlimited,omitzero"`
	// Once is set if the first outflow ends the claim, even if that takes less than Amount.
	Once bool `json:"once,omitzero"`
	// Counted is set if the claim was held to the budget when it was given.
	Counted bool `json:"counted,omitzero"`

	Nonce *chain.Nonce `json:"nonce,omitempty"` // the nonce of the signature behind it
	Order *OrderTerms  `json:"order,omitempty"` // set if the claim is an order's, whose contract enforces its price
}

// OrderTerms are what a fill's receipt does not show of an order.
type OrderTerms struct {
	Contract common.Address `json:"contract"`
	// Coin is the least of the coin that the wallet gets if the order takes all of Gives.
	Coin  verdict.Amount `json:"coin,omitzero"`
	Gives verdict.Amount `json:"gives"`
}

// AddClaim files a claim under its party, which is zero if anyone may settle it. It replaces one of the same name.
func (l *Ledger) AddClaim(budget Budget, party common.Address, name string, claim Claim) {
	claim.Key = claimKey(budget, party, name)
	l.put(claim.Key, claim)
}

// Claims returns a party's claims that hold at a time, and forgets those that have run out or were revoked.
func (l *Ledger) Claims(budget Budget, party common.Address, at time.Time) []Claim {
	var claims []Claim
	for key := range l.keys(claimsPrefix(budget, party)) {
		var claim Claim
		l.get(key, &claim)
		a := l.Authorisation(claim.VerdictID)
		isRevoked := a != nil && a.State == Revoked
		if isRevoked || at.After(claim.Until) {
			l.delete(key)
		} else {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Draw takes an outflow in a block off its claim.
//
// A log does not say which signature moved the funds, so this ends no reservation. That is left to Mine and Observe.
func (l *Ledger) Draw(chainID, block uint64, claim Claim, amount verdict.Amount) {
	entry, _ := l.openEntry(chainID, block, "claim "+string(claim.Key))
	entry.Claims = append(entry.Claims, claim)
	claim.Amount = claim.Amount.Minus(amount)
	if claim.Amount.Sign() > 0 && !claim.Once {
		l.put(claim.Key, claim)
	} else {
		l.delete(claim.Key)
	}
	l.closeEntry(entry)
}

// restoreClaim undoes a Draw. It never lowers a claim, because of several draws on one claim the first had the most left.
func (l *Ledger) restoreClaim(claim Claim) {
	var current Claim
	exists := l.get(claim.Key, &current)
	if !exists || current.Amount.Cmp(claim.Amount) < 0 {
		l.put(claim.Key, claim)
	}
}
