package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Terms are what a signature allows, and what will show that it no longer does.
type Terms struct {
	Account common.Address `json:"account"` // whose signature it is
	// Nonce is nil for a transaction that names none. Terms with one nonce are rivals, and count as the largest of them.
	Nonce    *chain.Nonce     `json:"nonce,omitempty"`
	Deadline time.Time        `json:"deadline,omitzero"` // zero if it can be used for ever
	Checks   []chain.UseCheck `json:"checks,omitempty"`
	Holds    []Hold           `json:"holds,omitempty"`
	// Recognisable is set where the block watcher would know any use for what it is, as it does a plain key's transaction.
	Recognisable bool `json:"recognisable,omitzero"`
	// OwnFundsOnly is set if nothing is paid out on the account's behalf, so that a trace would show all the coin that it can cost.
	OwnFundsOnly bool `json:"ownFundsOnly,omitzero"`
	// Unlogged has what no receipt would show of each signature that no verdict names whole, by the signature's digest.
	Unlogged map[common.Hash][]Hold `json:"unlogged,omitempty"`
}

// Name ties the holds to a signature. If that is what uses the nonce, their unlogged part is taken to have left.
func (t *Terms) Name(digest common.Hash) {
	holds := asSpent(unlogged(t.Holds))
	if len(holds) > 0 {
		t.Unlogged = map[common.Hash][]Hold{digest: holds}
	}
}

// Reservation is the terms that still count against budgets.
type Reservation struct {
	Key     []byte `json:"key"`
	ChainID uint64 `json:"chainId"`
	Terms
	// Standing marks an allowance that has been given. It is the only hold, and ends when the chain shows it gone.
	Standing bool `json:"standing,omitzero"`
	// Fall is set if that allowance has fallen, and no watcher has booked what was taken.
	Fall *Fall `json:"fall,omitempty"`
	// SentHolds is the part of Holds that is known to be signed, which no revocation can take back.
	SentHolds []Hold `json:"sentHolds,omitempty"`

	// Waited is set if a transaction that names no nonce may have been waiting to be mined after its verdict expired.
	Waited bool `json:"waited,omitzero"`

	CreatedAt  time.Time `json:"createdAt"`
	FirstBlock uint64    `json:"firstBlock"` // at which it was made; zero if that is not known
	LastBlock  uint64    `json:"lastBlock"`  // at which it was last added to, or taken to be used
	// CountsUntil is set once it may have been used unseen. It then stands in for what left, until that time.
	CountsUntil time.Time `json:"countsUntil,omitzero"`
	LookAt      time.Time `json:"lookAt"` // when to ask the chain about it next
}

// Fall is how far an allowance was seen to have fallen, and when.
type Fall struct {
	To verdict.Amount `json:"to"`
	At time.Time      `json:"at"`
}

func reservationKey(chainID uint64, name string) string {
	return reservationsTable + numberKey(chainID) + name
}

func nonceKey(chainID uint64, n chain.Nonce) string {
	return reservationKey(chainID, string(n.Kind)+" "+string(n.Account[:])+string(n.Contract[:])+string(n.Value[:]))
}

// ownKey names the reservation of a transaction that names no nonce.
func ownKey(chainID uint64, verdictID string) string {
	return reservationKey(chainID, "verdict "+verdictID)
}

func standingKey(hold Hold) string {
	name := "allowance " + string(hold.Account[:]) + string(hold.Right.Token[:]) + string(hold.Party[:]) + string(hold.Right.Kind)
	return reservationKey(hold.ChainID, name)
}

// isUnbound reports whether the reservation is that of a transaction that names no nonce.
func (r *Reservation) isUnbound() bool { return r.Nonce == nil && !r.Standing }

func (r *Reservation) lookKey() string {
	return looksTable + numberKey(r.ChainID) + string(r.Account[:]) + timeKey(r.LookAt) + string(r.Key)
}

func (l *Ledger) reservation(key string) *Reservation {
	r := new(Reservation)
	if !l.get(key, r) {
		return nil
	}
	return r
}

// replace is the only way in which a reservation is written, so the totals always match the records. Nil removes it.
func (l *Ledger) replace(key string, r *Reservation) {
	var before, after []Hold
	if old := l.reservation(key); old != nil {
		before = old.Holds
		l.delete(old.lookKey())
		l.delete(key)
	}
	if r != nil {
		after = r.Holds
		l.mark(r.lookKey())
		l.put(key, r)
	}
	for _, hold := range before {
		l.count(hold, verdict.Amount{}, hold.Amount.Neg())
	}
	for _, hold := range after {
		l.count(hold, verdict.Amount{}, hold.Amount)
	}
}

// newReservation makes a record of terms that hold at a block.
func (l *Ledger) newReservation(key string, chainID, block uint64, terms Terms) *Reservation {
	terms.Holds = sum(nil, terms.Holds)
	return &Reservation{Key: []byte(key), ChainID: chainID, Terms: terms, CreatedAt: l.now, FirstBlock: block, LastBlock: block}
}

// reserve adds a reservation, or joins it to the rival that has its key.
func (l *Ledger) reserve(r *Reservation) {
	joined := *r
	if rival := l.reservation(string(r.Key)); rival != nil {
		joined.Holds = larger(rival.Holds, r.Holds)
		joined.SentHolds = larger(rival.SentHolds, r.SentHolds)
		joined.Unlogged = largerByDigest(rival.Unlogged, r.Unlogged)
		joined.Deadline = laterDeadline(rival.Deadline, r.Deadline)
		joined.Recognisable = rival.Recognisable && r.Recognisable
		joined.OwnFundsOnly = rival.OwnFundsOnly && r.OwnFundsOnly
		joined.CreatedAt = rival.CreatedAt
		joined.FirstBlock = min(rival.FirstBlock, r.FirstBlock)
		joined.LastBlock = max(rival.LastBlock, r.LastBlock)
		if len(r.Checks) == 0 {
			joined.Checks = rival.Checks
		}
	}
	joined.LookAt = l.nextLook(&joined)
	l.replace(string(r.Key), &joined)
}

func largerByDigest(a, b map[common.Hash][]Hold) map[common.Hash][]Hold {
	joined := map[common.Hash][]Hold{}
	maps.Copy(joined, a)
	for digest, holds := range b {
		joined[digest] = larger(joined[digest], holds)
	}
	return joined
}

// laterDeadline takes the zero time to mean never.
func laterDeadline(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare)
}

// keepAllowances lets the allowances of a reservation that may have been used go on as reservations of their own.
func (l *Ledger) keepAllowances(r *Reservation, block uint64) {
	for _, hold := range r.Holds {
		if hold.Kind != Allowance || r.Standing {
			continue
		}
		standing := l.newReservation(standingKey(hold), r.ChainID, block, Terms{Account: hold.Account, Holds: []Hold{hold}})
		standing.Standing = true
		standing.FirstBlock = r.FirstBlock // the spender may have drawn on it since then
		// It may add to an earlier allowance, or come after that was spent. The chain will show how much stands.
		if earlier := l.reservation(string(standing.Key)); earlier != nil {
			standing.Holds = sum(earlier.Holds, standing.Holds)
		}
		l.reserve(standing)
	}
}
