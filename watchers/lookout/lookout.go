// Package lookout asks the chain about the ledger's reservations, so that each ends when its signature can no longer be used.
//
// It only reports what a block says. What follows from that is for the ledger to decide.
package lookout

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	// maxPerLook bounds the reservations in one look. Any more are left to the next.
	maxPerLook   = 500
	roundTimeout = 15 * time.Second
	// checkInterval is the time between searches of the ledger for reservations that are due.
	checkInterval = time.Second
)

// Lookout is safe for concurrent use.
type Lookout struct {
	Store  *store.Store
	Chains chain.Clients
	Policy *policy.Current
	Clock  *clock.Clock
	Health *watchers.Health
	Log    *slog.Logger

	mu sync.Mutex
	// progress is how far each chain's block watcher has got.
	progress map[uint64]watchers.Progress
	// active has the accounts whose reservations are worth a look, as something of theirs was mined.
	active map[uint64][]common.Address
	// retractions counts the times that each chain's block watcher has taken its progress back, as it does before it undoes blocks.
	retractions map[uint64]int
}

// Passed takes in how far a chain's block watcher has got.
func (l *Lookout) Passed(chainID uint64, progress watchers.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.progress == nil {
		l.progress = map[uint64]watchers.Progress{}
		l.active = map[uint64][]common.Address{}
		l.retractions = map[uint64]int{}
	}
	if progress.Hash == (common.Hash{}) {
		l.retractions[chainID]++
	}
	l.progress[chainID] = progress
	l.active[chainID] = distinct(slices.Concat(l.active[chainID], progress.Active))
}

func (l *Lookout) progressOn(chainID uint64) watchers.Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.progress[chainID]
}

func (l *Lookout) retractionsOn(chainID uint64) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.retractions[chainID]
}

func (l *Lookout) takeActive(chainID uint64) []common.Address {
	l.mu.Lock()
	defer l.mu.Unlock()
	active := l.active[chainID]
	delete(l.active, chainID)
	return active
}

func distinct(accounts []common.Address) []common.Address {
	return slices.Compact(slices.SortedFunc(slices.Values(accounts), common.Address.Cmp))
}

// Run looks at each reservation when it is due, until ctx ends. It asks nothing of a chain that has none.
func (l *Lookout) Run(ctx context.Context) {
	var running sync.WaitGroup
	for chainID := range maps.Keys(l.Chains) {
		running.Go(func() { l.follow(ctx, chainID) })
	}
	running.Wait()
}

func (l *Lookout) follow(ctx context.Context, chainID uint64) {
	network := l.Chains[chainID].Network
	hasPanicked := false
	pause := checkInterval
	var witnessesCheckedAt time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = checkInterval
		due := 0
		checksWitnesses := time.Since(witnessesCheckedAt) >= witnessInterval
		if checksWitnesses {
			witnessesCheckedAt = time.Now()
		}
		crash := l.Health.Shield(network, watchers.Reservations, func() { due = l.round(ctx, chainID, checksWitnesses) })
		if crash != nil {
			hasPanicked = true
		} else if hasPanicked {
			l.Health.ReportWatching(network, watchers.Reservations, "reservations are looked at when they are due")
		}
		if due >= maxPerLook {
			pause = 0
		}
	}
}

// round returns how many reservations were due.
func (l *Lookout) round(ctx context.Context, chainID uint64, checksWitnesses bool) int {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if checksWitnesses {
		l.checkWitnesses(ctx, chainID, l.witnessesOn(chainID))
	}
	look := l.newLook(chainID)
	// Only the block watcher's own block can show that it has booked what a mined signature took.
	active := l.reservationsOf(chainID, l.takeActive(chainID))
	if len(active) > 0 {
		l.logNodeError(look.behindWatcher(ctx, active))
	}
	due := l.read(func(book *ledger.Ledger) []*ledger.Reservation { return book.Due(chainID, maxPerLook) })
	if len(due) == 0 {
		return 0
	}
	head, err := l.Chains[chainID].Head(ctx)
	if err == nil {
		err = look.upTo(ctx, head, due)
	}
	l.logNodeError(err)
	err = l.Store.UpdateLedger(l.Clock.Now(), func(book *ledger.Ledger) error {
		for _, r := range due {
			book.ScheduleNextLook(r.Key)
		}
		return nil
	})
	if err != nil {
		l.Log.Error("the ledger could not be written", "err", err)
		return 0
	}
	return len(due)
}

// logNodeError logs quietly. A node that fails is the watchers' to raise, and here it only keeps a reservation for longer.
func (l *Lookout) logNodeError(err error) {
	if err != nil {
		l.Log.Debug("the chain could not be asked about reservations", "err", err)
	}
}

// Refresh implements sign.Lookout.
func (l *Lookout) Refresh(ctx context.Context, chainID uint64, block *chain.Header, accounts []common.Address) {
	if reservations := l.reservationsOf(chainID, accounts); len(reservations) > 0 {
		l.logNodeError(l.newLook(chainID).upTo(ctx, block, reservations))
	}
}

// WatchedUpTo implements sign.Lookout.
func (l *Lookout) WatchedUpTo(chainID uint64, account common.Address) (block uint64, isWatched bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	progress, isRunning := l.progress[chainID]
	return progress.Number, isRunning && l.Policy.Load().HasWallet(chainID, account)
}

// reservationsOf returns the accounts' reservations, apart from those about which no block can say anything yet.
func (l *Lookout) reservationsOf(chainID uint64, accounts []common.Address) []*ledger.Reservation {
	if len(accounts) == 0 {
		return nil
	}
	return l.read(func(book *ledger.Ledger) (list []*ledger.Reservation) {
		for _, account := range distinct(accounts) {
			list = append(list, book.Endable(chainID, account, maxPerLook)...)
		}
		return list
	})
}

func (l *Lookout) read(find func(*ledger.Ledger) []*ledger.Reservation) (list []*ledger.Reservation) {
	err := l.Store.View(func(view store.View) error {
		book := view.Ledger(l.Clock.Now())
		list = find(book)
		return book.Err()
	})
	if err != nil {
		l.Log.Error("the ledger could not be read", "err", err)
		return nil
	}
	return list
}
