package authority

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

// MaxWatched is the most addresses that agents can add, over all chains.
const MaxWatched = 20

const watched store.Value[policy.Parties] = "watched"

// Watchlist is the addresses that agents have added, each on one chain. It is the
// only writer of the policy in force, to which it adds nothing but Watched and OFAC.
type Watchlist struct {
	store   *store.Store
	current *policy.Current

	mu      sync.Mutex
	parties policy.Parties
	ofac    *policy.BlockList // nil if it is off
}

// OpenWatchlist puts the config's policy in force, with the addresses that were added on its chains.
func OpenWatchlist(s *store.Store, chains chain.Networks, current *policy.Current, configured *policy.Policy) (*Watchlist, error) {
	parties, err := watched.Read(s)
	if err != nil {
		return nil, err
	}
	w := &Watchlist{store: s, current: current}
	w.parties = slices.DeleteFunc(parties, func(p policy.Party) bool { return chains.ByID(p.Chains[0]) == nil })
	w.enforce(configured)
	return w, nil
}

// Enforce puts another config's policy in force.
func (w *Watchlist) Enforce(configured *policy.Policy) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enforce(configured)
}

// EnforceOFAC puts the OFAC list in force, in the place of any earlier one. It outlasts a reload of the config.
func (w *Watchlist) EnforceOFAC(addresses []common.Address) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ofac = &policy.BlockList{Addresses: addresses}
	w.enforce(w.current.Load())
}

func (w *Watchlist) enforce(configured *policy.Policy) {
	// Once the config guards an address, nothing could remove its entry here.
	isGuarded := func(p policy.Party) bool { return configured.HasWallet(p.Chains[0], p.Address) }
	w.parties = slices.DeleteFunc(slices.Clone(w.parties), isGuarded)
	next := *configured
	next.Watched = w.parties
	if w.ofac != nil {
		next.OFAC = w.ofac
		// The new hash makes the jobs under way start again, and workers fetch the list.
		// This cannot fail, because the rest of the policy has been hashed before.
		next.Hash, _ = proof.Hash(&next)
	}
	w.current.Store(&next)
}

// Add watches an address, or replaces its entry.
func (w *Watchlist) Add(party policy.Party) error { return w.set(party, party) }

// Remove stops watching an address. It is no error if it was not watched.
func (w *Watchlist) Remove(party policy.Party) error { return w.set(party) }

// CheckAdd returns the error that Add would give now.
func (w *Watchlist) CheckAdd(party policy.Party) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.with(party, party)
	return err
}

// CheckRemove returns the error that Remove would give now.
func (w *Watchlist) CheckRemove(party policy.Party) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.with(party)
	return err
}

// with returns the list with another entry for a party's address and chain, or with none.
func (w *Watchlist) with(party policy.Party, entry ...policy.Party) (policy.Parties, error) {
	chainID := party.Chains[0]
	if w.current.Load().HasWallet(chainID, party.Address) {
		cause := fmt.Errorf("the operator has %s guarded, and only the operator can change how", party.Address)
		return nil, &request.Error{Field: "address", Cause: cause}
	}
	others := slices.DeleteFunc(slices.Clone(w.parties), func(p policy.Party) bool { return p.Address == party.Address && p.On(chainID) })
	next := slices.Concat(others, entry)
	if len(next) > MaxWatched {
		return nil, &request.Error{Cause: fmt.Errorf("%d added addresses are the limit; unwatch one first", MaxWatched)}
	}
	return next, nil
}

func (w *Watchlist) set(party policy.Party, entry ...policy.Party) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	next, err := w.with(party, entry...)
	if err != nil {
		return err
	}
	err = watched.Change(w.store, func(stored *policy.Parties) error {
		*stored = next
		return nil
	})
	if err != nil {
		return err
	}
	w.parties = next
	w.enforce(w.current.Load())
	return nil
}
