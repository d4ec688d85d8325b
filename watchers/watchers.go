// Package watchers holds what the watchers of a chain share. A watcher reports
// what it sees, and never judges.
package watchers

import (
	"context"
	"log/slog"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Sink takes in what is seen on a chain. A call that returns nil has committed
// all that follows from it. Any call may be repeated, and one that fails should be.
type Sink interface {
	Pending(ctx context.Context, chainID uint64, tx chain.Transaction) error
	// Mined takes a block in which something happened to a watched address.
	Mined(ctx context.Context, chainID uint64, block Block) error
	// Reorged says that the blocks from this number on have left the chain.
	Reorged(ctx context.Context, chainID, from uint64) error
}

// Books takes in what changes the operator's balances, and calls for no verdict. Any call may be repeated.
type Books interface {
	// Arrived takes a block that has nothing but arrivals. Those of any other block go to the Sink with it.
	Arrived(ctx context.Context, chainID uint64, block Block) error
	// Reached takes the balances of the coin at a block, once all the blocks up to it have been taken.
	Reached(ctx context.Context, chainID uint64, block verdict.BlockRef, balances []Balance) error
}

// Arrival is something that one of the operator's wallets was sent.
type Arrival struct {
	TxHash common.Hash
	verdict.Transfer
	// IsLogged is false for a transaction's value, which did not arrive if the transaction failed.
	IsLogged bool
}

// Balance is what one of the operator's wallets holds of the coin. Since is as in Progress.
type Balance struct {
	Wallet common.Address
	Since  uint64
	Amount verdict.Amount
}

// Block is what a block had to do with the watched addresses. It has nothing but a header if only a balance changed.
type Block struct {
	chain.Header
	Txs []chain.MinedTx
	// Traced is the coin that the operator's accounts with code paid, if the node has traced the block.
	Traced []chain.CoinPayment
	// Arrivals may repeat what the receipts of Txs show.
	Arrivals []Arrival
	// IsOld is set if it is further behind the head than a node can lag, so one that lacks its state will never have it.
	IsOld bool
}

// MaxAddedInBlock is how many of a block's transactions are judged for an address that an agent added.
const MaxAddedInBlock = 5

// Progress is how far the block watcher has read. The sink has taken all that happened up to there.
type Progress struct {
	Hash   common.Hash // the hash of the last block
	Number uint64      // its number
	// Since has, for each of the operator's accounts, the block after which it has been followed with no gap.
	Since map[common.Address]uint64
	// CoinSeenSince is the block after which traces or logs have shown all coin that left. It is the last block if they have not.
	CoinSeenSince uint64
	// Active are the accounts that the blocks of the last step had to do with.
	Active []common.Address
}

// Chain is what a watcher of one chain works with.
type Chain struct {
	*chain.Client
	Policy *policy.Current
	Store  *store.Store
	Sink   Sink
	// Books is nil if arrivals are not wanted.
	Books Books
	// Passed, if set, is told of each step of the block watcher. It must not block.
	Passed func(chainID uint64, progress Progress)
	Health *Health
	Log    *slog.Logger
}

// Watched returns the addresses to follow on the chain. A reload or an agent can change them.
func (c Chain) Watched() (parties policy.Parties) {
	listed := map[common.Address]bool{}
	for _, party := range c.Policy.Load().Followed() {
		if party.On(c.Network.ID) && !listed[party.Address] {
			parties = append(parties, party)
			listed[party.Address] = true
		}
	}
	return parties
}
