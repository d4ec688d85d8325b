package config

import (
	"cmp"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// safeServices has the hosted service's name for each chain.
var safeServices = map[string]string{
	"ethereum":      "eth",
	"optimism":      "oeth",
	"base":          "base",
	"arbitrum":      "arb1",
	"sepolia":       "sep",
	"monad":         "monad",
	"monad-testnet": "monad-testnet",
}

func (f chainFile) setWatching(key string, network *chain.Network) error {
	// A node of the operator's own can be asked often. A public one has a rate limit.
	poll := time.Second
	if network.IsPublic() {
		poll = 4 * time.Second
	}
	hostedSafeAPI := ""
	if shortName, ok := safeServices[network.Name]; ok {
		hostedSafeAPI = "https://api.safe.global/tx-service/" + shortName + "/api"
	}
	var wsErr, feedErr, safeAPIErr, pollErr, blindAfterErr error
	network.WS, wsErr = f.WS.url(key+".ws", "", "ws", "wss")
	network.Feed, feedErr = f.Feed.url(key+".feed", "", "ws", "wss")
	network.SafeAPI, safeAPIErr = f.SafeAPI.url(key+".safe_api", hostedSafeAPI, "http", "https")
	network.Poll, pollErr = f.Poll.duration(key+".poll", poll)
	network.BlindAfter, blindAfterErr = f.BlindAfter.duration(key+".blind_after", 30*time.Second)
	network.TraceBlocks = !network.IsPublic() && (f.TraceBlocks == nil || *f.TraceBlocks)
	if network.Feed != "" && network.Stack.Pending != chain.SequencerFeed {
		return f.Feed.errorf("%s.feed: only an Arbitrum chain has a sequencer feed", key)
	}
	return cmp.Or(wsErr, feedErr, safeAPIErr, pollErr, blindAfterErr)
}
