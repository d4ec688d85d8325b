package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Sightings is the Sink of the chains' watchers: it makes jobs of what they see.
type Sightings struct {
	Service *Service
	Chains  chain.Clients
}

// carried returns what watched addresses have signed in a transaction.
func (s Sightings) carried(chainID uint64, tx chain.Transaction) []verdict.Subject {
	current := s.Service.Policy()
	network := s.Chains[chainID].Network
	isOperators := func(address common.Address) bool { return current.HasWallet(chainID, address) }
	isAdded := func(address common.Address) bool { return current.OnlyWatches(chainID, address) }
	// The two kinds are looked for separately, so that an address that an agent added cannot speak for one of the operator's.
	subjects := slices.Concat(request.SubjectsIn(tx, network, isOperators), request.SubjectsIn(tx, network, isAdded))
	return slices.DeleteFunc(subjects, func(subject verdict.Subject) bool {
		isItsSafe := func(party policy.Party) bool {
			return party.Safe && party.Address == *request.Wallet(subject) && party.On(chainID)
		}
		return subject.Kind == verdict.SafeExecution && !slices.ContainsFunc(current.Wallets, isItsSafe)
	})
}

// isReplayed reports whether an authorisation's nonce is known to be used up. Anyone can send an old one again, to no effect.
func (s Sightings) isReplayed(ctx context.Context, subject verdict.Subject, mined *job.Mined) bool {
	var (
		at    any = "latest"
		nonce hexutil.Uint64
	)
	if mined != nil {
		at = chain.BlockParam{Hash: mined.Block.ParentHash}
	}
	call := &chain.Call{Method: "eth_getTransactionCount", Params: []any{subject.From, at}, Result: &nonce}
	err := s.Chains[subject.ChainID].Try(ctx, call)
	return err == nil && uint64(nonce) > subject.Authorization.Nonce
}

// judgeSent returns the verdict that speaks for a subject, or nil if it calls for none. isRead is false if its effects are not known.
func (s Sightings) judgeSent(
	ctx context.Context, subject verdict.Subject, tx chain.Transaction, mined *job.Mined,
) (v *verdict.Verdict, isRead bool, err error) {
	if subject.Kind == verdict.Delegation && s.isReplayed(ctx, subject, mined) {
		return nil, true, nil
	}
	sent := &job.Sent{Hash: tx.Hash, From: tx.From, Mined: mined}
	if tx.Nonce != nil {
		sent.Nonce = uint64(*tx.Nonce)
	}
	j := job.Job{Source: verdict.FromMempool, Request: verdict.Request{Subject: subject, TxHash: &tx.Hash}, Sent: sent}
	if mined != nil {
		j.Source = verdict.FromBlock
	}
	sealed, err := s.Service.judgeWithRetries(ctx, j)
	switch {
	case err == nil:
		v, err = reconcile.Decoded(sealed)
		isRead = v == nil || v.Evidence.Engine != ""
		return v, isRead, err
	case isOutOfStorage(err):
		// Only an address that an agent added is refused, and it must not hold up the operator's.
		return nil, true, nil
	case errors.Is(err, pipeline.ErrUnjudgeable):
		// Whoever can make such a transaction must not be able to stop the watcher at it.
		return nil, false, s.reportUnjudgeable(subject, tx.Hash, mined, err)
	default:
		return nil, false, err
	}
}

// reportUnjudgeable raises an alert and, for a mined transaction, notes the gap in the ledger in the same commit.
func (s Sightings) reportUnjudgeable(subject verdict.Subject, txHash common.Hash, mined *job.Mined, cause error) error {
	wallet := request.Wallet(subject)
	event := fmt.Sprint("unjudged ", subject.ChainID, txHash, wallet)
	message := fmt.Sprintf("The transaction %s concerns %s, but %s; look at it in an explorer.", txHash, wallet, cause)
	alert := verdict.NewAlert(event, verdict.AlertWatcherGap, verdict.Critical, subject.ChainID, message)
	alert.Wallet = wallet
	return s.Service.store.Update(func(tx store.Tx) error {
		book := tx.Ledger(s.Service.clock.Now())
		if mined != nil {
			book.NoteGap(subject.ChainID, *wallet, uint64(mined.Block.Number))
		}
		return errors.Join(tx.AddAlert(alert), book.Apply())
	})
}
