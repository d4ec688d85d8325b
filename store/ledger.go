package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// The ledger keeps a running total for each budget, so that a request costs the
// same however much was spent before it.
var (
	totalsBucket   = []byte("ledger.totals")   // budget: Used
	bookingsBucket = []byte("ledger.bookings") // budget, until, number: Booking
	slotsBucket    = []byte("ledger.slots")    // budget, slot: the key of its booking
	lapsesBucket   = []byte("ledger.lapses")   // sender, chain, time, number: lapse
	prepaidBucket  = []byte("ledger.prepaid")  // budget, spender: Prepaid
	reservedBucket = []byte("ledger.verdicts") // verdict id, 0, the key of a booking
	payeesBucket   = []byte("payees")          // payer, the payee's last two bytes, payee, chain

	ledgerBuckets = [][]byte{totalsBucket, bookingsBucket, slotsBucket, lapsesBucket, prepaidBucket, reservedBucket, payeesBucket}
)

// Budget names what one account may spend of one asset on one chain.
type Budget struct {
	Account common.Address
	ChainID uint64
	Asset   verdict.Asset
}

func (b Budget) key(more ...[]byte) []byte {
	return slices.Concat(b.Account[:], key(b.ChainID), b.Asset[:], bytes.Join(more, nil))
}

// Used is how much of a budget is taken.
type Used struct {
	Spent verdict.Amount `json:"spent"`
	Base  verdict.Amount `json:"base"` // what the account held, as of the last booking
}

// Booking reserves part of a budget until a time.
type Booking struct {
	VerdictID string         `json:"verdictId"`
	Amount    verdict.Amount `json:"amount"`
	Until     time.Time      `json:"until"`
	// Slot is a nonce. Only one request with it can be carried out, so all such share one reservation.
	Slot string `json:"slot,omitempty"`
	// Lapse is set for a transaction, whose sender's nonce can show that it went unused.
	Lapse *Lapse `json:"-"`
}

// Lapse says when a transaction's verdict expires, and the first nonce that it could have.
type Lapse struct {
	Sender common.Address
	Nonce  uint64
	At     time.Time
}

type lapseRecord struct {
	VerdictID string `json:"verdictId"`
	Nonce     uint64 `json:"nonce"`
	Booking   []byte `json:"booking"` // its key
}

func get[T any](bucket *bolt.Bucket, key []byte) (value T, err error) {
	if stored := bucket.Get(key); stored != nil {
		err = json.Unmarshal(stored, &value)
	}
	return value, err
}

func put(bucket *bolt.Bucket, key []byte, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, encoded)
}

// due returns the keys that go on from prefix with a time before now.
func due(bucket *bolt.Bucket, prefix []byte, now time.Time) (keys [][]byte) {
	cursor, end := bucket.Cursor(), slices.Concat(prefix, timeKey(now))
	for k, _ := cursor.Seek(prefix); k != nil && bytes.Compare(k, end) < 0; k, _ = cursor.Next() {
		keys = append(keys, bytes.Clone(k))
	}
	return keys
}

// Used returns how much of a budget is taken now, and how much of that is in the given slot.
func (tx Tx) Used(b Budget, slot string, now time.Time) (used Used, inSlot verdict.Amount, err error) {
	for _, k := range due(tx.bolt.Bucket(bookingsBucket), b.key(), now) {
		if err := tx.release(k); err != nil {
			return used, inSlot, err
		}
	}
	_, booking, slotErr := tx.inSlot(b, slot)
	used, err = get[Used](tx.bolt.Bucket(totalsBucket), b.key())
	return used, booking.Amount, errors.Join(err, slotErr)
}

func (tx Tx) inSlot(b Budget, slot string) (at []byte, booking Booking, err error) {
	if at = bytes.Clone(tx.bolt.Bucket(slotsBucket).Get(b.key([]byte(slot)))); at != nil {
		booking, err = get[Booking](tx.bolt.Bucket(bookingsBucket), at)
	}
	return at, booking, err
}

