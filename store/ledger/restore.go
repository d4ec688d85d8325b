package ledger

// MakeAllUnusable is for a ledger that comes from a backup. An authorisation that it shows as usable may have been
// used or revoked since, so none is offered for use any more. Each keeps its reservation, and still covers its transaction.
// The same goes for the approval of a retry.
func (l *Ledger) MakeAllUnusable() {
	prefix := authorisationsTable.key()
	for a := range l.authorisationsByKey(prefix, len(prefix)) {
		if a.Usable(l.now) {
			a.MayBeUsed = true
			l.putAuthorisation(a)
		}
	}
	for key := range l.keys(reviewsTable.key()) {
		r := l.Review(string(key[len(reviewsTable):]))
		if r != nil && r.State == ReviewApproved {
			l.putEndedReview(r, ReviewConsumed)
		}
	}
}
