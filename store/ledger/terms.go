package ledger

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Terms are what one signature allows, and what will show that it no longer does.
// A request has several if it carries other signatures, such as those of a Safe transaction.
type Terms struct {
	Account common.Address `json:"account"` // the signer
	// Nonce is nil for a transaction that names none. Terms with one nonce are rivals, and count as the largest of them.
	Nonce *chain.Nonce `json:"nonce,omitempty"`
	// Deadline is when the signature runs out, or zero if it can be used for ever. With no Nonce, it is when the verdict expires.
	Deadline time.Time `json:"deadline,omitzero"`
	// Checks are the questions to the chain that show whether the signature has been used.
	Checks []chain.UseCheck `json:"checks,omitempty"`
	// Holds are the most that the signature can cost.
	Holds []Hold `json:"holds,omitempty"`
	// Recognisable is set if the block watcher would recognise any use of the signature, as it does a plain key's transaction.
	// Then a use that the watcher did not report did not happen, unless the key has gained code since.
	Recognisable bool `json:"recognisable,omitzero"`
	// OwnFundsOnly is set if nothing is paid out on the account's behalf, so that a trace would show all the coin that it can cost.
	OwnFundsOnly bool `json:"ownFundsOnly,omitzero"`
	// GivesUnlimited is set if an allowance among the holds may be unlimited, and so be reserved as no more than the balance.
	GivesUnlimited bool `json:"givesUnlimited,omitzero"`
	// Unlogged has the unlogged holds of each signature that no verdict names whole, by the signature's digest.
	// For any other signature, Mine finds them in the stakes of its authorisation.
	Unlogged map[common.Hash][]Hold `json:"unlogged,omitempty"`
}

// TermsOf returns terms that hold until a nonce is used.
func TermsOf(nonce chain.Nonce, holds []Hold) Terms {
	return Terms{
		Account:      nonce.Account,
		Nonce:        &nonce,
		Checks:       nonce.Checks(),
		Holds:        holds,
		Recognisable: nonce.Kind == chain.KeyNonce,
	}
}

// TermsOfSequence returns terms for a key's transactions that have nonces in a row. They hold until the last of those is used.
// A rival can take the place of only one of the transactions, so they share their reservation with nothing but a repeat of them all.
// A repeat must have the same gas limits too, or the costlier transaction for each nonce would add up to more than either sequence.
func TermsOfSequence(account common.Address, digest common.Hash, calls []verdict.CallOptions) Terms {
	start := verdict.AmountOf(*calls[0].Nonce)
	end := start.Plus(verdict.AmountOf(uint64(len(calls))))
	words := [][]byte{digest[:], chain.NumberWord(start.Big())}
	for _, call := range calls {
		var gas verdict.Amount
		if call.Gas != nil {
			gas = verdict.AmountOf(*call.Gas)
		}
		words = append(words, chain.NumberWord(gas.Big()))
	}
	name := crypto.Keccak256Hash(words...)
	return Terms{
		Account: account,
		Nonce:   &chain.Nonce{Kind: chain.MessageHash, Account: account, Value: name},
		Checks:  []chain.UseCheck{{To: account, Start: start, End: &end}},
	}
}

// isSequence reports whether the terms are those of [TermsOfSequence]. No other hash is checked by asking for an account's nonce.
func (t *Terms) isSequence() bool {
	return t.Nonce != nil && t.Nonce.Kind == chain.MessageHash && len(t.Checks) == 1 && len(t.Checks[0].Data) == 0
}

// TieToDigest ties the holds to a signature's digest. If that signature uses the nonce, their unlogged part is taken to have left.
func (t *Terms) TieToDigest(digest common.Hash) {
	holds := asSpent(unloggedPart(t.Holds))
	if len(holds) > 0 {
		t.Unlogged = map[common.Hash][]Hold{digest: holds}
	}
}

// reservationKey returns where the terms of a verdict are reserved.
func (t *Terms) reservationKey(chainID uint64, verdictID string) Key {
	if t.Nonce == nil {
		return unboundReservationKey(chainID, verdictID)
	}
	return nonceReservationKey(chainID, *t.Nonce)
}