// Book takes from a budget, and notes what the account holds. A slot has one
// booking, as large and as long as any of its requests.
func (tx Tx) Book(b Budget, booking Booking, base verdict.Amount) error {
	earlierAt, earlier, err := tx.inSlot(b, booking.Slot)
	if err != nil || booking.Amount.Sign() <= 0 {
		return err
	}
	if earlierAt != nil {
		if booking.Amount = booking.Amount.Max(earlier.Amount); earlier.Until.After(booking.Until) {
			booking.Until = earlier.Until
		}
		err = tx.release(earlierAt)
	}
	bookings, totals := tx.bolt.Bucket(bookingsBucket), tx.bolt.Bucket(totalsBucket)
	used, usedErr := get[Used](totals, b.key())
	number, numberErr := bookings.NextSequence()
	at := b.key(timeKey(booking.Until), key(number))
	err = errors.Join(err, usedErr, numberErr, put(bookings, at, booking), put(totals, b.key(), Used{used.Spent.Plus(booking.Amount), base}))
	err = errors.Join(err, tx.bolt.Bucket(reservedBucket).Put(useKey(booking.VerdictID, at), nil))
	if booking.Slot != "" {
		err = errors.Join(err, tx.bolt.Bucket(slotsBucket).Put(b.key([]byte(booking.Slot)), at))
	}
	if l := booking.Lapse; l != nil {
		err = errors.Join(err, put(tx.bolt.Bucket(lapsesBucket), slices.Concat(l.Sender[:], key(b.ChainID), timeKey(l.At), key(number)), lapseRecord{booking.VerdictID, l.Nonce, at}))
	}
	return err
}

// release gives a booking back to its budget. One that is gone reads as empty, and so changes nothing.
func (tx Tx) release(at []byte) error {
	budget := at[:len(Budget{}.key())]
	bookings, totals := tx.bolt.Bucket(bookingsBucket), tx.bolt.Bucket(totalsBucket)
	booking, bookingErr := get[Booking](bookings, at)
	used, usedErr := get[Used](totals, budget)
	used.Spent = used.Spent.Minus(booking.Amount)
	return errors.Join(bookingErr, usedErr, bookings.Delete(at), put(totals, budget, used), tx.bolt.Bucket(reservedBucket).Delete(useKey(booking.VerdictID, at)),
		tx.bolt.Bucket(slotsBucket).Delete(slices.Concat(budget, []byte(booking.Slot))))
}

// Release frees what a verdict reserved.
func (tx Tx) Release(verdictID string) error {
	prefix := useKey(verdictID, nil)
	for {
		k, _ := tx.bolt.Bucket(reservedBucket).Cursor().Seek(prefix)
		if !bytes.HasPrefix(k, prefix) {
			return nil
		}
		if err := tx.release(bytes.Clone(k[len(prefix):])); err != nil {
			return err
		}
	}
}

// ReleaseUnused frees what a sender's expired verdicts reserved, where its nonce at
// a block after their expiry shows that they were not mined, and none is seen to wait.
func (tx Tx) ReleaseUnused(sender common.Address, chainID, nonce uint64, blockTime time.Time) error {
	lapses := tx.bolt.Bucket(lapsesBucket)
	for _, k := range due(lapses, slices.Concat(sender[:], key(chainID)), blockTime) {
		lapse, err := get[lapseRecord](lapses, k)
		if err == nil && nonce <= lapse.Nonce && !tx.WasSent(lapse.VerdictID) {
			err = tx.release(lapse.Booking)
		}
		if err := errors.Join(err, lapses.Delete(k)); err != nil {
			return err
		}
	}
	return nil
}

// Prepaid is an allowance that was counted when it was given.
type Prepaid struct {
	Amount verdict.Amount `json:"amount"`
	Until  time.Time      `json:"until"`
}

// Prepaid returns what a spender can pull from a budget without its counting again.
func (tx Tx) Prepaid(b Budget, spender common.Address, now time.Time) (Prepaid, error) {
	prepaid, err := get[Prepaid](tx.bolt.Bucket(prepaidBucket), b.key(spender[:]))
	if now.After(prepaid.Until) {
		return Prepaid{}, err
	}
	return prepaid, err
}

// SetPrepaid replaces it.
func (tx Tx) SetPrepaid(b Budget, spender common.Address, prepaid Prepaid) error {
	return put(tx.bolt.Bucket(prepaidBucket), b.key(spender[:]), prepaid)
}
