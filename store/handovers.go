package store

import (
	"errors"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// ErrHandedOver reports a transaction that a wallet has been given before.
var ErrHandedOver = errors.New("a wallet has been given this transaction already")

// HandOver notes that the console has given a verdict's transaction to a wallet. It changes no budget:
// the ledger goes only by what the watchers and the lookout find.
type HandOver struct {
	// Progress has a hash once the wallet has reported one, and from then on what the node says of it.
	verdict.Progress
	ChainID uint64    `json:"chainId"`
	At      time.Time `json:"at"`
	// IsOnlyForWallet is set if the verdict was asked for in order to be handed over, so that nobody else can have signed under it.
	IsOnlyForWallet bool `json:"onlyForWallet,omitzero"`
	// Nonce is nil until the node has shown the transaction.
	Nonce *uint64 `json:"nonce,omitempty"`
	// UnusedAt is a block at which that nonce was still unused.
	UnusedAt uint64 `json:"unusedAt"`
}

const handOverPrefix = "hand-over "

// followedKey has the ids of the verdicts whose hand-overs are still to be looked at.
const followedKey = "hand-overs"

// HandOver returns nil if a verdict's transaction is with no wallet.
func (v View) HandOver(verdictID string) (handOver *HandOver, err error) {
	err = v.cursor(handOverPrefix+verdictID, &handOver)
	return handOver, err
}

// addTo adds the hand-over to the transactions that were seen for its verdict, unless a watcher has seen that one too.
func (h *HandOver) addTo(sendings []Sent) []Sent {
	if h == nil || h.TxHash == nil || slices.ContainsFunc(sendings, func(sent Sent) bool { return *sent.TxHash == *h.TxHash }) {
		return sendings
	}
	sent := Sent{Progress: h.Progress}
	if h.Nonce != nil {
		sent.Nonce = *h.Nonce
	}
	return append(sendings, sent)
}

// PutHandOver stores a hand-over, and says whether it is to be looked at again.
func (tx Tx) PutHandOver(h HandOver, isFollowed bool) error {
	var followed []string
	if err := tx.cursor(followedKey, &followed); err != nil {
		return err
	}
	followed = slices.DeleteFunc(followed, func(id string) bool { return id == h.VerdictID })
	if isFollowed {
		followed = append(followed, h.VerdictID)
	}
	tx.touch(h.VerdictID)
	return errors.Join(tx.SetCursor(handOverPrefix+h.VerdictID, h), tx.SetCursor(followedKey, followed))
}

// DeleteHandOver is for one that the wallet has declined, and that is therefore not followed.
func (tx Tx) DeleteHandOver(verdictID string) error {
	return tx.bolt.Bucket(cursorsBucket).Delete([]byte(handOverPrefix + verdictID))
}

// FollowedHandOvers returns those that are still to be looked at.
func (s *Store) FollowedHandOvers() (followed []HandOver, err error) {
	err = s.View(func(view View) error {
		var ids []string
		err := view.cursor(followedKey, &ids)
		followed = make([]HandOver, len(ids))
		for i, id := range ids {
			err = errors.Join(err, view.cursor(handOverPrefix+id, &followed[i]))
		}
		return err
	})
	return followed, err
}
