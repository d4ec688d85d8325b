package reconcile

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// explainByClaims sets what another's transaction did to the wallet against the claims
// on it, and leaves in the job's approvals only those that have yet to be judged.
func (c *Case) explainByClaims() {
	if !c.in.Simulation.Succeeded() {
		c.NeedsNoVerdict = c.in.Mined().Receipt.Status == 0
		return
	}
	account := &c.in.Simulation.Accounts[0]
	// A permit is submitted before it is drawn on, which may use it up. So the approvals come first.
	explainedBy := c.dropExplainedApprovals(account)
	needsVerdict := len(account.Approvals)+len(c.in.Simulation.Control) > 0 || c.in.Mined().Acts(account.Account)
	for _, t := range account.Transfers {
		if t.From != account.Account || t.To == t.From {
			continue
		}
		claim := c.draw(t)
		if claim == nil {
			c.Unexplained = append(c.Unexplained, t)
		}
		if claim != nil && claim.Counted && !c.isBlocked(t.To) {
			explainedBy = claim
		} else {
			needsVerdict = true
		}
	}
	if needsVerdict {
		return
	}
	if explainedBy == nil {
		c.NeedsNoVerdict = true
		return
	}
	c.StandingID = explainedBy.VerdictID
	c.used.digest = explainedBy.Digest
}

// dropExplainedApprovals returns the claim that explains the last of them, or nil.
func (c *Case) dropExplainedApprovals(account *verdict.AccountChanges) (explainedBy *ledger.Claim) {
	account.Approvals = slices.DeleteFunc(account.Approvals, func(approval verdict.Approval) bool {
		if !approval.Raised() {
			return true
		}
		for _, claim := range c.claimsOf(approval.Spender, approval.Asset) {
			if claim.Allowance && (claim.Unlimited || claim.Amount.Cmp(approval.Amount) >= 0) {
				explainedBy = &claim
				return !c.isBlocked(approval.Spender)
			}
		}
		return false
	})
	return explainedBy
}

func (c *Case) isBlocked(address common.Address) bool {
	return c.in.Policy.IsBlocked(address)
}

// claimsOf returns a party's claims on one of the wallet's assets.
func (c *Case) claimsOf(party common.Address, asset verdict.Asset) []ledger.Claim {
	return c.book.Claims(ledger.Budget{Account: *c.in.Wallet(), ChainID: c.in.Subject.ChainID, Asset: asset}, party, c.sentAt)
}

// draw takes a transfer off the claim that fits it best, and returns that claim, or nil.
func (c *Case) draw(t verdict.Transfer) *ledger.Claim {
	best := c.bestClaim(t)
	if best == nil {
		return nil
	}
	c.drawn = append(c.drawn, best.VerdictID)
	if best.Nonce != nil {
		c.carried = append(c.carried, best.VerdictID)
	}
	c.noteFill(*best, t)
	c.book.Draw(c.in.Subject.ChainID, uint64(c.in.Mined().Block.Number), *best, t.Amount)
	return best
}

// bestClaim takes the spender to be the recipient, the contract called or the caller, since a log does not name it.
// It prefers a payment or an order that the transaction names, then the smallest claim, and then the first to run out.
func (c *Case) bestClaim(t verdict.Transfer) *ledger.Claim {
	parties := []common.Address{t.To, anyone, c.in.Sent.From}
	if to := c.in.Subject.To; to != nil {
		parties = append(parties, *to)
	}
	settled := c.in.Mined().Payments(t.From)
	isUnsettled := func(claim ledger.Claim) bool {
		if c.findTrade(claim, t) >= 0 {
			return false
		}
		return claim.Nonce == nil || !slices.Contains(settled, *claim.Nonce) && !c.spellsOut(*claim.Nonce)
	}
	for _, party := range parties {
		isPayee := party == t.To || party == anyone
		claims := slices.DeleteFunc(c.claimsOf(party, t.Asset), func(claim ledger.Claim) bool {
			// An unlimited allowance says nothing of any one use of it.
			return claim.Unlimited || claim.Amount.Cmp(t.Amount) < 0 || !isPayee && !claim.Allowance
		})
		if used := slices.DeleteFunc(slices.Clone(claims), isUnsettled); len(used) > 0 {
			claims = used
		}
		if len(claims) > 0 {
			return new(slices.MinFunc(claims, func(a, b ledger.Claim) int {
				return cmp.Or(a.Amount.Cmp(b.Amount), a.Until.Compare(b.Until))
			}))
		}
	}
	return nil
}

// spellsOut reports whether the transaction's calldata has a nonce of Permit2's, which logs none that it uses.
// Anyone can put one there, so this only chooses among claims that fit, and ends no reservation.
func (c *Case) spellsOut(nonce chain.Nonce) bool {
	return nonce.Kind == chain.Permit2Nonce && c.in.HasBytes(nonce.Value[:])
}
