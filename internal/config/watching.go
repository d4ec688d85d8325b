package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// safeServices has the hosted service's name for each chain.
var safeServices = map[string]string{
	"ethereum": "eth", "optimism": "oeth", "base": "base", "arbitrum": "arb1", "sepolia": "sep", "monad": "monad", "monad-testnet": "monad-testnet",
}

func (f chainFile) setWatching(key string, n *chain.Network) (err error) {
	// A node of the operator's own can be asked often. A public one has a rate limit.
	poll := time.Second
	if n.IsPublic() {
		poll = 4 * time.Second
	}
	hosted := ""
	if short, ok := safeServices[n.Name]; ok {
		hosted = "https://api.safe.global/tx-service/" + short + "/api"
	}
	var errs [5]error
	n.WS, errs[0] = f.WS.url(key+".ws", "", "ws", "wss")
	n.Feed, errs[1] = f.Feed.url(key+".feed", "", "ws", "wss")
	n.SafeAPI, errs[2] = f.SafeAPI.url(key+".safe_api", hosted, "http", "https")
	n.Poll, errs[3] = f.Poll.duration(key+".poll", poll)
	n.BlindAfter, errs[4] = f.BlindAfter.duration(key+".blind_after", 30*time.Second)
	n.TraceBlocks = !n.IsPublic() && (f.TraceBlocks == nil || *f.TraceBlocks)
	if n.Feed != "" && n.Stack.Pending != chain.SequencerFeed {
		return f.Feed.errorf("%s.feed: only an Arbitrum chain has a sequencer feed", key)
	}
	return cmp.Or(errs[:]...)
}

// url never quotes the value, which may hold a key.
func (t text) url(key, fallback string, schemes ...string) (string, error) {
	if t.value == "" {
		return fallback, nil
	}
	if strings.EqualFold(t.value, "off") {
		return "", nil
	}
	if u, err := url.Parse(t.value); err != nil || u.Host == "" || !slices.Contains(schemes, u.Scheme) {
		return "", t.errorf("%s: it must be off, or a URL that starts with %s://", key, strings.Join(schemes, ":// or "))
	}
	return t.value, nil
}

func (t text) duration(key string, fallback time.Duration) (time.Duration, error) {
	if t.value == "" {
		return fallback, nil
	}
	d, err := time.ParseDuration(t.value)
	if err != nil || d < 10*time.Millisecond {
		return 0, t.errorf("%s: it must be a time of at least 10ms, such as 30s", key)
	}
	return d, nil
}
