package guard

import (
	"fmt"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Revoke takes back an authorisation that has not been used. A signature stays valid whatever the guard says of it,
// so what it reserved is freed only if the gate or the signer vouches that none can reach the chain, or the operator says so.
func (g *Service) Revoke(id string, isKnownUnsigned bool) (verdict.Status, error) {
	v, err := g.Stored(id)
	if err != nil {
		return verdict.Status{}, err
	}
	isVouchedFor := g.isVouchedFor(v)
	err = g.store.UpdateLedger(g.clock.Now(), func(book *ledger.Ledger) error {
		authorisation := book.Authorisation(v.ID)
		// What has been sent meanwhile is refused here, in the transaction in which the gate would have marked it.
		if err := book.Withdraw(v.ID); err != nil && !isKnownUnsigned {
			return err
		}
		// The gate's word is only as good as the store's record, which lacks what was sent after a backup.
		isUnsent := isVouchedFor && authorisation != nil && !authorisation.MayBeUsed
		if isKnownUnsigned || isUnsent && book.NeedsOnlyItsTransaction(authorisation) {
			return book.Revoke(v.ID)
		}
		return nil
	})
	if err != nil {
		return verdict.Status{}, fmt.Errorf("verdict %s: %w", v.ID, err)
	}
	return g.Status(v.ID)
}

// isVouchedFor reports whether a verdict's transaction, if it has not been seen sent, cannot reach the chain without a new verdict.
// Neither the gate nor the signer can speak for a message, which is used by others, or for what was signed before it was asked about.
func (g *Service) isVouchedFor(v *verdict.Verdict) bool {
	isTransaction := v.Subject.Kind == verdict.Transaction || v.Subject.Kind == verdict.Batch
	if !isTransaction || v.TxHash != nil || v.Wallet == nil {
		return false
	}
	wallet, _ := g.Policy().Wallet(v.ChainID, *v.Wallet)
	switch wallet.BoundBy {
	case policy.ByGate:
		return true
	case policy.BySigner:
		// The signer signs only the answers to its own requests, and those have WillRetry.
		return !v.WillRetry
	default:
		return false
	}
}
