package authority

import "github.com/clearwatch/clearwatch/store"

// unrecordedCredentials is far more than an operator grants between two backups.
const unrecordedCredentials = 4096

// EndAll is for a store that takes the place of a lost one, and so lacks the latest grants and revocations.
// It revokes every grant, and drops the requests that wait. The credentials that the store has no record of took the
// next places in the status list, so those places are revoked too, and are not given out again.
func EndAll(s *store.Store) error {
	return book.Change(s, func(b *Book) error {
		b.Requests = nil
		for i := range b.Grants {
			b.Grants[i].Revoked = true
		}
		b.Issued += unrecordedCredentials
		b.EndedUpTo = b.Issued
		return nil
	})
}
