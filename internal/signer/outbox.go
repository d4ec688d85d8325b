package signer

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
)

// retryWindow is how long an equal request is taken for the retry of a send whose answer was lost.
const retryWindow = 10 * time.Minute

// outbox has the signed transactions of which no agent has been told yet. Only those can be retried.
// Once an agent has its answer, an equal request is a second payment.
type outbox struct {
	mu       sync.Mutex
	sendings []*sending
}

type sending struct {
	purpose  [sha256.Size]byte
	tx       *types.Transaction
	signedAt time.Time
	// caller is the request that is to be answered with it, and the only one that may use isAccepted. It is nil if none will be.
	caller *caller
	// isAccepted is set once the node is known to have the transaction.
	isAccepted bool
}

// purposeOf leaves out the nonce, gas and fees, which a client such as cast chooses anew for a retry.
func purposeOf(c *caller, args txArgs) [sha256.Size]byte {
	// These types always encode, so there is no error to handle.
	encoded, _ := json.Marshal([]any{c.token, c.chainID, args.To, args.Value, args.Data, args.AuthorizationList})
	return sha256.Sum256(encoded)
}

func (o *outbox) add(c *caller, args txArgs, tx *types.Transaction) *sending {
	s := &sending{purpose: purposeOf(c, args), tx: tx, signedAt: time.Now(), caller: c}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sendings = append(o.sendings, s)
	return s
}

// claim hands the caller the oldest sending that args repeat, and whose own caller has gone. It returns nil if there is none.
func (o *outbox) claim(c *caller, args txArgs) *sending {
	purpose := purposeOf(c, args)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sendings = slices.DeleteFunc(o.sendings, func(s *sending) bool { return time.Since(s.signedAt) > retryWindow })
	for i, s := range o.sendings {
		if s.purpose != purpose || s.caller != nil && !s.caller.hasGone() {
			continue
		}
		if raisesFee(args, s.tx) {
			// The agent knows of the transaction, and only one of the two can be mined.
			o.sendings = slices.Delete(o.sendings, i, i+1)
			return nil
		}
		s.caller = c
		return s
	}
	return nil
}

func raisesFee(args txArgs, earlier *types.Transaction) bool {
	bid := cmp.Or(args.MaxFeePerGas, args.GasPrice)
	return args.Nonce != nil && uint64(*args.Nonce) == earlier.Nonce() && bid != nil && bid.ToInt().Cmp(earlier.GasFeeCap()) > 0
}

func (o *outbox) remove(refused *sending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sendings = slices.DeleteFunc(o.sendings, func(s *sending) bool { return s == refused })
}

// keepForRetry is for transactions that went out, but whose caller gets an error in place of their hashes.
func (o *outbox) keepForRetry(hashes []common.Hash) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sendings {
		if slices.Contains(hashes, s.tx.Hash()) {
			s.caller = nil
		}
	}
}

// settle forgets the transactions whose hashes the caller is about to be told, if it is still there.
func (o *outbox) settle(c *caller) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !c.hasGone() {
		o.sendings = slices.DeleteFunc(o.sendings, func(s *sending) bool { return s.caller == c && s.isAccepted })
	}
}
