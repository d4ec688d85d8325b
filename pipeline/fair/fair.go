// Package fair shares a fixed number of places among callers, and each caller's part among its wallets.
//
// A free place goes to the caller that holds the fewest, and among equals to the one that has waited longest since its
// last. The same rule then picks one of that caller's wallets. One wallet's requests are served in the order they came.
package fair

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

// Share says on whose account a job runs.
type Share struct {
	Caller string // the name of a token, or of a watcher
	// Wallet is zero for every address that is not guarded, so that a caller gains nothing by making senders up.
	Wallet common.Address
}

// Limits are how many places may be held at once.
type Limits struct{ Total, PerCaller, PerWallet int }

// Queue hands out places. It is safe for concurrent use.
type Queue struct {
	limits Limits

	mu   sync.Mutex
	held int
	// tick counts arrivals and grants, and so puts them in order.
	tick    uint64
	callers map[string]*account
	wallets map[Share]*account
	waiting []*ticket
}

// account exists only while its caller or wallet holds a place or waits for one.
type account struct {
	// tickets counts both those that hold a place and those that wait.
	tickets  int
	held     int
	servedAt uint64 // the tick of the last grant, or of the arrival
}

// ticket is one request for a place.
type ticket struct {
	share          Share
	caller, wallet *account
	granted        chan struct{}
}

// NewQueue returns a queue whose places are all free.
func NewQueue(limits Limits) *Queue {
	return &Queue{limits: limits, callers: map[string]*account{}, wallets: map[Share]*account{}}
}

// Acquire waits for a place, and fails only if ctx ends first. release may be called more than once.
func (q *Queue) Acquire(ctx context.Context, share Share) (release func(), err error) {
	t := q.join(share)
	select {
	case <-t.granted:
		return sync.OnceFunc(func() { q.leave(t) }), nil
	case <-ctx.Done():
		q.leave(t)
		return nil, ctx.Err()
	}
}

func (q *Queue) join(share Share) *ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tick++
	t := &ticket{share: share, granted: make(chan struct{})}
	t.caller = openAccount(q.callers, share.Caller, q.tick)
	t.wallet = openAccount(q.wallets, share, q.tick)
	q.waiting = append(q.waiting, t)
	q.grant()
	return t
}

// leave gives up a ticket, whether it still waits or holds a place.
func (q *Queue) leave(t *ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting, t)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else {
		q.held--
		t.caller.held--
		t.wallet.held--
	}
	closeAccount(q.callers, t.share.Caller)
	closeAccount(q.wallets, t.share)
	q.grant()
}

// grant gives out one place at most, which is enough because each join or leave makes at most one grant possible.
func (q *Queue) grant() {
	if q.held >= q.limits.Total {
		return
	}
	next := -1
	for i, t := range q.waiting {
		if t.caller.held >= q.limits.PerCaller || t.wallet.held >= q.limits.PerWallet {
			continue
		}
		if next < 0 || t.goesBefore(q.waiting[next]) {
			next = i
		}
	}
	if next < 0 {
		return
	}
	t := q.waiting[next]
	q.waiting = slices.Delete(q.waiting, next, next+1)
	q.held++
	q.tick++
	for _, a := range []*account{t.caller, t.wallet} {
		a.held++
		a.servedAt = q.tick
	}
	close(t.granted)
}

func (t *ticket) goesBefore(other *ticket) bool {
	return cmp.Or(t.caller.compare(other.caller), t.wallet.compare(other.wallet)) < 0
}

func (a *account) compare(other *account) int {
	return cmp.Or(cmp.Compare(a.held, other.held), cmp.Compare(a.servedAt, other.servedAt))
}

// openAccount puts a new account at the end of the round, so that leaving and coming back gains nothing.
func openAccount[K comparable](accounts map[K]*account, key K, now uint64) *account {
	if accounts[key] == nil {
		accounts[key] = &account{servedAt: now}
	}
	accounts[key].tickets++
	return accounts[key]
}

func closeAccount[K comparable](accounts map[K]*account, key K) {
	accounts[key].tickets--
	if accounts[key].tickets == 0 {
		delete(accounts, key)
	}
}
