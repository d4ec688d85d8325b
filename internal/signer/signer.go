// Package signer is a JSON-RPC wallet that signs only what a clearwatch daemon has just authorised.
//
// It has no rules and no token of its own. It asks the daemon with the caller's token, and reaches the chain through the gate.
//
// To audit it, start at sign.go. Every signature comes from the one function there, and nothing else uses the key.
// The other files read what the agent asks for, fill in what it leaves out, and send the result.
package signer

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/verdict"
)

// DefaultHold is a little less than the 10 seconds after which viem gives up, so that its caller learns why a request waits.
const DefaultHold = 8 * time.Second

const (
	maxRoutes  = 1024
	maxBatches = 10_000
	// maxUnderWay bounds a token's requests. The daemon's limits do not see those that wait here for their turn.
	maxUnderWay = 256
)

// Options say which key signs, and on whose word.
type Options struct {
	URL string // of the daemon
	DID string // the only identity whose verdicts count
	Key Key
	// Hold is how long a request waits for the operator. With zero, a review is answered at once.
	Hold time.Duration
	// Files are those that hold the key and its password. The signer only reports who can read them.
	Files []string
	Log   *slog.Logger
}

// Signer serves one key. What it remembers lives in memory alone.
type Signer struct {
	Options
	started time.Time
	http    *http.Client

	used    usedVerdicts
	outbox  outbox
	chains  *lru.Cache[route, uint64]
	batches *lru.Cache[batchID, *batch]
	queues  sync.Map // a *queue for each chain id

	underWay   sync.Map // a *semaphore.Weighted for each token that the daemon has accepted
	operations *lru.Cache[operationKey, *verdict.UserOperation]
}

// New checks the options. It does not contact the daemon, so the two can start in any order.
func New(options Options) (*Signer, error) {
	options.URL = strings.TrimRight(strings.TrimSpace(options.URL), "/")
	options.DID = strings.TrimSpace(options.DID)
	if _, err := client.New(client.Options{URL: options.URL, DID: options.DID, Token: "each caller has its own"}); err != nil {
		return nil, err
	}
	chains, chainsErr := lru.New[route, uint64](maxRoutes)
	batches, batchesErr := lru.New[batchID, *batch](maxBatches)
	operations, operationsErr := lru.New[operationKey, *verdict.UserOperation](maxOperations)
	if err := errors.Join(chainsErr, batchesErr, operationsErr); err != nil {
		return nil, fmt.Errorf("make the signer's caches: %w", err)
	}
	return &Signer{
		Options: options, started: time.Now(), http: newHTTPClient(),
		chains: chains, batches: batches, operations: operations,
	}, nil
}
