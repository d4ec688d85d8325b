package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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

func (s Sightings) carried(chainID uint64, tx chain.Transaction) []verdict.Subject {
	current, network := s.Service.Policy(), s.Chains[chainID].Network
	wallets := current.Wallets
	// Apart, so that an address that an agent added cannot speak for one of the operator's.
	subjects := slices.Concat(
		request.Carried(tx, network, func(address common.Address) bool { return wallets.Has(chainID, address) }),
		request.Carried(tx, network, func(address common.Address) bool { return current.OnlyWatches(chainID, address) }))
	return slices.DeleteFunc(subjects, func(subject verdict.Subject) bool {
		isSafe := func(party policy.Party) bool {
			return party.Safe && party.Address == *request.Wallet(subject) && party.On(chainID)
		}
		return subject.Kind == verdict.SafeExecution && !slices.ContainsFunc(wallets, isSafe)
	})
}

// holdsUp reports whether a pending transaction would go through now. One that
// would not, but does later, is seen when it is mined.
func (s Sightings) holdsUp(ctx context.Context, chainID uint64, tx chain.Transaction) (bool, error) {
	args := chain.CallArgs{From: tx.From, To: tx.To, Value: cmp.Or(tx.Value, new(hexutil.Big)), Data: tx.Input, Authorizations: tx.Authorizations}
	call := &chain.Call{Method: "eth_call", Params: []any{args, "latest"}, Result: new(hexutil.Bytes), Executes: true}
	err := s.Chains[chainID].Batch(ctx, call)
	return call.Failed == nil, err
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
	err := s.Chains[subject.ChainID].Try(ctx, &chain.Call{Method: "eth_getTransactionCount", Params: []any{subject.From, at}, Result: &nonce})
	return err == nil && uint64(nonce) > subject.Authorization.Nonce
}

// report returns the verdict that speaks for a subject, or nil if it calls for none. isRead is false if its effects are not known.
func (s Sightings) report(
	ctx context.Context, subject verdict.Subject, tx chain.Transaction, mined *job.Mined,
) (v *verdict.Verdict, isRead bool, err error) {
	if subject.Kind == verdict.Delegation && s.isReplayed(ctx, subject, mined) {
		return nil, true, nil
	}
	j := job.Job{
		Source: verdict.FromMempool, Request: verdict.Request{Subject: subject, TxHash: &tx.Hash},
		Sent: &job.Sent{Hash: tx.Hash, From: tx.From, Nonce: uint64(*cmp.Or(tx.Nonce, new(hexutil.Uint64))), Mined: mined},
	}
	if mined != nil {
		j.Source = verdict.FromBlock
	}
	sealed, err := s.Service.report(ctx, j)
	if err == nil {
		v, err = reconcile.Decoded(sealed)
		return v, v == nil || v.Evidence.Engine != "", err
	}
	if isOutOfStorage(err) {
		return nil, true, nil // Only an address that an agent added is refused, and it must not hold up the operator's.
	}
	if !errors.Is(err, pipeline.ErrUnjudgeable) {
		return nil, false, err
	}
	// Whoever can make such a transaction must not be able to stop the watcher at it.
	alert := verdict.NewAlert(fmt.Sprint("unjudged ", subject.ChainID, tx.Hash, request.Wallet(subject)), verdict.AlertWatcherGap, verdict.Critical, subject.ChainID,
		fmt.Sprintf("The transaction %s concerns %s, but %s; look at it in an explorer.", tx.Hash, request.Wallet(subject), err))
	alert.Wallet = request.Wallet(subject)
	return nil, false, s.Service.store.Update(func(tx store.Tx) error {
		book := tx.Ledger(s.Service.clock.Now())
		if mined != nil {
			book.Miss(subject.ChainID, *request.Wallet(subject), uint64(mined.Block.Number))
		}
		return errors.Join(tx.AddAlert(alert), book.Apply())
	})
}

// Pending implements watchers.Sink.
func (s Sightings) Pending(ctx context.Context, chainID uint64, tx chain.Transaction) error {
	for _, subject := range s.carried(chainID, tx) {
		if wallet := *request.Wallet(subject); s.Service.Policy().OnlyWatches(chainID, wallet) && !s.Service.added.admit(chainID, wallet, time.Now()) {
			continue // it is left to the block watcher
		}
		if request.FormOf(subject).IsCheckedByContract {
			if genuine, err := s.holdsUp(ctx, chainID, tx); err != nil {
				return err
			} else if !genuine {
				continue
			}
		}
		if _, _, err := s.report(ctx, subject, tx, nil); err != nil {
			return err
		}
	}
	return nil
}
