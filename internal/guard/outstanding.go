package guard

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxNoncesAhead bounds the search for the nonce that an execution was signed for.
const maxNoncesAhead = 100

// noteOutstanding is given a transaction that waits or has reverted. If that has an execution which an owner of a guarded
// Safe has signed, it may still go through, so the Safe's verdicts that name no nonce must stay reserved until then.
func (s Sightings) noteOutstanding(ctx context.Context, chainID uint64, tx chain.Transaction) error {
	safeTx, signatures := request.ExecutionIn(tx)
	if safeTx == nil || tx.Nonce == nil || !s.Service.Policy().HasWallet(chainID, safeTx.Safe) {
		return nil
	}
	// Anyone can send such a call, so it costs a question to the node only while there is something to keep.
	hasUnbound, err := s.hasUnbound(chainID, safeTx.Safe)
	if err != nil || !hasUnbound {
		return err
	}
	head, err := s.Chains[chainID].Head(ctx)
	if err != nil {
		return err
	}
	state := s.Chains[chainID].At(head)
	setup, err := safe.ReadSetup(ctx, state, safeTx.Safe)
	if errors.Is(err, safe.ErrNoSafe) {
		return nil
	}
	if err != nil {
		return err
	}
	nonce, signed := signedNonce(chainID, *safeTx, signatures, setup)
	return s.Service.store.UpdateLedger(s.Service.clock.Now(), func(book *ledger.Ledger) error {
		if nonce != nil {
			book.NoteOutstanding(chainID, safeTx.Safe, *nonce, signed)
		}
		// An owner's own approval is good for any nonce of the Safe's, but only in this transaction.
		if slices.Contains(setup.Owners, tx.From) {
			book.NoteOutstanding(chainID, safeTx.Safe, chain.NonceOfKey(tx.From, uint64(*tx.Nonce)), tx.Hash)
		}
		return nil
	})
}

func (s Sightings) hasUnbound(chainID uint64, account common.Address) (hasUnbound bool, err error) {
	err = s.Service.store.View(func(view store.View) error {
		book := view.Ledger(s.Service.clock.Now())
		hasUnbound = len(slices.Collect(book.Unbound(chainID, account))) > 0
		return book.Err()
	})
	return hasUnbound, err
}

// signedNonce returns the unused nonce for which an owner's key has signed a Safe transaction, or nil, and the hash that it signed.
func signedNonce(chainID uint64, tx verdict.SafeTx, signatures []byte, setup safe.Setup) (*chain.Nonce, common.Hash) {
	for ahead := range uint64(maxNoncesAhead) {
		tx.Nonce = verdict.NewAmount(setup.Nonce.Big()).Plus(verdict.AmountOf(ahead))
		for _, version := range safe.HashVersions {
			hash := safe.Hash(&tx, chainID, version)
			if slices.Contains(setup.Owners, safe.FirstSigner(signatures, hash)) {
				return new(chain.NonceOfSafe(tx.Safe, tx.Nonce)), hash
			}
		}
	}
	return nil, common.Hash{}
}
