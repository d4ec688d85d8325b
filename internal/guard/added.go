package guard

import (
	"fmt"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"

	"github.com/ethereum/go-ethereum/common"
)

// maxAddedPending is how many pending transactions are judged in a minute for an address that an
// agent added: as many as in that minute's blocks on Ethereum. Each may be a verdict, and those are kept for good.
const maxAddedPending = 25

// pendingLimiter holds each added address to maxAddedPending. Its zero value is ready for use.
type pendingLimiter struct {
	mu          sync.Mutex
	minuteStart time.Time
	counts      map[addedAddress]int
}

type addedAddress struct {
	chainID uint64
	address common.Address
}

// allow counts one more pending transaction of an address, and reports whether it is within the limit.
func (p *pendingLimiter) allow(chainID uint64, address common.Address, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.minuteStart) >= time.Minute {
		p.minuteStart = now
		p.counts = map[addedAddress]int{}
	}
	key := addedAddress{chainID: chainID, address: address}
	p.counts[key]++
	return p.counts[key] <= maxAddedPending
}

// limitAddedAddresses keeps a busy address that an agent added from holding up the operator's own.
// It drops that address's sightings past the limit for one block, and raises an alert.
func (b *minedBlock) limitAddedAddresses(sightings []sighting) ([]sighting, error) {
	current := b.Service.Policy()
	counts := map[common.Address]int{}
	var kept []sighting
	for _, seen := range sightings {
		wallet := seen.wallet()
		counts[wallet]++
		isAdded := current.OnlyWatches(b.client.Network.ID, wallet)
		if !isAdded || counts[wallet] <= watchers.MaxAddedInBlock {
			kept = append(kept, seen)
			continue
		}
		isFirstDropped := counts[wallet] == watchers.MaxAddedInBlock+1
		if isFirstDropped {
			if err := b.reportBusyAddress(wallet); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

// reportBusyAddress raises one alert a day for each address.
func (b *minedBlock) reportBusyAddress(wallet common.Address) error {
	const secondsInDay = 24 * 60 * 60
	network := b.client.Network
	event := fmt.Sprint("busy ", network.ID, wallet, uint64(b.Time)/secondsInDay)
	message := fmt.Sprintf("%s, which an agent added, is too busy: "+
		"from block %d of %s on, only %d of its transactions in a block are judged.",
		wallet, b.Number, network.Name, watchers.MaxAddedInBlock)
	alert := verdict.NewAlert(event, verdict.AlertWatcherGap, verdict.Warning, network.ID, message)
	alert.Remedy = "Remove it with clearwatch delegations unwatch, or put it in the config if it is yours."
	alert.Wallet = &wallet
	return b.Service.store.Raise(alert)
}
