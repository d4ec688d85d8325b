package ledger

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Claim is what a verdict lets others take later, in a transaction of their own. It explains an outflow, and takes nothing from a budget.
type Claim struct {
	Key       []byte         `json:"key"`
	VerdictID string         `json:"verdictId"`
	Digest    common.Hash    `json:"digest"`
	Amount    verdict.Amount `json:"amount"` // that is left
	Until     time.Time      `json:"until"`
	Allowance bool           `json:"allowance,omitzero"` // the party is a spender, not a payee
	Unlimited bool           `json:"unlimited,omitzero"`
	Counted   bool           `json:"counted,omitzero"` // it was held to the budget when it was given

	Nonce *chain.Nonce `json:"nonce,omitempty"` // of the signature behind it
}

func claimsPrefix(on Budget, party common.Address) string {
	return claimsTable + on.key() + string(party[:])
}

// AddClaim files a claim under its party, which is zero if anyone may settle it. It replaces one of the same name.
func (l *Ledger) AddClaim(on Budget, party common.Address, name string, claim Claim) {
	key := claimsPrefix(on, party) + name
	claim.Key = []byte(key)
	l.put(key, claim)
}

// Claims returns a party's claims that hold at a time, and forgets those that have run out.
func (l *Ledger) Claims(on Budget, party common.Address, at time.Time) []Claim {
	var claims []Claim
	for key := range l.keys(claimsPrefix(on, party)) {
		var claim Claim
		l.get(key, &claim)
		a := l.Authorisation(claim.VerdictID)
		if at.After(claim.Until) || a != nil && a.State == Revoked {
			l.delete(key)
		} else {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Draw takes an outflow in a block off its claim.
//
// A log does not say which signature moved the funds, so this ends no reservation. That is left to the chain's own word.
func (l *Ledger) Draw(chainID, block uint64, claim Claim, amount verdict.Amount) {
	e, _ := l.openEntry(chainID, block, "claim "+string(claim.Key))
	e.Claims = append(e.Claims, claim)
	claim.Amount = claim.Amount.Minus(amount)
	if claim.Amount.Sign() > 0 {
		l.put(string(claim.Key), claim)
	} else {
		l.delete(string(claim.Key))
	}
	l.closeEntry(e)
}

// restoreClaim undoes a drawing. Of several on one claim, the first had the most left.
func (l *Ledger) restoreClaim(claim Claim) {
	var present Claim
	if !l.get(string(claim.Key), &present) || present.Amount.Cmp(claim.Amount) < 0 {
		l.put(string(claim.Key), claim)
	}
}
