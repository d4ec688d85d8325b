package reconcile

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// longestClaim is how long a verdict explains what is done under an allowance, or a signature with no near deadline.
const longestClaim = 30 * 24 * time.Hour

// FileClaims notes what a safe verdict lets others do later: settle a payment
// or an order, submit a permit, or draw on an allowance.
func FileClaims(tx store.Tx, facts rules.Facts, v *verdict.Verdict) (err error) {
	if !facts.Simulation.Succeeded() {
		return nil
	}
	claim := store.Claim{VerdictID: v.ID, Digest: v.Digest, Until: facts.Now.Add(longestClaim), Counted: v.Authorises}
	payment := facts.Meaning.Payment
	if payment != nil {
		claim.Until = payment.Until(claim.Until)
	}
	for _, account := range facts.Simulation.Accounts {
		on := func(asset verdict.Asset) store.Budget {
			return store.Budget{Account: account.Account, ChainID: v.ChainID, Asset: asset}
		}
		for _, t := range account.Transfers {
			if payment != nil && t.From == account.Account {
				var payee common.Address // an order is filled by anyone
				if claim.Amount = t.Amount; payment.EIP3009 {
					payee = t.To
				}
				err = errors.Join(err, tx.AddClaim(on(t.Asset), payee, v.Digest.Hex()+itemOf(t.Token), claim))
			}
		}
		for _, approval := range account.Approvals {
			sets := func(grant pipeline.Grant) bool { return grant.SameRight(approval) }
			if !approval.Raised() && !slices.ContainsFunc(facts.Meaning.Grants, sets) {
				continue // it is only spent, and the permit behind it may not have been seen mined yet
			}
			allowance, name := claim, string(approval.Kind)+itemOf(approval.Token)
			if approval.Kind == verdict.Permit2Transfer {
				name = v.Digest.Hex() // each is good for one use, and replaces no other
			}
			allowance.Amount, allowance.Allowance, allowance.Unlimited = approval.Amount, true, approval.Unlimited
			allowance.Counted = claim.Counted && slices.ContainsFunc(facts.Spends, func(s rules.Spend) bool { return s.Allowed[approval.Spender].Sign() > 0 })
			if approval.Kind != verdict.Permit2Transfer || len(facts.Meaning.Exchanges) == 0 {
				err = errors.Join(err, tx.AddClaim(on(approval.Asset), approval.Spender, name, allowance))
			}
		}
	}
	return err
}

func itemOf(token verdict.Token) string {
	if token.TokenID == nil {
		return ""
	}
	return " #" + token.TokenID.String()
}

// explain sets what another's transaction did to the wallet against the claims
// on it, and leaves in the job's effects only what has yet to be judged.
func (c *Case) explain() (err error) {
	if !c.job.Simulation.Succeeded() {
		c.Harmless = c.job.Mined().Receipt.Status == 0
		return nil
	}
	sim := c.job.Simulation
	account := &sim.Accounts[0]
	var explainedBy *store.Claim
	// A permit is submitted before it is drawn on, which may use it up.
	account.Approvals = slices.DeleteFunc(account.Approvals, func(approval verdict.Approval) bool {
		claims, readErr := c.tx.Claims(c.on(approval.Asset), approval.Spender, c.at)
		i := slices.IndexFunc(claims, func(claim store.Claim) bool {
			return claim.Allowance && (claim.Unlimited || claim.Amount.Cmp(approval.Amount) >= 0)
		})
		if err = errors.Join(err, readErr); i >= 0 && approval.Raised() {
			explainedBy = &claims[i]
		}
		return i >= 0 || !approval.Raised()
	})
	open := len(account.Approvals)+len(sim.Control) > 0 || c.job.Mined().Acts(account.Account)
	for _, t := range account.Transfers {
		if t.From != account.Account || t.To == t.From {
			continue
		}
		claim, drawErr := c.draw(t)
		switch err = errors.Join(err, drawErr); {
		case claim == nil:
			c.Unexplained, open = append(c.Unexplained, t), true
		case claim.Counted:
			c.Counted, explainedBy = append(c.Counted, t), claim
		default:
			open = true
		}
	}
	if c.Harmless = !open && explainedBy == nil; !open && explainedBy != nil {
		c.Stands, c.digest = explainedBy.VerdictID, explainedBy.Digest
	}
	return err
}

func (c *Case) on(asset verdict.Asset) store.Budget {
	return store.Budget{Account: *c.job.Subject.Wallet(), ChainID: c.job.Subject.ChainID, Asset: asset}
}

// draw takes a transfer off the claim that fits it best. A log does not name the
// spender, so that is taken to be the recipient, the contract called or the caller.
func (c *Case) draw(t verdict.Transfer) (*store.Claim, error) {
	var anyone common.Address
	parties := []common.Address{t.To, anyone, c.job.Sent.From}
	if to := c.job.Subject.To; to != nil {
		parties = append(parties, *to)
	}
	for i, party := range parties {
		claims, err := c.tx.Claims(c.on(t.Asset), party, c.at)
		// An unlimited allowance says nothing of any one use of it.
		claims = slices.DeleteFunc(claims, func(claim store.Claim) bool {
			return claim.Unlimited || claim.Amount.Cmp(t.Amount) < 0 || i > 1 && !claim.Allowance
		})
		if err != nil {
			return nil, err
		}
		if len(claims) > 0 {
			best := slices.MinFunc(claims, func(a, b store.Claim) int { return cmp.Or(a.Amount.Cmp(b.Amount), a.Until.Compare(b.Until)) })
			c.drawn = append(c.drawn, best.VerdictID)
			return &best, c.tx.Draw(best, t.Amount)
		}
	}
	return nil, nil
}
