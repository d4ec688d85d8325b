package safe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// The bounds of what goes with a proposal, since all of it passes through the pipeline.
const (
	maxAhead, maxRivals = 32, 16
	maxQueueData        = 128 << 10
)

// staleAfter is when a proposal is judged again though no block was made: its last verdict may have met a failing node.
const staleAfter = time.Minute

// placement is a proposal with the others that bear on it.
type placement struct {
	proposal
	ahead, rivals []proposal
}

// placed finds a transaction's place in a Safe's queue, which is sorted by nonce.
// A signed one takes no notice of unsigned ones, or a stranger could change its verdict.
func placed(p proposal, queue []proposal, next verdict.Amount) placement {
	queue = slices.DeleteFunc(slices.Clone(queue), func(other proposal) bool {
		return other.unsigned && !p.unsigned || other.tx().Nonce.Cmp(next) < 0 || *other.tx().StatedHash == *p.tx().StatedHash
	})
	j, room := placement{proposal: p}, maxQueueData
	for _, other := range queue {
		if other.tx().Nonce.Cmp(p.tx().Nonce) == 0 && len(j.rivals) < maxRivals && len(other.tx().Data) <= room {
			j.rivals, room = append(j.rivals, other), room-len(other.tx().Data)
		}
	}
	for i, other := range queue[:min(len(queue), maxAhead)] {
		contested := i+1 < len(queue) && queue[i+1].tx().Nonce.Cmp(next) == 0
		if room -= len(other.tx().Data); room < 0 || contested || other.tx().Nonce.Cmp(next) != 0 || next.Cmp(p.tx().Nonce) >= 0 {
			break
		}
		j.ahead, next = append(j.ahead, other), next.Plus(verdict.AmountOf(1))
	}
	return j
}

func (j placement) queue() (q job.Queue) {
	for _, p := range j.ahead {
		q.Ahead = append(q.Ahead, p.Subject)
	}
	for _, p := range j.rivals {
		q.Rivals = append(q.Rivals, p.tx())
	}
	return q
}

// task is the jobs that one proposal needs: those for the hashes that it approves, and last its own.
type task []placement

// waits is false for a message with all its signatures, whose use would only make its verdict worse.
func (t task) waits() bool { return !t[len(t)-1].complete }

// key changes when the task, the Safe or the basis of judging does.
func (t task) key(now standing, basis string) common.Hash {
	text := []byte(basis)
	if t.waits() {
		text = fmt.Append(text, now.version, now.nonce, now.signers)
	}
	for _, j := range t {
		for _, p := range slices.Concat(j.ahead, []proposal{j.proposal}, j.rivals) {
			text = append(text, p.id[:]...)
		}
		text = append(text, j.id[:]...)
	}
	return crypto.Keccak256Hash(text)
}

type judgement struct {
	block common.Hash
	at    time.Time
}

// judge proposes all that is new or has changed. If there is none, it proposes
// the one that has waited longest since the chain moved on, so that a long queue
// costs the node no more than a short one. A failure does not hold up the rest.
func (w *watch) judge(ctx context.Context, now standing) error {
	tasks, err := w.tasks(ctx, now)
	basis, block := w.Policy.Load().Hash, now.state.Head.Hash
	if w.fleet.Changes != nil {
		basis += fmt.Sprint(w.fleet.Changes())
	}
	judged, busy := map[common.Hash]judgement{}, false
	var (
		stalest    task
		stalestKey common.Hash
	)
	attempt := func(t task, key common.Hash) {
		failure := w.propose(ctx, t)
		if delete(judged, key); failure == nil {
			judged[key] = judgement{block, time.Now()}
		}
		busy, err = busy || failure == nil, cmp.Or(err, failure)
	}
	for _, t := range tasks {
		key := t.key(now, basis)
		last, known := w.judged[key]
		if !known {
			attempt(t, key)
			continue
		}
		judged[key] = last
		stale := t.waits() && (last.block != block || time.Since(last.at) > staleAfter)
		if stale && (stalest == nil || last.at.Before(judged[stalestKey].at)) {
			stalest, stalestKey = t, key
		}
	}
	if !busy && stalest != nil {
		attempt(stalest, stalestKey)
	}
	w.judged = judged
	return err
}

func (w *watch) propose(ctx context.Context, t task) (err error) {
	for _, j := range t {
		if err := w.verdicts.Wait(ctx); err != nil {
			return err
		}
		if _, failure := w.fleet.Propose(ctx, j.Request, j.queue()); failure != nil {
			err = fmt.Errorf("the proposal %s could not be judged: %w", j.stated, failure)
		}
	}
	return err
}

// tasks lists the transactions that can still be executed, by nonce, and then the messages.
func (w *watch) tasks(ctx context.Context, now standing) (tasks []task, err error) {
	queue := w.transactions()
	for _, p := range queue {
		if p.tx().Nonce.Cmp(now.nonce) >= 0 {
			n := nesting{watch: w, state: now.state}
			if !p.unsigned { // or a stranger could spend our quota
				n.follow(ctx, p.tx(), 1)
			}
			tasks, err = append(tasks, append(n.jobs, placed(p, queue, now.nonce))), cmp.Or(err, n.err)
		}
	}
	for _, p := range w.messages {
		n := nesting{watch: w, state: now.state}
		if p.tx() == nil {
			n.jobs = task{{proposal: p}}
		} else {
			n.add(ctx, p, 1) // it signs for another Safe, as one of its owners
		}
		if err = cmp.Or(err, n.err); len(n.jobs) > 0 {
			tasks = append(tasks, n.jobs)
		}
	}
	return tasks, err
}
