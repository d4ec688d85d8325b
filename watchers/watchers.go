// Package watchers holds what the watchers of a chain share. A watcher reports
// what it sees, and never judges.
package watchers

import (
	"context"
	"log/slog"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/store"
)

// Sink takes in what is seen on a chain. A call that returns nil has committed
// all that follows from it. Any call may be repeated, and one that fails should be.
type Sink interface {
	Pending(ctx context.Context, chainID uint64, tx chain.Transaction) error
	// Mined takes a block in which something happened to a watched address, with
	// the transactions that had to do with it. There are none if only a balance changed.
	Mined(ctx context.Context, chainID uint64, block chain.Header, txs []chain.MinedTx) error
	// Reorged says that the blocks from this number on have left the chain.
	Reorged(ctx context.Context, chainID, from uint64) error
}

// MostAddedInBlock is how many of a block's transactions are judged for an address that an agent added.
const MostAddedInBlock = 5

// Chain is what a watcher of one chain works with.
type Chain struct {
	*chain.Client
	Policy *policy.Current
	Store  *store.Store
	Sink   Sink
	Health *Health
	Log    *slog.Logger
}

// Watched returns the addresses to follow on the chain. A reload or an agent can change them.
func (c Chain) Watched() (parties policy.Parties) {
	listed := map[common.Address]bool{}
	for _, party := range c.Policy.Load().Followed() {
		if party.On(c.Network.ID) && !listed[party.Address] {
			parties, listed[party.Address] = append(parties, party), true
		}
	}
	return parties
}
