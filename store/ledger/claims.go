package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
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

	// Nonce is that of the signature behind it, and Via the contract that the signature is for.
	Nonce *chain.Nonce   `json:"nonce,omitempty"`
	Via   common.Address `json:"via,omitzero"`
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

// Drawing is an outflow that a claim explains.
type Drawing struct {
	Claim  Claim
	Budget Budget // that the outflow counts against
	Amount verdict.Amount
	Block  uint64
	// ThroughVia is set if the transaction went through the contract that the claim's signature is for.
	ThroughVia bool
}

// Draw takes an outflow off its claim.
//
// A log does not say which signature moved the funds, so a reservation is left to end on the chain's own word.
// It is lowered only where the chain cannot be asked about the signature, and there is no other that it could have been.
func (l *Ledger) Draw(d Drawing) {
	e, _ := l.openEntry(d.Budget.ChainID, d.Block, "claim "+string(d.Claim.Key))
	e.Claims = append(e.Claims, d.Claim)
	left := d.Claim
	left.Amount = left.Amount.Minus(d.Amount)
	if left.Amount.Sign() > 0 {
		l.put(string(left.Key), left)
	} else {
		l.delete(string(left.Key))
	}
	if d.Claim.Nonce != nil && d.ThroughVia {
		l.lowerUncheckable(e, d)
	}
	l.closeEntry(e)
}

func (l *Ledger) lowerUncheckable(e *entry, d Drawing) {
	r := l.reservation(nonceKey(d.Budget.ChainID, *d.Claim.Nonce))
	if r == nil || len(r.Checks) > 0 {
		return
	}
	i := slices.IndexFunc(r.Holds, func(hold Hold) bool { return hold.Budget == d.Budget })
	if i < 0 || !l.isOnlySignatureOn(d.Budget, r) {
		return
	}
	drawn := r.Holds[i]
	drawn.Amount, drawn.Unlogged = d.Amount, verdict.Amount{}
	if left := less(r.Holds, []Hold{drawn}); len(left) > 0 {
		l.lower(e, r, left)
	} else {
		l.end(e, r)
	}
}

// isOnlySignatureOn reports whether no other message that is reserved could have taken from a budget.
func (l *Ledger) isOnlySignatureOn(budget Budget, r *Reservation) bool {
	const mostExamined = 100
	all := l.reservations(budget.ChainID, budget.Account, mostExamined)
	return len(all) < mostExamined && !slices.ContainsFunc(all, func(other *Reservation) bool {
		isMessage := other.Nonce != nil && other.Nonce.Kind == chain.MessageHash
		isOnBudget := slices.ContainsFunc(other.Holds, func(hold Hold) bool { return hold.Budget == budget })
		return isMessage && isOnBudget && *other.Nonce != *r.Nonce
	})
}

// restoreClaim undoes a drawing. Of several on one claim, the first had the most left.
func (l *Ledger) restoreClaim(claim Claim) {
	var present Claim
	if !l.get(string(claim.Key), &present) || present.Amount.Cmp(claim.Amount) < 0 {
		l.put(string(claim.Key), claim)
	}
}
