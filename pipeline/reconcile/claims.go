package reconcile

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// longestClaim is how long a verdict explains what is done under an allowance, or a signature with no deadline.
const longestClaim = 30 * ledger.Day

// anyone is the party of a claim that anyone may settle, such as an order.
var anyone common.Address

// FileClaims notes what a safe verdict lets others do later: settle a payment
// or an order, submit a permit, or draw on an allowance.
func FileClaims(book *ledger.Ledger, facts rules.Facts, v *verdict.Verdict) {
	if !facts.Simulation.Succeeded() {
		return
	}
	claim := ledger.Claim{VerdictID: v.ID, Digest: v.Digest, Until: facts.Now.Add(longestClaim), Counted: v.Authorises}
	if facts.Meaning.Payment != nil {
		claim.Nonce = facts.BindingNonce()
		if until := facts.Meaning.Validity.Until(); !until.IsZero() {
			claim.Until = until
		}
	}
	for _, account := range facts.Simulation.Accounts {
		filePayments(book, facts, account, claim)
		fileAllowances(book, facts, account, claim)
	}
}

func filePayments(book *ledger.Ledger, facts rules.Facts, account verdict.AccountChanges, claim ledger.Claim) {
	payment := facts.Meaning.Payment
	totals := map[verdict.TokenKey]verdict.Amount{}
	for _, t := range account.Transfers {
		if payment == nil || t.From != account.Account {
			continue
		}
		payee := anyone
		if payment.EIP3009 {
			payee = t.To
		}
		totals[t.Key()] = totals[t.Key()].Plus(t.Amount)
		claim.Amount = totals[t.Key()]
		on := ledger.Budget{Account: account.Account, ChainID: facts.Network.ID, Asset: t.Asset}
		book.AddClaim(on, payee, claim.Digest.Hex()+itemOf(t.Token), claim)
	}
}

func fileAllowances(book *ledger.Ledger, facts rules.Facts, account verdict.AccountChanges, claim ledger.Claim) {
	wasCounted := claim.Counted
	for _, approval := range account.Approvals {
		sets := func(grant job.Grant) bool { return grant.SameRight(approval) }
		if !approval.Raised() && !slices.ContainsFunc(facts.Meaning.Grants, sets) {
			continue // it is only spent, and the permit behind it may not have been seen mined yet
		}
		name := string(approval.Kind) + itemOf(approval.Token)
		if approval.Kind == verdict.Permit2Transfer {
			if len(facts.Meaning.Exchanges) > 0 {
				continue // an order has a claim of its own
			}
			name = claim.Digest.Hex() // each is good for one use, and replaces no other
		}
		claim.Amount, claim.Allowance, claim.Unlimited = approval.Amount, true, approval.Unlimited
		claim.Counted = wasCounted && facts.CountsWhenGiven(approval)
		on := ledger.Budget{Account: account.Account, ChainID: facts.Network.ID, Asset: approval.Asset}
		book.AddClaim(on, approval.Spender, name, claim)
	}
}

func itemOf(token verdict.Token) string {
	if token.TokenID == nil {
		return ""
	}
	return " #" + token.TokenID.String()
}

// explain sets what another's transaction did to the wallet against the claims
// on it, and leaves in the job's approvals only those that have yet to be judged.
func (c *Case) explain() {
	sim := c.job.Simulation
	if !sim.Succeeded() {
		c.Harmless = c.job.Mined().Receipt.Status == 0
		return
	}
	account := &sim.Accounts[0]
	var explainedBy *ledger.Claim
	// A permit is submitted before it is drawn on, which may use it up.
	account.Approvals = slices.DeleteFunc(account.Approvals, func(approval verdict.Approval) bool {
		if !approval.Raised() {
			return true
		}
		for _, claim := range c.book.Claims(c.on(approval.Asset), approval.Spender, c.at) {
			if claim.Allowance && (claim.Unlimited || claim.Amount.Cmp(approval.Amount) >= 0) {
				explainedBy = &claim
				return !c.isBlocked(approval.Spender)
			}
		}
		return false
	})
	needsVerdict := len(account.Approvals)+len(sim.Control) > 0 || c.job.Mined().Acts(account.Account)
	for _, t := range account.Transfers {
		if t.From != account.Account || t.To == t.From {
			continue
		}
		switch claim := c.draw(t); {
		case claim == nil:
			c.Unexplained, needsVerdict = append(c.Unexplained, t), true
		case claim.Counted && !c.isBlocked(t.To):
			explainedBy = claim
		default:
			needsVerdict = true
		}
	}
	switch {
	case needsVerdict:
	case explainedBy == nil:
		c.Harmless = true
	default:
		c.StandingID, c.digest = explainedBy.VerdictID, explainedBy.Digest
	}
}

func (c *Case) isBlocked(address common.Address) bool {
	return slices.Contains(c.facts.Policy.Blocked, address)
}

func (c *Case) on(asset verdict.Asset) ledger.Budget {
	return ledger.Budget{Account: *c.job.Wallet(), ChainID: c.job.Subject.ChainID, Asset: asset}
}

// draw takes a transfer off the claim that fits it best.
func (c *Case) draw(t verdict.Transfer) *ledger.Claim {
	best := c.bestClaim(t)
	if best == nil {
		return nil
	}
	c.drawn = append(c.drawn, best.VerdictID)
	if best.Nonce != nil {
		c.signed = append(c.signed, best.VerdictID)
	}
	c.book.Draw(c.job.Subject.ChainID, uint64(c.job.Mined().Block.Number), *best, t.Amount)
	return best
}

// bestClaim takes the spender to be the recipient, the contract called or the caller, since a log does not name it.
func (c *Case) bestClaim(t verdict.Transfer) *ledger.Claim {
	settled := c.job.Mined().Payments(t.From)
	isSettled := func(claim ledger.Claim) int {
		if claim.Nonce != nil && slices.Contains(settled, *claim.Nonce) {
			return 1
		}
		return 0
	}
	parties := []common.Address{t.To, anyone, c.job.Sent.From}
	if to := c.job.Subject.To; to != nil {
		parties = append(parties, *to)
	}
	for _, party := range parties {
		claims := slices.DeleteFunc(c.book.Claims(c.on(t.Asset), party, c.at), func(claim ledger.Claim) bool {
			isPayees := party == t.To || party == anyone
			// An unlimited allowance says nothing of any one use of it.
			return claim.Unlimited || claim.Amount.Cmp(t.Amount) < 0 || !isPayees && !claim.Allowance
		})
		if len(claims) > 0 {
			return new(slices.MinFunc(claims, func(a, b ledger.Claim) int {
				return cmp.Or(isSettled(b)-isSettled(a), a.Amount.Cmp(b.Amount), a.Until.Compare(b.Until))
			}))
		}
	}
	return nil
}
