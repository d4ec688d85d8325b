package safe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// staleAfter is when a proposal is judged again though no block was made: its last verdict may have met a failing node.
const staleAfter = time.Minute

// task is the jobs that one proposal needs: those for the hashes that it approves, and last its own.
type task []placement

// isWaiting is false for a message with all its signatures, whose use would only make its verdict worse.
func (t task) isWaiting() bool { return !t[len(t)-1].complete }

// key changes when the task, the Safe or the version of the rules does.
func (t task) key(current safeState, rulesVersion string) common.Hash {
	text := []byte(rulesVersion)
	if t.isWaiting() {
		text = fmt.Append(text, current.version, current.nonce, current.signers)
	}
	for _, placed := range t {
		for _, p := range slices.Concat(placed.ahead, []proposal{placed.proposal}, placed.rivals) {
			text = append(text, p.id[:]...)
		}
		text = append(text, placed.id[:]...)
	}
	return crypto.Keccak256Hash(text)
}

// judgement is when, and at which block, a task was last judged.
type judgement struct {
	block common.Hash
	at    time.Time
	// verdictIDs name the verdicts that answered it.
	verdictIDs []string
}

// judge proposes all that is new or has changed. If there is none, it proposes
// the one that has waited longest since the chain moved on, so that a long queue
// costs the node no more than a short one. A failure does not hold up the rest.
func (w *watch) judge(ctx context.Context, current safeState) error {
	tasks, err := w.tasks(ctx, current)
	rulesVersion := w.Policy.Load().Hash
	block := current.state.Head.Hash
	if w.supervisor.Changes != nil {
		rulesVersion += fmt.Sprint(w.supervisor.Changes())
	}
	judged := map[common.Hash]judgement{}
	hasJudged := false
	var (
		stalest    task
		stalestKey common.Hash
	)
	attempt := func(t task, key common.Hash) {
		verdictIDs, failure := w.propose(ctx, t)
		if failure != nil {
			// A task with no judgement counts as new, so the next round tries it again.
			delete(judged, key)
			err = cmp.Or(err, failure)
			return
		}
		judged[key] = judgement{block: block, at: time.Now(), verdictIDs: verdictIDs}
		hasJudged = true
	}
	for _, t := range tasks {
		key := t.key(current, rulesVersion)
		last, known := w.judged[key]
		if !known {
			attempt(t, key)
			continue
		}
		judged[key] = last
		stale := t.isWaiting() && (last.block != block || time.Since(last.at) > staleAfter)
		if stale && (stalest == nil || last.at.Before(judged[stalestKey].at)) {
			stalest = t
			stalestKey = key
		}
	}
	if !hasJudged && stalest != nil {
		attempt(stalest, stalestKey)
	}
	w.judged = judged
	if err != nil {
		return err
	}
	return w.lapseWithdrawn()
}

func (w *watch) propose(ctx context.Context, t task) (verdictIDs []string, err error) {
	for _, placed := range t {
		if err := w.verdicts.Wait(ctx); err != nil {
			return nil, err
		}
		sealed, failure := w.supervisor.Propose(ctx, placed.Request, placed.queue())
		if failure != nil {
			err = fmt.Errorf("the proposal %s could not be judged: %w", placed.stated, failure)
		}
		verdictIDs = append(verdictIDs, idOf(sealed))
	}
	return verdictIDs, err
}

// tasks lists the transactions that can still be executed, by nonce, and then the messages.
func (w *watch) tasks(ctx context.Context, current safeState) (tasks []task, err error) {
	queue := w.transactions()
	for _, p := range queue {
		if p.tx().Nonce.Cmp(current.nonce) >= 0 {
			walk := approvalWalk{watch: w, state: current.state}
			// An unsigned proposal's approvals are not looked up, or a stranger could spend our quota.
			if !p.unsigned {
				walk.follow(ctx, p.tx(), 1)
			}
			walk.jobs = append(walk.jobs, placeInQueue(p, queue, current.nonce))
			tasks = append(tasks, walk.jobs)
			err = cmp.Or(err, walk.err)
		}
	}
	for _, p := range w.messages {
		walk := approvalWalk{watch: w, state: current.state}
		if p.tx() == nil {
			walk.jobs = task{{proposal: p}}
		} else {
			// The message signs another Safe's transaction, as one of that Safe's owners.
			walk.add(ctx, p, 1)
		}
		err = cmp.Or(err, walk.err)
		if len(walk.jobs) > 0 {
			tasks = append(tasks, walk.jobs)
		}
	}
	return tasks, err
}
