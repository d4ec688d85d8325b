package simulate

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/pipeline/fair"
)

// Gas is bounded in multiples of the chain's cap on one transaction.
const (
	// capsPerRun leaves room for a batch that is sent as several transactions.
	capsPerRun = 3
	// capsPerRequest lets a transaction at the cap have all of its twelve possible runs, and their queries.
	capsPerRequest = 16
)

const (
	// turnTime is how long a run computes before it lets others have the core.
	turnTime = 2 * time.Millisecond
	// A job is heavy once it has computed for heavyTime, holds heavyBytes, or is about to spend heavyGas in one precompile.
	heavyTime  = 25 * time.Millisecond
	heavyBytes = 1 << 20
	heavyGas   = 1_000_000
)

// The cores and the memory belong to the process, so all of its jobs share these queues.
var (
	// turns leaves one core to the interfaces, the other stages and the store.
	turns = fair.NewQueue(fair.Limits{Total: evmCores, PerCaller: evmCores, PerWallet: evmCores})
	// heavyJobs keeps the number of large traces in memory small. The other heavy jobs wait while theirs are still small.
	heavyJobs = fair.NewQueue(fair.Limits{Total: 6 * heavyPerWallet, PerCaller: 2 * heavyPerWallet, PerWallet: heavyPerWallet})

	evmCores       = max(1, runtime.GOMAXPROCS(0)-1)
	heavyPerWallet = max(1, runtime.GOMAXPROCS(0)/4)
)

// meter counts what all runs and queries of one job use of the local EVM, and makes them take turns with other jobs.
// Time decides only when a job runs. Whether it passes a bound depends on gas and bytes alone. It serves one goroutine.
type meter struct {
	share  fair.Share
	gasCap uint64
	gas    uint64
	// scoutGas is what has been spent on finding out what to fetch.
	scoutGas uint64

	computed   time.Duration
	turn       *turn  // nil while the job does not compute
	leaveHeavy func() // nil until the job is heavy
}

// turn ends by a timer, so that an instruction which cannot be interrupted holds nobody else up.
type turn struct {
	began   time.Time
	release func()
	timer   *time.Timer
	isOver  atomic.Bool
}

func newMeter(f *facts) *meter {
	return &meter{share: f.job.Share, gasCap: max(f.gasCap(), params.MaxTxGas)}
}

// charge adds the gas of a step or a query. runGas is that of the step's run so far.
func (m *meter) charge(gas, runGas uint64) error {
	m.gas += gas
	if runGas/capsPerRun > m.gasCap {
		return fmt.Errorf("its calls together use more than the limit of %d gas", capsPerRun*m.gasCap)
	}
	if m.gas/capsPerRequest > m.gasCap {
		return fmt.Errorf("judging it takes more than the limit of %d gas", capsPerRequest*m.gasCap)
	}
	return nil
}

func (m *meter) hasTurn() bool { return m.turn != nil && !m.turn.isOver.Load() }

// takeTurn returns once the job may compute.
func (m *meter) takeTurn(ctx context.Context) error {
	if m.hasTurn() {
		return nil
	}
	m.endTurn()
	if m.computed > heavyTime {
		if err := m.becomeHeavy(ctx); err != nil {
			return err
		}
	}
	release, err := turns.Acquire(ctx, m.share)
	if err != nil {
		return errOutOfTime
	}
	next := &turn{began: time.Now(), release: release}
	next.timer = time.AfterFunc(turnTime, func() {
		next.isOver.Store(true)
		release()
	})
	m.turn = next
	return nil
}

// endTurn lets others compute, as while the job waits for the node.
func (m *meter) endTurn() {
	if m.turn == nil {
		return
	}
	m.turn.timer.Stop()
	m.turn.release()
	m.computed += time.Since(m.turn.began)
	m.turn = nil
}

// becomeHeavy waits for a place among the heavy jobs, which the job keeps until close.
func (m *meter) becomeHeavy(ctx context.Context) error {
	if m.leaveHeavy != nil {
		return nil
	}
	m.endTurn()
	leave, err := heavyJobs.Acquire(ctx, m.share)
	if err != nil {
		return fmt.Errorf("%w behind other heavy requests", errOutOfTime)
	}
	m.leaveHeavy = leave
	return nil
}

func (m *meter) close() {
	m.endTurn()
	if m.leaveHeavy != nil {
		m.leaveHeavy()
	}
}
