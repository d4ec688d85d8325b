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
	slotsBucket    = []byte("ledger.slots")    // budget, slot: amount
	lapsesBucket   = []byte("ledger.lapses")   // sender, chain, time, number: lapse
	prepaidBucket  = []byte("ledger.prepaid")  // budget, spender: Prepaid
	payeesBucket   = []byte("payees")          // payer, the payee's last two bytes, payee, chain

	ledgerBuckets = [][]byte{totalsBucket, bookingsBucket, slotsBucket, lapsesBucket, prepaidBucket, payeesBucket}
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
	Amount verdict.Amount `json:"amount"`
	Until  time.Time      `json:"-"`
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
	Nonce   uint64 `json:"nonce"`
	Booking []byte `json:"booking"` // its key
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
	used, err = get[Used](tx.bolt.Bucket(totalsBucket), b.key())
	if err == nil && slot != "" {
		inSlot, err = get[verdict.Amount](tx.bolt.Bucket(slotsBucket), b.key([]byte(slot)))
	}
	return used, inSlot, err
}

// Book takes from a budget, and notes what the account holds.
func (tx Tx) Book(b Budget, booking Booking, base verdict.Amount) error {
	used, inSlot, err := tx.Used(b, booking.Slot, time.Time{})
	if booking.Amount = booking.Amount.Minus(inSlot); err != nil || booking.Amount.Sign() <= 0 {
		return err
	}
	bookings := tx.bolt.Bucket(bookingsBucket)
	number, err := bookings.NextSequence()
	at := b.key(timeKey(booking.Until), key(number))
	err = errors.Join(err, put(bookings, at, booking), put(tx.bolt.Bucket(totalsBucket), b.key(), Used{used.Spent.Plus(booking.Amount), base}))
	if booking.Slot != "" {
		err = errors.Join(err, put(tx.bolt.Bucket(slotsBucket), b.key([]byte(booking.Slot)), inSlot.Plus(booking.Amount)))
	}
	if l := booking.Lapse; l != nil {
		err = errors.Join(err, put(tx.bolt.Bucket(lapsesBucket), slices.Concat(l.Sender[:], key(b.ChainID), timeKey(l.At), key(number)), lapseRecord{l.Nonce, at}))
	}
	return err
}

// release gives a booking back to its budget, if that has not been done.
func (tx Tx) release(at []byte) error {
	budget := at[:len(Budget{}.key())]
	bookings, totals, slots := tx.bolt.Bucket(bookingsBucket), tx.bolt.Bucket(totalsBucket), tx.bolt.Bucket(slotsBucket)
	booking, bookingErr := get[Booking](bookings, at)
	used, usedErr := get[Used](totals, budget)
	slot := slices.Concat(budget, []byte(booking.Slot))
	inSlot, slotErr := get[verdict.Amount](slots, slot)
	used.Spent, inSlot = used.Spent.Minus(booking.Amount), inSlot.Minus(booking.Amount)
	err := errors.Join(bookingErr, usedErr, slotErr, bookings.Delete(at), put(totals, budget, used))
	if inSlot.Sign() > 0 {
		return errors.Join(err, put(slots, slot, inSlot))
	}
	return errors.Join(err, slots.Delete(slot))
}

// ReleaseUnused frees what a sender's expired verdicts reserved, where its nonce
// at a block after their expiry shows that they were never sent.
func (tx Tx) ReleaseUnused(sender common.Address, chainID, nonce uint64, blockTime time.Time) error {
	lapses := tx.bolt.Bucket(lapsesBucket)
	for _, k := range due(lapses, slices.Concat(sender[:], key(chainID)), blockTime) {
		lapse, err := get[lapseRecord](lapses, k)
		if err == nil && nonce <= lapse.Nonce {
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
