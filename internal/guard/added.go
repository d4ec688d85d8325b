package guard

import (
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// mostAddedPending is how many pending transactions are judged in a minute for an address that an
// agent added: as many as in that minute's blocks on Ethereum. Each may be a verdict, and those are kept for good.
const mostAddedPending = 25

// addedPending counts them. Its zero value is ready for use.
type addedPending struct {
	mu     sync.Mutex
	since  time.Time
	counts map[addedAddress]int
}

type addedAddress struct {
	chainID uint64
	address common.Address
}

func (p *addedPending) admit(chainID uint64, address common.Address, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.since) >= time.Minute {
		p.since, p.counts = now, map[addedAddress]int{}
	}
	key := addedAddress{chainID, address}
	p.counts[key]++
	return p.counts[key] <= mostAddedPending
}
