// Package sign is the last stage. It alone judges a job, links the verdict to the one before, signs it and commits it.
//
// Each job takes two steps, in one transaction of the store. Judging only reads, and gathers what follows
// in change sets. Applying writes them. So a job that is refused, or whose rule crashes, leaves no trace.
//
// To read it, start at judgeAnew in judge.go. It matches the job to earlier verdicts, books it in a change set
// as if it were safe (booking.go), and shows the rules the budgets that result. The booking is kept only if the
// request can then take effect. apply.go writes what is kept, and writer.go groups jobs into commits.
// retry.go answers a request that has been stopped for review before, and queue.go keeps the queue of reviews in step.
package sign

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const refreshTime = 4 * time.Second

// Options are what a Signer needs.
type Options struct {
	Store    *store.Store
	Identity *proof.Identity
	Policy   *policy.Current
	Clock    *clock.Clock
	Chains   chain.Clients
	Lookout  Lookout // nil to judge by the ledger as it is
	Version  string
	Log      *slog.Logger
	// Observe, if it is set, is told of each new verdict once it is on disk.
	Observe func(*verdict.Verdict)
}

// Lookout asks the chain what the ledger may not know yet. If it cannot, more stays reserved than need be, so it reports no error.
type Lookout interface {
	// WatchedUpTo returns the last block whose outflows the block watcher has booked, and whether one follows the account at all.
	WatchedUpTo(chainID uint64, account common.Address) (block uint64, isWatched bool)
	// CheckWitnesses brings back the reservations that a look has ended at a block which has left its chain.
	// It asks the node only if there are such blocks that neither a block watcher nor the head itself vouches for.
	CheckWitnesses(ctx context.Context, chainID uint64, head *chain.Header)
	// Orphaned returns those of some verdicts whose block is not known to be on the chain. The head may be nil.
	Orphaned(ctx context.Context, chainID uint64, head *chain.Header, verdictIDs []string) []string
	// Refresh shows the ledger what a block says about the reservations of some accounts.
	Refresh(ctx context.Context, chainID uint64, block *chain.Header, accounts []common.Address)
}

// Signer is the sign stage.
type Signer struct {
	Options
	entries chan *entry
	stopped chan struct{}
	// awaiting counts the jobs that wait for an earlier payment to be settled, or for the block watcher.
	awaiting atomic.Int32
}

// entry is a job on its way into the store.
type entry struct {
	job *job.Job
	// isRepeat is set once the job turns out to have a verdict already.
	isRepeat bool
	// refreshed is set once the lookout has been asked, or if there is none.
	refreshed   bool
	waiting     *verdict.Subject   // under the nonce that the request names
	activity    reconcile.Activity // of the wallet, for a repeat, or a job at the gate that may use a verdict with no nonce
	paymentUses chain.UseAnswers   // about the earlier payments for the same purchase
	// spenders take funds under allowances that are reserved, and allowances has what the chain lets them take.
	spenders   []spender
	allowances map[spender]rights

	verdict *verdict.Verdict // nil unless it is new
	sealed  json.RawMessage
	err     error
	done    chan struct{}
	// contestedLoans are those of the first judgement, which stand unless the block watcher can clear them.
	contestedLoans []job.Loan
}

// Start starts a Signer's writer.
func Start(options Options) *Signer {
	s := &Signer{Options: options, entries: make(chan *entry, maxGroup), stopped: make(chan struct{})}
	go s.write()
	return s
}

// Stop ends the writer. No call of Sign may be under way, or follow.
func (s *Signer) Stop() {
	close(s.entries)
	<-s.stopped
}

// Sign returns a job's verdict once it is on disk. For a job that already has a
// verdict it returns that one, as long as what it says still holds.
func (s *Signer) Sign(j *job.Job) (json.RawMessage, error) {
	s.checkWitnesses(j)
	e := &entry{job: j, refreshed: s.Lookout == nil, paymentUses: s.askAboutEarlierPayments(j), activity: s.askAboutActivityAtGate(j)}
	s.submit(e)
	// The writer has written nothing and asks for news of the chain. It does so at most once for a job.
	if errors.Is(e.err, errLedgerBehind) {
		s.awaitEarlierDraws(e)
		s.refresh(e)
		s.submit(e)
	}
	if e.err != nil {
		return nil, e.err
	}
	if v := e.verdict; v != nil {
		s.Log.Info("verdict", "id", v.ID, "decision", v.Decision, "chain", v.ChainID, "summary", v.Summary)
		if s.Observe != nil {
			s.Observe(v)
		}
	}
	return e.sealed, nil
}

func (s *Signer) submit(e *entry) {
	e.done = make(chan struct{})
	s.entries <- e
	<-e.done
}

// checkWitnesses keeps a request from passing on room that only a lost block had made.
func (s *Signer) checkWitnesses(j *job.Job) {
	if s.Lookout == nil || j.Block == nil || !j.Source.CanAuthorise() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), refreshTime)
	defer cancel()
	s.Lookout.CheckWitnesses(ctx, j.Subject.ChainID, j.Block)
}

// refresh runs outside the writer, which must never wait for a node.
func (s *Signer) refresh(e *entry) {
	ctx, cancel := context.WithTimeout(context.Background(), refreshTime)
	defer cancel()
	j := e.job
	subject := j.Subject
	wallet := *j.Wallet()
	s.Lookout.Refresh(ctx, subject.ChainID, j.Block, append([]common.Address{wallet}, j.Meaning.Actors...))
	s.askAboutAllowances(ctx, e)
	switch {
	case e.isRepeat:
		e.activity = s.askAboutActivityOfRepeat(j)
	case subject.Kind == verdict.Transaction && subject.Nonce != nil && j.Sent == nil:
		// With no answer, a fee bump counts beside the verdict that it raises.
		pool, _ := s.Chains[subject.ChainID].Pool(ctx, wallet, nil)
		tx, isWaiting := pool.Pending[*subject.Nonce]
		if isWaiting {
			e.waiting = new(request.SubjectOf(tx, subject.ChainID))
		}
	}
	e.refreshed = true
}
