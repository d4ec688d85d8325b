package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// BudgetUse is how much of a budget is taken.
type BudgetUse struct {
	Budget
	Used
	VerdictID string // of one that took from it
}

// Budgets returns those of an account that are in use, without changing the ledger.
func (s *Store) Budgets(account common.Address, now time.Time) (list []BudgetUse, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		bookings := tx.Bucket(bookingsBucket)
		err := each(tx.Bucket(totalsBucket), account[:], func(k []byte, used Used) {
			k = k[len(account):]
			list = append(list, BudgetUse{Budget: Budget{account, binary.BigEndian.Uint64(k), verdict.Asset(k[8:])}, Used: used})
		})
		for i := 0; i < len(list) && err == nil; i++ {
			// Bookings are in the order of their expiry, and the total holds some that are past it.
			use, cursor := &list[i], bookings.Cursor()
			for k, stored := cursor.Seek(use.key()); bytes.HasPrefix(k, use.key()) && use.VerdictID == "" && err == nil; k, stored = cursor.Next() {
				var booking Booking
				if err = json.Unmarshal(stored, &booking); booking.Until.Before(now) {
					use.Spent = use.Spent.Minus(booking.Amount)
				} else {
					use.VerdictID = booking.VerdictID
				}
			}
		}
		return err
	})
	return slices.DeleteFunc(list, func(use BudgetUse) bool { return use.Spent.Sign() <= 0 }), err
}
