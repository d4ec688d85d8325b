package ledger

import (
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

func TestFreedAt(t *testing.T) {
	book := openEmpty(t)
	start := book.now.Truncate(time.Second)
	weekly := Budget{Account: trader, Dollars: Weekly}
	book.AdoptSpent(giving(coinHere, 100, 0), start.Add(-time.Hour), "too old to count")
	book.AdoptSpent(Hold{Budget: coinHere, Kind: Inflow, Amount: verdict.AmountOf(100)}, start.Add(time.Minute), "takes nothing")
	book.AdoptSpent(giving(coinHere, 10, 0), start.Add(time.Hour), "first")
	book.AdoptSpent(giving(coinHere, 20, 0), start.Add(2*time.Hour), "second")
	book.AdoptSpent(giving(weekly, 10, 0), start.Add(3*Day), "in dollars")
	authorise(book, "can still leave", 0, giving(coinHere, 50, 0))

	after := func(d time.Duration) time.Time { return start.Add(d + time.Second) }
	for _, tc := range []struct {
		budget Budget
		amount uint64
		want   time.Time
	}{
		{coinHere, 10, after(time.Hour)},
		{coinHere, 11, after(2 * time.Hour)},
		{coinHere, 31, time.Time{}},
		{coinThere, 1, time.Time{}},
		{weekly, 10, after(3 * Day)},
	} {
		if got := book.FreedAt(tc.budget, verdict.AmountOf(tc.amount)); !got.Equal(tc.want) {
			t.Errorf("%d of %+v is freed at %s, want %s", tc.amount, tc.budget, got, tc.want)
		}
	}
}
