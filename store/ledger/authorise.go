package ledger

// Authorise records what a verdict allows, and reserves each of its terms. The block is the one that the verdict read.
func (l *Ledger) Authorise(a Authorisation, block uint64, allTerms []Terms) {
	a.State = Authorised
	a.PausesBefore = l.pauseRecord().Count
	for _, terms := range allTerms {
		r := l.newReservation(terms.reservationKey(a.ChainID, a.ID), a.ChainID, block, terms)
		l.reserve(r)
		l.addMember(r.Key, a.ID)
		a.Stakes = append(a.Stakes, Stake{Reservation: r.Key, Holds: r.Holds})
	}
	l.putAuthorisation(&a)
	l.indexDigests(&a)
}
