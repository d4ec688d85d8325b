package reconcile

import (
	"slices"

	"github.com/clearwatch/clearwatch/store/ledger"
)

// RestOfBatch returns what is still reserved for the batch of which the job is one call, or a fee bump of one.
func (c *Case) RestOfBatch() []ledger.Hold {
	var holds []ledger.Hold
	if c.used.exists() {
		holds = c.book.RestOfBatch(c.used.Authorisation, c.used.digest)
	}
	nonce := c.in.Nonce()
	if nonce == nil {
		return holds
	}
	// A call that the gate has relayed has a verdict of its own, so its batch is found by the nonce.
	candidates := candidatesOf(c.in)
	for a := range c.book.ByNonce(c.in.Subject.ChainID, *nonce) {
		for _, use := range a.Uses {
			isSameCall := slices.ContainsFunc(candidates, func(other candidate) bool { return other.digest == use.Digest })
			if use.Nonce == *nonce && isSameCall {
				holds = append(holds, c.book.RestOfBatch(a, use.Digest)...)
			}
		}
	}
	return holds
}
