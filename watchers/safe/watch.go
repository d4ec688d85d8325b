package safe

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/lru"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	// publicRoundInterval is the least time between looks at a Safe with a queue, on a public endpoint.
	publicRoundInterval = 15 * time.Second
	// publicVerdictInterval is the least time between a Safe's verdicts, on a public endpoint.
	publicVerdictInterval = time.Second
	// publicIdleInterval is the least time between looks at a Safe whose queue is not watched, on a public endpoint.
	publicIdleInterval = 5 * time.Minute
	// maxPollInterval is the interval beyond which a queue counts as unwatched.
	maxPollInterval = time.Hour
)

// watch follows one Safe on one chain. Other watches use only listed and firstPollDone.
type watch struct {
	watchers.Chain
	entry
	address    common.Address
	supervisor *supervisor
	// service is nil where the chain has none.
	service *service
	stop    func()

	listed atomic.Pointer[[]proposal] // the transactions, by nonce
	// firstPollDone is closed after the first attempt to list the transactions.
	firstPollDone     chan struct{}
	markFirstPollDone func()

	messages []proposal
	// indexed is set once the service is found to know the Safe.
	indexed bool
	// partial is set if the last poll left out unsigned proposals.
	partial bool
	// nowhere is set if the address was last found to be a Safe on no configured chain.
	nowhere  bool
	polledAt time.Time
	pollErr  error
	failures int // the number of polls in a row that have failed

	// admissions limits how fast new unsigned proposals are let in, and admitted has those that were.
	admissions *rate.Limiter
	admitted   lru.BasicLRU[common.Hash, bool]
	// alerted has the flawed proposals whose alert is stored.
	alerted lru.BasicLRU[common.Hash, bool]
	// approved has the transactions of other Safes that were found behind approved hashes.
	approved lru.BasicLRU[approval, proposal]
	// failedLookUps has the hashes that were sought in vain since the last poll. The error is nil if the service does not have it.
	failedLookUps map[approval]error

	verdicts *rate.Limiter
	judged   map[common.Hash]judgement // the last judgement of each task, by the task's key
	// answers has the ids of the verdicts on all that waited at the last whole poll. It is nil before the first.
	answers map[string]bool
}

func newWatch(owner *supervisor, c watchers.Chain, address common.Address, config entry) *watch {
	w := &watch{
		Chain:         c,
		entry:         config,
		address:       address,
		supervisor:    owner,
		firstPollDone: make(chan struct{}),
		admissions:    rate.NewLimiter(rate.Every(unsignedInterval), maxUnsigned),
		admitted:      lru.NewBasicLRU[common.Hash, bool](maxListed),
		alerted:       lru.NewBasicLRU[common.Hash, bool](3 * maxListed),
		approved:      lru.NewBasicLRU[approval, proposal](maxListed),
		failedLookUps: map[approval]error{},
		verdicts:      rate.NewLimiter(rate.Inf, 1),
	}
	w.markFirstPollDone = sync.OnceFunc(func() { close(w.firstPollDone) })
	w.listed.Store(new([]proposal))
	if c.Network.IsPublic() {
		w.verdicts.SetLimit(rate.Every(publicVerdictInterval))
	}
	base, err := url.Parse(c.Network.SafeAPI)
	if err == nil && base.Host != "" {
		if owner.quotas[base.Host] == nil {
			owner.quotas[base.Host] = newQuota(base.Hostname(), owner.APIKey != "")
		}
		w.service = &service{base: base, key: owner.APIKey, quota: owner.quotas[base.Host], answers: lru.NewBasicLRU[string, answer](8)}
	}
	return w
}

func (w *watch) transactions() []proposal { return *w.listed.Load() }

func (w *watch) run(ctx context.Context) {
	defer w.markFirstPollDone()
	defer w.useQuota(false)
	roundInterval := min(w.Network.Poll, w.interval)
	idleInterval := w.interval
	if w.Network.IsPublic() {
		roundInterval = max(w.Network.Poll, publicRoundInterval)
		idleInterval = max(idleInterval, publicIdleInterval)
	}
	for ctx.Err() == nil {
		isIdle := false
		// Shield reports a panic itself.
		_ = w.Health.Shield(w.Network, w.name, func() { isIdle = w.round(ctx) })
		w.markFirstPollDone()
		if isIdle {
			clock.Sleep(ctx, idleInterval)
		} else {
			clock.Sleep(ctx, roundInterval)
		}
	}
}

func (w *watch) useQuota(needed bool) {
	if w.service != nil {
		w.service.quota.share(safeID{chainID: w.Network.ID, address: w.address}, needed)
	}
}

// round reads the chain, polls if that is due, and has the queue judged. It
// reports whether there is no queue to watch.
func (w *watch) round(ctx context.Context) (isIdle bool) {
	due := w.service == nil || w.pollIsDue()
	if !due && len(w.transactions())+len(w.messages) == 0 {
		return false
	}
	current, err := readNewest(ctx, w.Client, w.address)
	if errors.Is(err, safe.ErrNoSafe) {
		w.useQuota(false)
		w.reportNoSafe(ctx, err)
		return true
	}
	if err != nil {
		w.report(ctx, err)
		return false
	}
	if w.service == nil {
		w.Health.ReportOff(w.Network, w.name, "safe_api is off, so its queue is not read; what it executes is still judged")
		return true
	}
	w.useQuota(true)
	if due {
		w.pollErr = w.poll(ctx, current)
		if w.pollErr != nil {
			w.failures++
		} else {
			w.failures = 0
			w.service.quota.polled()
		}
	}
	w.markFirstPollDone()
	err = w.judge(ctx, current)
	// A poll that failed is reported only once, so that it takes a second failed poll to be blind.
	if due || w.pollErr == nil {
		w.report(ctx, cmp.Or(w.pollErr, err))
	}
	return false
}

// pace returns the time from one poll to the next.
func (w *watch) pace() (d time.Duration, spent bool) {
	d, spent = w.service.quota.interval(w.service.requests)
	return max(d, w.interval), spent
}

func (w *watch) pollIsDue() bool {
	if w.polledAt.IsZero() {
		return true
	}
	wait, spent := w.pace()
	if w.failures == 1 && !isSetupError(w.pollErr) && !spent {
		// One failure of the service should not cost a whole turn of the quota.
		wait = w.interval
	}
	return time.Since(w.polledAt) >= wait && !w.service.quota.isPaused()
}
