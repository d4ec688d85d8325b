package store

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

var budget = Budget{Account: common.Address{1}, ChainID: 1}

func hours(n int) time.Time { return epoch.Add(time.Duration(n) * time.Hour) }

func book(t *testing.T, s *Store, b Budget, amount uint64, booking Booking) {
	t.Helper()
	booking.Amount = verdict.AmountOf(amount)
	must(t, s.Update(func(tx Tx) error { return tx.Book(b, booking, verdict.Amount{}) }))
}

func expectSpent(t *testing.T, s *Store, now time.Time, want string) {
	t.Helper()
	must(t, s.Update(func(tx Tx) error {
		used, _, err := tx.Used(budget, "", now)
		if used.Spent.String() != want {
			t.Errorf("at %s, %s is spent, want %s", now, used.Spent, want)
		}
		return err
	}))
}

func TestBookingsEndOneByOne(t *testing.T) {
	s, _ := filled(t, 0)
	book(t, s, budget, 1, Booking{Until: hours(24)})
	book(t, s, budget, 10, Booking{Until: hours(72)})
	book(t, s, budget, 100, Booking{Until: hours(25)})
	book(t, s, Budget{Account: budget.Account, ChainID: 2}, 1000, Booking{Until: hours(24)})
	expectSpent(t, s, hours(24), "111")
	expectSpent(t, s, hours(24).Add(time.Second), "110")
	expectSpent(t, s, hours(26), "10")
	expectSpent(t, s, hours(73), "0")
}

func TestASlotHoldsItsLargestRequest(t *testing.T) {
	s, _ := filled(t, 0)
	for _, amount := range []uint64{5, 3, 8, 8} {
		book(t, s, budget, amount, Booking{Until: hours(24), Slot: "a"})
	}
	book(t, s, budget, 2, Booking{Until: hours(24), Slot: "b"})
	expectSpent(t, s, epoch, "10")

	// Asked for again late in the day, it may be sent late in the day.
	book(t, s, budget, 8, Booking{Until: hours(47), Slot: "a"})
	expectSpent(t, s, hours(25), "8")
	expectSpent(t, s, hours(48), "0")
}

func TestOnlyTheChainReleasesAReservation(t *testing.T) {
	s, _ := filled(t, 0)
	release := func(nonce uint64, blockTime time.Time) {
		must(t, s.Update(func(tx Tx) error { return tx.ReleaseUnused(budget.Account, budget.ChainID, nonce, blockTime) }))
	}
	lapsing := func(nonce uint64, at time.Time) Booking {
		return Booking{Until: hours(24), Lapse: &Lapse{Sender: budget.Account, Nonce: nonce, At: at}}
	}
	book(t, s, budget, 1, lapsing(7, hours(1)))
	release(7, epoch)
	expectSpent(t, s, hours(2), "1") // no block after its expiry has been seen

	release(8, hours(2))
	expectSpent(t, s, hours(2), "1") // it may have been sent

	book(t, s, budget, 10, lapsing(8, hours(3)))
	release(8, hours(4))
	expectSpent(t, s, hours(4), "1")
	expectSpent(t, s, hours(25), "0")
}

func TestAskingAgainKeepsASlotFromLapsing(t *testing.T) {
	s, _ := filled(t, 0)
	for _, expiry := range []time.Time{hours(1), hours(3)} {
		book(t, s, budget, 5, Booking{Until: hours(24), Slot: "a", Lapse: &Lapse{Sender: budget.Account, Nonce: 7, At: expiry}})
	}
	must(t, s.Update(func(tx Tx) error { return tx.ReleaseUnused(budget.Account, budget.ChainID, 7, hours(2)) }))
	expectSpent(t, s, hours(2), "5")
}
