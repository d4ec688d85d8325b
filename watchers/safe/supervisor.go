package safe

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/watchers"
)

// safeID is a Safe on one chain.
type safeID struct {
	chainID uint64
	address common.Address
}

// supervisor keeps one watch running for each Safe and chain in the policy.
type supervisor struct {
	Options
	quotas map[string]*quota // each host's quota

	// mu guards watches. Only Run writes them, so it reads them without mu.
	mu      sync.Mutex
	watches map[safeID]*watch
}

// entry is what the policy says about a Safe on one chain.
type entry struct {
	name     string // the watcher's name in Health
	interval time.Duration
	// namesChain is set if the entry lists the chain, so that the Safe must be there.
	namesChain bool
}

func entriesOf(c watchers.Chain) map[common.Address]entry {
	entries := map[common.Address]entry{}
	var taken []string
	for _, party := range c.Policy.Load().Wallets {
		_, isRepeated := entries[party.Address]
		if party.Safe && party.On(c.Network.ID) && !isRepeated {
			entries[party.Address] = entry{
				name:       "Safe " + nameOf(party, taken),
				interval:   cmp.Or(party.Poll, c.Network.Poll),
				namesChain: len(party.Chains) > 0,
			}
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

// stopOutdated stops the watches whose entry is gone or has changed.
func (s *supervisor) stopOutdated() {
	for _, c := range s.Chains {
		entries := entriesOf(c)
		for id, w := range s.watches {
			current := entries[id.address]
			if id.chainID != c.Network.ID || current == w.entry {
				continue
			}
			w.stop()
			if current.name != w.name {
				c.Health.ReportOff(c.Network, w.name, "it is no longer in the config")
			}
			s.mu.Lock()
			delete(s.watches, id)
			s.mu.Unlock()
		}
	}
}

// addMissing makes the watches that are missing. None runs yet, so each will find the others.
func (s *supervisor) addMissing() (added []*watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.Chains {
		for address, wanted := range entriesOf(c) {
			id := safeID{chainID: c.Network.ID, address: address}
			if s.watches[id] == nil {
				s.watches[id] = newWatch(s, c, address, wanted)
				added = append(added, s.watches[id])
			}
		}
	}
	return added
}

func (s *supervisor) watchAt(id safeID) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watches[id]
}
