package ledger

import (
	"errors"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	trader = common.Address{1}
	// The tests price whole coins, which have no decimals.
	coinHere  = Budget{Account: trader, ChainID: 1}
	coinThere = Budget{Account: trader, ChainID: 2}
)

func giving(budget Budget, amount, recovered uint64) Hold {
	return Hold{Budget: budget, Amount: verdict.AmountOf(amount), Recovered: verdict.AmountOf(recovered)}
}

func authorise(book *Ledger, id string, nonce uint64, hold Hold) chain.Nonce {
	used := chain.NonceOfSafe(trader, verdict.AmountOf(nonce))
	book.Authorise(Authorisation{ID: id, ChainID: hold.ChainID}, 1, []Terms{TermsOf(used, []Hold{hold})})
	return used
}

// expectLosses also stores the change set, and holds the totals to the records.
func expectLosses(t *testing.T, book *Ledger, day, week, reserved string) {
	t.Helper()
	losses := book.Losses(trader)
	got := [...]string{verdict.Dollars(losses.Day), verdict.Dollars(losses.Week), verdict.Dollars(losses.Reserved)}
	if want := [...]string{day, week, reserved}; got != want {
		t.Errorf("the day, the week and the reservations have %v, want %v", got, want)
	}
	if err := errors.Join(book.Apply(), book.CheckTotals()); err != nil {
		t.Fatal(err)
	}
}

func TestLossesOverChainsBlocksAndDays(t *testing.T) {
	book := openEmpty(t)
	book.NotePrice(coinHere, verdict.Price{USD: "10"})
	book.NotePrice(coinThere, verdict.Price{USD: "2"})
	nonce := authorise(book, "swap", 0, giving(coinHere, 100, 97))
	authorise(book, "payment", 0, giving(coinThere, 5, 0))
	expectLosses(t, book, "$0.00", "$0.00", "$40.00")

	// A rival that gives less can lose more.
	authorise(book, "rival", 0, giving(coinHere, 8, 0))
	expectLosses(t, book, "$0.00", "$0.00", "$90.00")

	mined := Outcome{ChainID: 1, Nonces: []chain.Nonce{nonce}, Spent: []Hold{giving(coinHere, 100, 99)}}
	mined.Block.Number = 5
	book.Mine(mined)
	expectLosses(t, book, "$10.00", "$10.00", "$10.00")
	book.Reorganise(1, 5)
	expectLosses(t, book, "$0.00", "$0.00", "$90.00")

	book.Mine(mined)
	book.NotePrice(coinHere, verdict.Price{USD: "1"})
	book.NotePrice(coinThere, verdict.Price{USD: "1", Problem: "it is stale"})
	expectLosses(t, book, "$10.00", "$10.00", "$10.00")
	book.now = book.now.Add(Day + time.Second)
	expectLosses(t, book, "$0.00", "$10.00", "$10.00")
	book.now = book.now.Add(6 * Day)
	expectLosses(t, book, "$0.00", "$0.00", "$10.00")
}

func TestWhatMayHaveLeftUnseenCountsForTheWeek(t *testing.T) {
	book := openEmpty(t)
	book.NotePrice(coinHere, verdict.Price{USD: "10"})
	// Nothing can show that this signature went unused.
	nonce := chain.Nonce{Kind: chain.MessageHash, Account: trader}
	terms := Terms{Account: trader, Nonce: &nonce, Deadline: book.now.Add(time.Hour), Holds: []Hold{giving(coinHere, 100, 97)}}
	book.Authorise(Authorisation{ID: "order", ChainID: 1}, 1, []Terms{terms})
	lookAfter := func(d time.Duration) {
		book.now = book.now.Add(d)
		book.Observe(Evidence{ChainID: 1, Block: 2, Time: book.now, Reservations: []Key{nonceReservationKey(1, nonce)}})
	}
	lookAfter(2 * time.Hour)
	expectLosses(t, book, "$0.00", "$0.00", "$30.00")
	lookAfter(Day)
	expectLosses(t, book, "$0.00", "$30.00", "$0.00")
	lookAfter(6 * Day)
	expectLosses(t, book, "$0.00", "$0.00", "$0.00")
}

func TestAFairOrderDoesNotLowerTheAllowanceThatItDrawsOn(t *testing.T) {
	book := openEmpty(t)
	book.NotePrice(coinHere, verdict.Price{USD: "1"})
	allowance := giving(coinHere, 60, 0)
	allowance.Kind = Allowance
	order := giving(coinHere, 100, 99)
	order.Kind = Pull
	authorise(book, "allowance", 0, allowance)
	authorise(book, "order", 1, order)
	expectLosses(t, book, "$0.00", "$0.00", "$60.00")
}
