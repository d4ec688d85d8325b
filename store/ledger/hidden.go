package ledger

import (
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// An account with code can carry out a request in a form that nothing reads, such as a sponsor's transaction.
// Only the effects then hint at the verdict. One that could have had them stays reserved, and is not honoured again.

// MayHaveMoved reports whether the request could be behind a call in which some assets left the wallet.
// A payout comes out of a position, so it can show as the loss of any asset, or of none.
func (a *Authorisation) MayHaveMoved(assets []verdict.Asset) bool {
	return a.hasHold(func(hold Hold) bool {
		leaves := (hold.Kind == Outflow || hold.Kind == Pull) && !hold.Fees
		return leaves && (slices.Contains(assets, hold.Asset) || hold.PaidOut.Sign() > 0)
	})
}

// Grants reports whether the verdict has reserved an allowance of the same token for the same spender.
func (a *Authorisation) Grants(approval verdict.Approval) bool {
	return a.hasHold(func(hold Hold) bool {
		return hold.Kind == Allowance && hold.Party == approval.Spender && hold.Right.Token == approval.Asset
	})
}

func (a *Authorisation) hasHold(isWanted func(Hold) bool) bool {
	return slices.ContainsFunc(a.Stakes, func(stake Stake) bool { return slices.ContainsFunc(stake.Holds, isWanted) })
}

// NoteUnexplainedLoss is for a loss in a block that no transaction explains. Any earlier verdict with no nonce may be behind it.
func (l *Ledger) NoteUnexplainedLoss(budget Budget, block uint64) {
	for a := range l.Unbound(budget.ChainID, budget.Account) {
		r := l.reservation(unboundReservationKey(a.ChainID, a.ID))
		isEarlier := r != nil && r.FirstBlock < block
		if isEarlier && a.MayHaveMoved([]verdict.Asset{budget.Asset}) {
			l.noteHiddenUse(a)
		}
	}
}

func (l *Ledger) noteHiddenUse(a *Authorisation) {
	a.MayBeUsed = true
	a.MayHaveHiddenUse = true
	l.putAuthorisation(a)
}
