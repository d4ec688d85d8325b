package reconcile

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/verdict"
)

// findHiddenUses returns the ids of the verdicts with no nonce that the job may carry out in a form that nothing reads.
// They are those that could move an asset which leaves in it, or give one of its approvals.
func (c *Case) findHiddenUses(approvals []verdict.Approval) []string {
	if !c.mayHideRequest() {
		return nil
	}
	wallet := *c.in.Wallet()
	// Others take funds all the time, under payments and orders. What those explain is no sign that the wallet's code has acted.
	mayHaveActed := c.in.Subject.Concerns == nil || len(c.Unexplained) > 0 || c.in.Mined().Acts(wallet)
	var assets []verdict.Asset
	for _, spend := range cost.Spending(c.in.Facts) {
		if spend.Account == wallet {
			assets = append(assets, spend.Budget)
		}
	}
	var ids []string
	for a := range c.book.Unbound(c.in.Subject.ChainID, wallet) {
		hasLikeEffects := mayHaveActed && a.MayHaveMoved(assets) || slices.ContainsFunc(approvals, a.Grants)
		if hasLikeEffects && c.couldBeUnder(a) {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

// mayHideRequest reports whether the wallet's code can act in something that was sent with no verdict, and whose calls were not read.
func (c *Case) mayHideRequest() bool {
	switch {
	case !c.in.IsSeenSent() || c.used.exists():
		return false
	case c.in.Subject.Concerns != nil:
		return c.in.Accounts[*c.in.Wallet()].CodeHash != nil
	case c.in.Subject.Kind == verdict.Transaction:
		return c.mayWrapRequest()
	default:
		return len(c.in.Meaning.Unwrapped) == 0
	}
}

// raisedApprovals returns the wallet's approvals that the job raises.
func (c *Case) raisedApprovals() []verdict.Approval {
	var raised []verdict.Approval
	for _, account := range c.in.Run().Accounts {
		for _, approval := range account.Approvals {
			if account.Account == *c.in.Wallet() && approval.Raised() {
				raised = append(raised, approval)
			}
		}
	}
	return raised
}
