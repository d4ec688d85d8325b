package watchers

import (
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
)

// Filter picks the watched addresses' transactions out of a whole mempool. It asks no node.
type Filter struct {
	chain Chain
	index atomic.Pointer[index]
}

// index holds the watched addresses of one policy.
type index struct {
	policy  *policy.Policy
	watched map[common.Address]bool
}

// Filter returns a filter that follows the changes of the policy.
func (c Chain) Filter() *Filter { return &Filter{chain: c} }

// Concerns reports whether a transaction carries something that a watched address signed.
func (f *Filter) Concerns(tx chain.Transaction) bool {
	current := f.chain.Policy.Load()
	known := f.index.Load()
	if known == nil || known.policy != current {
		known = &index{policy: current, watched: map[common.Address]bool{}}
		for _, party := range f.chain.Watched() {
			known.watched[party.Address] = true
		}
		f.index.Store(known)
	}
	isWatched := func(address common.Address) bool { return known.watched[address] }
	return len(request.SubjectsIn(tx, f.chain.Network, isWatched)) > 0
}
