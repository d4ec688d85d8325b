package safe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/lru"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	// On a public endpoint, the least time between looks at a Safe with a queue,
	// between its verdicts, and between looks at a Safe whose queue is not watched.
	publicLook, publicVerdict, publicIdle = 15 * time.Second, time.Second, 5 * time.Minute
	// tooSeldom is the interval beyond which a queue counts as unwatched.
	tooSeldom = time.Hour
)

// watch follows one Safe on one chain. Other watches use only listed and looked.
type watch struct {
	watchers.Chain
	entry
	address common.Address
	fleet   *fleet
	service *service // nil where the chain has none
	stop    func()

	listed     atomic.Pointer[[]proposal] // the transactions, by nonce
	looked     chan struct{}              // closed after the first attempt to list them
	markLooked func()

	messages         []proposal
	indexed, partial bool // the service knows the Safe; unsigned proposals were left out
	nowhere          bool
	polledAt         time.Time
	pollErr          error
	failures         int // of polls in a row

	admissions        *rate.Limiter
	admitted, alerted lru.BasicLRU[common.Hash, bool]
	approved          lru.BasicLRU[approval, proposal]
	sought            map[approval]error // in vain since the last poll; nil if the service does not have it

	verdicts *rate.Limiter
	judged   map[common.Hash]judgement // by task
}

func newWatch(f *fleet, c watchers.Chain, address common.Address, e entry) *watch {
	w := &watch{
		Chain: c, entry: e, address: address, fleet: f, looked: make(chan struct{}), sought: map[approval]error{},
		admissions: rate.NewLimiter(rate.Every(unsignedInterval), maxUnsigned), verdicts: rate.NewLimiter(rate.Inf, 1),
		admitted: lru.NewBasicLRU[common.Hash, bool](maxListed), alerted: lru.NewBasicLRU[common.Hash, bool](3 * maxListed),
		approved: lru.NewBasicLRU[approval, proposal](maxListed),
	}
	w.markLooked = sync.OnceFunc(func() { close(w.looked) })
	w.listed.Store(new([]proposal))
	if c.Network.IsPublic() {
		w.verdicts.SetLimit(rate.Every(publicVerdict))
	}
	if base, err := url.Parse(c.Network.SafeAPI); err == nil && base.Host != "" {
		if f.quotas[base.Host] == nil {
			f.quotas[base.Host] = newQuota(base.Hostname(), f.APIKey != "")
		}
		w.service = &service{base: base, key: f.APIKey, quota: f.quotas[base.Host], answers: lru.NewBasicLRU[string, answer](8)}
	}
	return w
}

func (w *watch) transactions() []proposal { return *w.listed.Load() }

func (w *watch) run(ctx context.Context) {
	defer w.markLooked()
	defer w.useQuota(false)
	look, idle := min(w.Network.Poll, w.interval), w.interval
	if w.Network.IsPublic() {
		look, idle = max(w.Network.Poll, publicLook), max(idle, publicIdle)
	}
	for ctx.Err() == nil {
		rests := false
		_ = w.Health.Shield(w.Network, w.name, func() { rests = w.round(ctx) }) // it reports a panic itself
		if w.markLooked(); rests {
			sleep(ctx, idle)
		} else {
			sleep(ctx, look)
		}
	}
}

func (w *watch) useQuota(needed bool) {
	if w.service != nil {
		w.service.quota.share(place{w.Network.ID, w.address}, needed)
	}
}

// round reads the chain, polls if that is due, and has the queue judged. It
// reports whether there is no queue to watch.
func (w *watch) round(ctx context.Context) (rests bool) {
	due := w.service == nil || w.pollIsDue()
	if !due && len(w.transactions())+len(w.messages) == 0 {
		return false
	}
	now, err := readNewest(ctx, w.Client, w.address)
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
		w.Health.Rests(w.Network, w.name, "safe_api is off, so its queue is not read; what it executes is still judged")
		return true
	}
	if w.useQuota(true); due {
		if w.pollErr, w.failures = w.poll(ctx, now), w.failures+1; w.pollErr == nil {
			w.failures = 0
			w.service.quota.polled()
		}
	}
	w.markLooked()
	// A poll that failed is reported once, so that it takes a second to be blind.
	if err := w.judge(ctx, now); due || w.pollErr == nil {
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
	if _, hopeless := errors.AsType[setupError](w.pollErr); w.failures == 1 && !hopeless && !spent {
		wait = w.interval // one slip of the service should not cost a whole turn
	}
	return time.Since(w.polledAt) >= wait && !w.service.quota.quiet()
}

func (w *watch) reportNoSafe(ctx context.Context, err error) {
	if w.named || !errors.Is(err, errNoCode) {
		w.report(ctx, setupError{fmt.Errorf("%s: %w; check its address and chains in the config", w.address, err)})
	} else if w.nowhere = w.isNowhere(ctx); w.nowhere {
		w.report(ctx, setupError{fmt.Errorf("%s is not a Safe on any configured chain; check its address in the config", w.address)})
	} else if ctx.Err() == nil {
		w.Health.Rests(w.Network, w.name, "it is not deployed on this chain")
	}
}

func (w *watch) report(ctx context.Context, err error) {
	var how string
	if err == nil {
		how, err = w.describe()
	}
	switch _, hopeless := errors.AsType[setupError](err); {
	case ctx.Err() != nil:
	case hopeless:
		w.Health.Broken(w.Network, w.name, err)
	case err != nil:
		w.Health.Fails(w.Network, w.name, err)
	default:
		w.Health.Sees(w.Network, w.name, how)
	}
}

// describe says how the queue is watched, or fails if the quota makes that too seldom to count.
func (w *watch) describe() (string, error) {
	pace, spent := w.pace()
	how := fmt.Sprint("its queue is read every ", w.interval)
	switch {
	case spent:
		return "", errSpent
	case pace > max(w.interval, tooSeldom):
		return "", setupError{fmt.Errorf("the Safe service's quota allows one poll in %s; set SAFE_API_KEY to a key with a larger one", pace.Round(time.Minute))}
	case pace > w.interval:
		how = fmt.Sprintf("its queue is read every %s, as the Safe service's quota allows", pace.Round(time.Second))
	}
	if w.partial {
		how += "; unsigned proposals are too many for all to be judged"
	}
	return how, nil
}
