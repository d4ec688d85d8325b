package safe

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/lru"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
)

// requestsInPoll is the least that a poll takes: transactions, and messages.
const requestsInPoll = 2

// Prober tries Safes once, as Run would, and within the rate that a service allows.
type Prober struct {
	APIKey string

	mu     sync.Mutex
	quotas map[string]*quota // each host's quota
}

// Probe reads a Safe from the chain, and asks the chain's service, if it has
// one, whether it knows the Safe. It returns the time between polls that the quota allows.
func (p *Prober) Probe(
	ctx context.Context, client *chain.Client, address common.Address,
) (version safe.Version, pace time.Duration, _ error) {
	current, err := readNewest(ctx, client, address)
	base, _ := url.Parse(client.Network.SafeAPI)
	if err != nil || base == nil || base.Host == "" {
		return current.version, 0, err
	}
	s := &service{base: base, key: p.APIKey, quota: p.quotaOf(base), answers: lru.NewBasicLRU[string, answer](1)}
	s.quota.share(safeID{chainID: client.Network.ID, address: address}, true)
	err = s.get(ctx, "v1/safes/"+address.Hex()+"/", nil, new(struct{}))
	if errors.Is(err, errNotFound) {
		err = errNotIndexed
	}
	pace, _ = s.quota.interval(requestsInPoll)
	return current.version, pace, err
}

func (p *Prober) quotaOf(base *url.URL) *quota {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.quotas == nil {
		p.quotas = map[string]*quota{}
	}
	if p.quotas[base.Host] == nil {
		p.quotas[base.Host] = newQuota(base.Hostname(), p.APIKey != "")
	}
	return p.quotas[base.Host]
}
