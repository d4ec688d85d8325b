package sign

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

var own, other = common.Address{1}, common.Address{2}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *Signer {
	identity := proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	db, err := store.Open(filepath.Join(t.TempDir(), "db"), identity.DID())
	must(t, err)
	s := Start(Options{Store: db, Identity: identity, Policy: new(policy.Current), Chains: chain.NewClients(chain.Known()), Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	s.Policy.Store(&policy.Policy{Wallets: policy.Parties{{Address: own}}})
	t.Cleanup(func() {
		s.Stop()
		must(t, db.Close())
	})
	return s
}

func jobOf(source verdict.Source, from common.Address) *pipeline.Job {
	subject := verdict.Subject{Kind: verdict.Transaction, ChainID: 1, From: &from, Tx: new(verdict.Tx)}
	return &pipeline.Job{ID: fmt.Sprint(source, from), Source: source, Request: verdict.Request{Subject: subject}}
}

func TestACrashAfterTheRulesEndsOnlyItsJob(t *testing.T) {
	s := start(t)
	identity := s.Identity
	s.Identity = nil // so sealing panics
	if _, err := s.Sign(jobOf(verdict.Intent, own)); !errors.Is(err, pipeline.ErrUnjudgeable) {
		t.Errorf("got %v", err)
	}
	s.Identity = identity
	_, err := s.Sign(jobOf(verdict.Intent, own))
	must(t, err)
	if audit, err := s.Store.Audit(t.Context(), identity.DID()); err != nil || !audit.Valid || audit.Verdicts != 1 {
		t.Errorf("got %+v, %v", audit, err)
	}
}

// The other address is in neither list, as after an unwatch.
func TestOnlyTheOperatorsSightingsSpeakForAHash(t *testing.T) {
	s := start(t)
	for from, speaks := range map[common.Address]bool{own: true, other: false} {
		sealed, err := s.Sign(jobOf(verdict.FromMempool, from))
		must(t, err)
		seen, err := reconcile.Decoded(sealed)
		must(t, err)
		must(t, s.Store.View(func(view store.View) error {
			j := judgement{view: view, facts: rules.Facts{Job: jobOf(verdict.FromSafe, own), Policy: s.Policy.Load()}}
			v, err := j.checked(seen.Digest)
			if (v != nil) != speaks {
				t.Errorf("the verdict on %s speaks for its hash: %t", from, v != nil)
			}
			return err
		}))
	}
}

func TestStrangersCannotGrowAReliance(t *testing.T) {
	s := start(t)
	rely := func(from common.Address) {
		job := jobOf(verdict.Intent, from)
		job.Dependencies = []pipeline.Dependency{{Contract: other}}
		_, err := s.Sign(job)
		must(t, err)
	}
	for n := range byte(70) {
		rely(common.Address{0x57, n})
	}
	rely(own)
	list, err := s.Store.Reliances(1)
	if must(t, err); len(list[0].Users) != 64+1 || list[0].Users[64].Wallet != own {
		t.Errorf("it has %d users", len(list[0].Users))
	}
}

func TestFactsFoundUnderAnotherPolicyAreRefused(t *testing.T) {
	job := jobOf(verdict.Intent, own)
	job.PolicyHash = "old"
	if sealed, err := start(t).Sign(job); !errors.Is(err, pipeline.ErrReloaded) {
		t.Errorf("got %s, %v", sealed, err)
	}
}
