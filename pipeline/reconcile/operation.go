package reconcile

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// matchOperationAtGate is matchSent for a user operation, which has no transaction until a bundler makes one.
func (c *Case) matchOperationAtGate() error {
	switch {
	case len(c.in.Failures) > 0:
		// It is refused on its own account, which says nothing against an earlier verdict.
		return nil
	case c.in.Run().IsNonceUsed:
		// A client that lost the gate's answer sends it again. If it were told that it was stopped, it would pay a second time.
		c.StandingID = c.sentOperation()
		c.IsBooked = c.StandingID != ""
		return nil
	default:
		return c.matchVerdicts()
	}
}

// sentOperation returns the id of the verdict under which the job's user operation has been sent, or "".
func (c *Case) sentOperation() string {
	for a := range c.book.ByDigest(c.in.Digest) {
		if len(a.Uses) > 0 && a.IsWhole(c.in.Digest) && !c.addsDelegation(a) {
			return a.ID
		}
	}
	return ""
}

// addsDelegation reports whether the job carries an EIP-7702 authorisation that a verdict's request did not.
// A user operation's hash need not cover its authorisation, so one can be added after the verdict.
func (c *Case) addsDelegation(a *ledger.Authorisation) bool {
	return slices.ContainsFunc(request.Authorizations(c.in.Subject), func(carried verdict.Authorization) bool {
		return !slices.Contains(a.Delegations, authorizationDigest(carried))
	})
}
