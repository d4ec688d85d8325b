package rules

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// IsKey reports whether the wallet is an account that sends transactions of its own, as opposed to a contract.
func (f Facts) IsKey() bool {
	if f.TxHash != nil && f.Subject.Kind == verdict.Transaction {
		return true // it is signed
	}
	party, _ := f.Policy.Wallets.Find(f.Network.ID, *f.Wallet())
	return f.isEOA(*f.Wallet()) && !party.Safe // which has no code until it is deployed
}

// BindingNonce returns the nonce that lets the request take effect only once, or nil if it has none.
// A contract wallet has no transactions, so a nonce in one of its requests binds nothing.
func (f Facts) BindingNonce() *chain.Nonce {
	validity := f.Meaning.Validity
	switch {
	case f.Subject.Kind == verdict.Transaction && !f.IsKey():
		return nil
	case f.Subject.Kind != verdict.TypedData:
		return f.Nonce()
	case validity != nil && validity.Nonce != nil:
		return validity.Nonce
	default:
		return &chain.Nonce{Kind: chain.MessageHash, Account: *f.Wallet(), Value: f.Digest}
	}
}
