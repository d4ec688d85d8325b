package ledger

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// A pause ends the unused authorisations and approvals of its wallets for good, and frees nothing, since they may have been signed.
// It does not visit them, so it takes no longer under a flood of requests. Instead pauses are numbered, and each
// authorisation knows how many came before it. Unlike a time, such a number cannot be upset by a clock that steps back.

// pauseRecord is all that the ledger knows of pauses.
type pauseRecord struct {
	InForce verdict.Pauses `json:"inForce,omitempty"`
	// Count is the number of pauses that there have been.
	Count uint64 `json:"count"`
	// LastOfAll is the number of the last pause of all wallets, and Last that of each wallet's last own pause.
	LastOfAll uint64                    `json:"lastOfAll,omitzero"`
	Last      map[common.Address]uint64 `json:"last,omitempty"`
}

// Pausable says which pauses end an authorisation or an approval.
type Pausable struct {
	// Accounts are those that the request acts for or spends from.
	Accounts []common.Address `json:"accounts,omitempty"`
	// PausesBefore is the number of pauses that there had been when it was given.
	PausesBefore uint64 `json:"pausesBefore,omitzero"`
}

// pauseRecord is read once, because every look at an authorisation needs it.
func (l *Ledger) pauseRecord() *pauseRecord {
	if l.pauses == nil {
		l.pauses = &pauseRecord{Last: map[common.Address]uint64{}}
		l.get(pausesTable.key(), l.pauses)
	}
	return l.pauses
}

// wasPaused reports whether a pause has come since. A record of an earlier release has no Accounts, so more can be given.
func (l *Ledger) wasPaused(given Pausable, more ...common.Address) bool {
	record := l.pauseRecord()
	wasOwnPaused := func(account common.Address) bool { return record.Last[account] > given.PausesBefore }
	return record.LastOfAll > given.PausesBefore || slices.ContainsFunc(slices.Concat(given.Accounts, more), wasOwnPaused)
}

// Pauses returns the pauses in force.
func (l *Ledger) Pauses() verdict.Pauses { return l.pauseRecord().InForce }

// Pause puts a pause in force, and reports whether that stops any wallet that was not stopped by a pause of its kind.
// A wallet can be paused under a pause of all, so that it has a cause of its own on record.
func (l *Ledger) Pause(pause verdict.Pause) (isNew bool) {
	record := l.pauseRecord()
	i := slices.IndexFunc(record.InForce, func(other verdict.Pause) bool { return isSameWallet(other.Wallet, pause.Wallet) })
	if i >= 0 && len(record.InForce[i].Except) == 0 {
		return false
	}
	if i >= 0 {
		record.InForce = slices.Delete(record.InForce, i, i+1)
	}
	record.InForce = append(record.InForce, pause)
	record.Count++
	if pause.Wallet == nil {
		record.LastOfAll = record.Count
	} else {
		record.Last[*pause.Wallet] = record.Count
	}
	l.put(pausesTable.key(), record)
	return true
}

// Resume lets one wallet go on, or all if it is nil, and reports whether any was paused. What a pause has ended stays ended.
func (l *Ledger) Resume(wallet *common.Address) (wasPaused bool) {
	record := l.pauseRecord()
	if len(record.InForce) == 0 || wallet != nil && !record.InForce.Covers(*wallet) {
		return false
	}
	record.InForce = slices.DeleteFunc(record.InForce, func(pause verdict.Pause) bool {
		return wallet == nil || isSameWallet(pause.Wallet, wallet)
	})
	if all := record.InForce.OfAll(); all != nil && all.Covers(*wallet) {
		all.Except = append(all.Except, *wallet)
	}
	l.put(pausesTable.key(), record)
	return true
}

// LetPauseEnd says which accounts an approval of a retry is about, so that a later pause of any of them ends it.
func (l *Ledger) LetPauseEnd(approvalID string, accounts []common.Address) {
	r := new(Review)
	if l.get(reviewKey(approvalID), r) {
		r.Pausable = Pausable{Accounts: accounts, PausesBefore: l.pauseRecord().Count}
		l.put(reviewKey(approvalID), r)
	}
}

func isSameWallet(a, b *common.Address) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}
