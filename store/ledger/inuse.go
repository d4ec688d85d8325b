package ledger

import (
	"maps"
	"slices"
	"strings"
)

// VerdictsInUse returns the ids of the verdicts that a later event may lead back to: those of every reservation, claim and
// review that still holds, those that a reorganisation could bring back, and all that any of these rests on.
func (l *Ledger) VerdictsInUse() map[string]bool {
	var ids []string
	for key := range l.keys(membersTable.key()) {
		ids = append(ids, string(key[strings.LastIndexByte(string(key), 0)+1:]))
	}
	for key := range l.keys(claimsTable.key()) {
		var claim Claim
		if l.get(key, &claim) && !l.now.After(claim.Until) {
			ids = append(ids, claim.VerdictID)
		}
	}
	for key := range l.keys(reviewsTable.key()) {
		var review Review
		if l.get(key, &review) && l.now.Before(review.Until) {
			ids = append(ids, review.ID, review.ShownID)
		}
	}
	for key := range l.keys(journalTable.key()) {
		var entry journalEntry
		if l.get(key, &entry) && l.now.Sub(entry.At) < journalLifetime {
			ids = append(ids, entry.verdictIDs()...)
		}
	}

	inUse := map[string]bool{}
	for _, id := range ids {
		inUse[id] = true
		for _, ground := range l.WithGrounds(id) {
			if ground != nil {
				inUse[ground.ID] = true
			}
		}
	}
	return inUse
}

func (e *journalEntry) verdictIDs() []string {
	ids := slices.Collect(maps.Keys(e.States))
	for _, ended := range e.Ended {
		ids = append(ids, ended.Members...)
	}
	for _, claim := range e.Claims {
		ids = append(ids, claim.VerdictID)
	}
	return ids
}
