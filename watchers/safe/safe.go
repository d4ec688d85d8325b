// Package safe watches the queues of Safes at the Safe Transaction Service.
//
// The service is believed only about what is waiting. Nonces and versions come
// from the chain, and every hash is computed again. A proposal is reported many
// times, since what it would do changes with the chain.
package safe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// Options are what Run works with.
type Options struct {
	Chains []watchers.Chain
	APIKey string // empty for none
	// Propose judges a proposal. It must bear being asked again.
	Propose func(ctx context.Context, proposal verdict.Request, queue job.Queue) (json.RawMessage, error)
	// Changes moves on when a contract or descriptor has changed, so that all is judged again. It may be nil.
	Changes func() uint64
}

// reloadCheck is how soon a reload of the policy is noticed.
const reloadCheck = 250 * time.Millisecond

// Run watches every Safe of every chain until ctx ends. It takes all chains at
// once because they share the service's quota.
func Run(ctx context.Context, o Options) {
	f := &fleet{Options: o, quotas: map[string]*quota{}, watches: map[place]*watch{}}
	for ctx.Err() == nil {
		f.retire()
		for _, w := range f.enlist() {
			ctx, cancel := context.WithCancel(ctx)
			done := make(chan struct{})
			w.stop = func() { cancel(); <-done }
			go func() {
				defer close(done)
				w.run(ctx)
			}()
		}
		sleep(ctx, reloadCheck)
	}
	for _, w := range f.watches {
		w.stop()
	}
}

// place is a Safe on one chain.
type place struct {
	chainID uint64
	address common.Address
}

// fleet keeps one watch running for each place in the policy.
type fleet struct {
	Options
	quotas map[string]*quota // by host

	mu      sync.Mutex // only Run writes watches, so it reads them without this
	watches map[place]*watch
}

// entry is what the policy says about a Safe on one chain.
type entry struct {
	name     string // for Health
	interval time.Duration
	named    bool // the chain is, so the Safe must be there
}

func entriesOf(c watchers.Chain) map[common.Address]entry {
	entries := map[common.Address]entry{}
	var taken []string
	for _, party := range c.Policy.Load().Wallets {
		if _, repeated := entries[party.Address]; party.Safe && party.On(c.Network.ID) && !repeated {
			entries[party.Address] = entry{"Safe " + nameOf(party, taken), cmp.Or(party.Poll, c.Network.Poll), len(party.Chains) > 0}
			taken = append(taken, party.Name)
		}
	}
	return entries
}

// nameOf keeps two Safes of one name from hiding each other's health.
func nameOf(party policy.Party, taken []string) string {
	if party.Name == "" || slices.Contains(taken, party.Name) {
		return party.Address.Hex()
	}
	return party.Name
}

// retire stops the watches whose entry is gone or has changed.
func (f *fleet) retire() {
	for _, c := range f.Chains {
		entries := entriesOf(c)
		for at, w := range f.watches {
			now := entries[at.address]
			if at.chainID != c.Network.ID || now == w.entry {
				continue
			}
			w.stop()
			if now.name != w.name {
				c.Health.Rests(c.Network, w.name, "it is no longer in the config")
			}
			f.mu.Lock()
			delete(f.watches, at)
			f.mu.Unlock()
		}
	}
}

// enlist makes the watches that are missing. None runs yet, so each will find the others.
func (f *fleet) enlist() (added []*watch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.Chains {
		for address, e := range entriesOf(c) {
			if at := (place{c.Network.ID, address}); f.watches[at] == nil {
				f.watches[at] = newWatch(f, c, address, e)
				added = append(added, f.watches[at])
			}
		}
	}
	return added
}

func (f *fleet) watchAt(at place) *watch {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.watches[at]
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
