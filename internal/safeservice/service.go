// Package safeservice stands in for the Safe Transaction Service of one chain,
// in tests and the demo. It answers the read endpoints under /api.
//
// It indexes no chain and checks no hash: it serves what it is told, so that a
// test can also make it lie.
package safeservice

import (
	"crypto/ecdsa"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/verdict"
)

// Options are the terms of access. The zero value sets no limit.
type Options struct {
	Key   string    // that every request must carry
	Rate  int       // requests a second
	Quota int       // requests until Reset
	Reset time.Time // in 30 days if zero
}

// Service is an http.Handler.
type Service struct {
	options Options
	routes  *http.ServeMux
	limiter *rate.Limiter

	mu           sync.Mutex
	used         int
	safes        map[common.Address]Info
	banned       map[common.Address]bool
	transactions []*transaction
	messages     []*message
}

// Info is what the service has indexed about a Safe.
type Info struct {
	Nonce      uint64
	Threshold  int
	Owners     []common.Address
	MasterCopy common.Address
	Version    string
	Unreadable bool // as when the service's own node fails
}

// New returns a service that knows nothing yet.
func New(options Options) *Service {
	if options.Reset.IsZero() {
		options.Reset = time.Now().AddDate(0, 0, 30)
	}
	s := &Service{
		options: options,
		limiter: rate.NewLimiter(rate.Inf, 0),
		safes:   map[common.Address]Info{},
		banned:  map[common.Address]bool{},
	}
	if options.Rate > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(options.Rate), options.Rate)
	}
	s.routes = s.newRoutes()
	return s
}

// Index makes a Safe known. Its lists work without that.
func (s *Service) Index(safe common.Address, info Info) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.safes[safe] = info
}

// Ban makes every request about a Safe fail with 451.
func (s *Service) Ban(safe common.Address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.banned[safe] = true
}

// Propose queues a transaction under a hash, or adds confirmations to it. It is
// untrusted until it has one.
func (s *Service) Propose(tx *verdict.SafeTx, hash common.Hash, signers ...*ecdsa.PrivateKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now().UTC().Truncate(time.Microsecond)
	stored := s.transaction(hash)
	if stored == nil {
		stored = &transaction{SafeTx: *tx, hash: hash, created: now}
		s.transactions = append(s.transactions, stored)
	}
	stored.modified = now
	stored.confirmations = append(stored.confirmations, confirm(hash, now, signers)...)
}

// Executed records that a transaction was mined. Its rivals stay as they are.
func (s *Service) Executed(hash, txHash common.Hash, succeeded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := s.transaction(hash)
	tx.modified = time.Now().UTC().Truncate(time.Second)
	tx.execution = &execution{txHash: txHash, at: tx.modified, succeeded: succeeded}
}

// Delete takes a transaction out of the queue, as its proposer can.
func (s *Service) Delete(hash common.Hash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transactions = slices.DeleteFunc(s.transactions, func(tx *transaction) bool { return tx.hash == hash })
}

// ProposeMessage stores a message, which is a JSON string or an EIP-712 object.
func (s *Service) ProposeMessage(
	safe common.Address, content json.RawMessage, hash common.Hash, created time.Time, proposer *ecdsa.PrivateKey,
) {
	s.mu.Lock()
	defer s.mu.Unlock()
	created = created.UTC().Truncate(time.Microsecond)
	s.messages = append(s.messages, &message{
		safe:          safe,
		content:       content,
		hash:          hash,
		created:       created,
		modified:      created,
		confirmations: confirm(hash, created, []*ecdsa.PrivateKey{proposer}),
	})
}

// ConfirmMessage adds signatures to a stored message.
func (s *Service) ConfirmMessage(hash common.Hash, signers ...*ecdsa.PrivateKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.messages[slices.IndexFunc(s.messages, func(m *message) bool { return m.hash == hash })]
	m.modified = time.Now().UTC().Truncate(time.Microsecond)
	m.confirmations = append(m.confirmations, confirm(hash, m.modified, signers)...)
}

// Used returns how much of the quota is spent.
func (s *Service) Used() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

func (s *Service) transaction(hash common.Hash) *transaction {
	if i := slices.IndexFunc(s.transactions, func(tx *transaction) bool { return tx.hash == hash }); i >= 0 {
		return s.transactions[i]
	}
	return nil
}
