package sign

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	own   = common.Address{1}
	other = common.Address{2}
)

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
	s := Start(Options{
		Store: db, Identity: identity, Policy: new(policy.Current), Chains: chain.NewClients(withoutEndpoints(chain.Known())),
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	s.Policy.Store(&policy.Policy{Wallets: policy.Parties{{Address: own}}})
	t.Cleanup(func() {
		s.Stop()
		must(t, db.Close())
	})
	return s
}

func jobOf(source verdict.Source, from common.Address) *job.Job {
	subject := verdict.Subject{Kind: verdict.Transaction, ChainID: 1, From: &from, Tx: new(verdict.Tx)}
	return &job.Job{ID: fmt.Sprint(source, from), Source: source, Request: verdict.Request{Subject: subject}}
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
			facts := job.Facts{Job: jobOf(verdict.FromSafe, own), Policy: s.Policy.Load()}
			j := judgement{view: view, in: rules.Input{Facts: facts}}
			v, err := j.verdictOnHash(seen.Digest)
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
		j := jobOf(verdict.Intent, from)
		j.Dependencies = []job.Dependency{{Contract: other}}
		_, err := s.Sign(j)
		must(t, err)
	}
	for n := range byte(70) {
		rely(common.Address{0x57, n})
	}
	rely(own)
	list, err := s.Store.Reliances(1)
	must(t, err)
	if len(list[0].Users) != 64+1 || list[0].Users[64].Wallet != own {
		t.Errorf("it has %d users", len(list[0].Users))
	}
}

func TestFactsFoundUnderAnotherPolicyAreRefused(t *testing.T) {
	j := jobOf(verdict.Intent, own)
	j.PolicyHash = "old"
	if sealed, err := start(t).Sign(j); !errors.Is(err, pipeline.ErrReloaded) {
		t.Errorf("got %s, %v", sealed, err)
	}
}

// payingJob is a pending payment of the operator's, which is booked whatever its verdict.
func payingJob(nonce uint64) *job.Job {
	j := jobOf(verdict.FromMempool, own)
	j.ID = fmt.Sprint("payment ", nonce)
	j.Subject.Nonce = &nonce
	j.TxHash = &common.Hash{byte(nonce)}
	j.Sent = &job.Sent{Hash: *j.TxHash, From: own, Nonce: nonce}
	j.Meaning.Transfers = []verdict.Transfer{{From: own, To: other, Amount: verdict.AmountOf(10)}}
	return j
}

func TestAJobThatFailsLeavesNoTraceAndSparesItsGroup(t *testing.T) {
	for name, spoil := range map[string]func(*job.Job){
		"it is refused": func(j *job.Job) { j.PolicyHash = "old" },
		"a rule crashes": func(j *job.Job) {
			j.Meaning.Typed = new(job.TypedMessage)
			j.Done = job.Stages
		},
		"it cannot be written": func(j *job.Job) { j.ID = strings.Repeat("long", 10_000) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			group := []*entry{{job: payingJob(0)}, {job: payingJob(1)}, {job: payingJob(2)}}
			spoil(group[1].job)
			s.commit(group)
			if group[0].err != nil || group[1].err == nil || group[2].err != nil {
				t.Errorf("the errors are %v, %v and %v", group[0].err, group[1].err, group[2].err)
			}
			budgets, err := s.Store.Budgets(own, s.Clock.Now())
			must(t, err)
			if len(budgets) != 1 || budgets[0].Counted().Cmp(verdict.AmountOf(20)) != 0 {
				t.Errorf("the budgets are %+v", budgets)
			}
			audit, err := s.Store.Audit(t.Context(), s.Identity.DID())
			must(t, err)
			if !audit.Valid || audit.Verdicts != 2 {
				t.Errorf("the audit is %+v", audit)
			}
		})
	}
}

// withoutEndpoints keeps a test from reaching the public ones.
func withoutEndpoints(networks chain.Networks) chain.Networks {
	for _, network := range networks {
		network.Endpoints = nil
	}
	return networks
}
